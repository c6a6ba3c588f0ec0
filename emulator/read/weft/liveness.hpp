// Tells a process that was still running when its streams were read from one that had died.
#pragma once

#include "emulator/read/weft/index.hpp"

namespace weft {

// Call it after the streams have been indexed. Unknown for a quiet process on another host.
std::optional<bool> was_running(int32_t pid, std::string_view clock_id,
                                std::span<const StreamIndex* const> streams);

}  // namespace weft
