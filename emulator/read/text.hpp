// Text for people: names from a trace made safe, and lists and times made short.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace weft {

// With control characters spelt as \xNN, so that a name can neither end a line nor steer a
// terminal.
std::string printable(std::string_view text);

// "rank 3", or "ranks 0-2, 7".
std::string name_ranks(std::vector<int> ranks);

// "1 event", "2 events".
std::string counted(uint64_t count, std::string_view noun);

// "950 ns", "1.25 ms".
std::string duration_text(int64_t nanoseconds);

}  // namespace weft
