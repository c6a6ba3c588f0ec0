// Tells a process that was still running when its streams were read from one that had died.
#pragma once

#include "emulator/read/weft/index.hpp"

namespace weft {

// Whether its pid means the same here: not on another host, nor in another container.
bool has_local_pid(std::string_view clock_id, std::string_view pid_space);

// Call it after the streams have been indexed. Unknown for a quiet process on another host.
std::optional<bool> was_running(std::optional<int32_t> local_pid,
                                std::span<const StreamIndex* const> streams);

}  // namespace weft
