// Finds the constant address that x86-64 code passes as the first argument of a call.
#pragma once

#include <functional>
#include <optional>

#include "tracer/format/record.hpp"

namespace weft {

// `code` begins at `address` and ends with the call. It is searched backwards, where instructions
// cannot be told from their operands, so only an address that `is_plausible` counts.
std::optional<uint64_t> find_first_argument(Bytes code, uint64_t address,
                                            const std::function<bool(uint64_t)>& is_plausible);

}  // namespace weft
