// Text for people: names from a trace made safe, and lists and times made short.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace weft {

// With control characters and bytes that are not UTF-8 spelt as \xNN, so that a name can neither
// end a line, steer a terminal nor spoil a file.
std::string printable(std::string_view text);

// For the name of a mark.
inline std::string_view or_unnamed(std::string_view name) {
  return name.empty() ? "(unnamed)" : name;
}

std::string capitalised(std::string text);

// In single quotes, so that a shell takes it for one word.
std::string shell_quoted(const std::string& word);

// "0-2, 7". A long list ends with how many more there are.
std::string list_ranks(std::vector<int> ranks);

// "rank 3", or "ranks 0-2, 7".
std::string name_ranks(const std::vector<int>& ranks);

// "1 event", "2 events".
std::string counted(uint64_t count, std::string_view noun);

// "950 ns", "1.25 ms".
std::string duration_text(int64_t nanoseconds);

// "950 B", "1.25 MiB".
std::string size_text(int64_t bytes);

// 0 if there is no whole.
inline double ratio(int64_t part, int64_t whole) {
  return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0;
}

// "0.4%", "62%".
std::string percent_text(double fraction);

}  // namespace weft
