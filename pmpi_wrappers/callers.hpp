// Records the frames beyond a call's site, when WEFT_STACK_DEPTH asks for them.
#pragma once

#include <cstdint>

namespace weft::pmpi {

bool wants_callers();
void record_callers(uint64_t site);

}  // namespace weft::pmpi
