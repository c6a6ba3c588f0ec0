// Workers that are threads of this process.
#pragma once

#include "emulator/workers/workers.hpp"

namespace weft {

// The caller is the first of them. Rethrows what the first to fail has thrown.
void work_as_team(uint32_t count, const std::function<void(Workers&)>& work);

}  // namespace weft
