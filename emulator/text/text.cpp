#include "emulator/text/text.hpp"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

namespace weft {

namespace {

// The bytes of the UTF-8 character that starts the text, or 0 if there is none.
size_t character_size(std::string_view text) {
  const auto byte = [&](size_t i) {
    return i < text.size() ? static_cast<unsigned char>(text[i]) : 0;
  };
  if (byte(0) < 0x80) return 1;
  const size_t size = std::countl_one(static_cast<unsigned char>(byte(0)));
  const int start = byte(0) << 8 | byte(1);
  // Overlong forms, surrogates, and what lies beyond Unicode.
  if (start < 0xc280 || start > 0xf48f || (start >= 0xe000 && start < 0xe0a0) ||
      (start >= 0xeda0 && start < 0xee00) || (start >= 0xf000 && start < 0xf090))
    return 0;
  for (size_t i = 1; i < size; ++i) {
    if ((byte(i) & 0xc0) != 0x80) return 0;
  }
  return size;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string safe;
  for (size_t size = 0; !text.empty(); text.remove_prefix(std::max<size_t>(size, 1))) {
    size = character_size(text);
    const auto code =
        static_cast<unsigned char>(size == 2 && text[0] == '\xc2' ? text[1] : text[0]);
    const bool is_control = code < 0x20 || (code >= 0x7f && code < 0xa0);
    safe += size == 0 || is_control ? fmt::format("\\x{:02x}", code)
                                    : std::string(text.substr(0, size));
  }
  return safe;
}

std::string capitalised(std::string text) {
  if (!text.empty()) text[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(text[0])));
  return text;
}

std::string shell_quoted(const std::string& word) {
  return "'" + absl::StrReplaceAll(word, {{"'", "'\\''"}}) + "'";
}

std::string list_ranks(std::vector<int> ranks) {
  constexpr size_t longest = 48;
  std::ranges::sort(ranks);
  std::string text;
  for (size_t first = 0, last = 0; first < ranks.size(); first = ++last) {
    if (text.size() > longest) return fmt::format("{} and {} more", text, ranks.size() - first);
    while (last + 1 < ranks.size() && ranks[last + 1] <= ranks[last] + 1) ++last;
    text += fmt::format("{}{}", first == 0 ? "" : ", ", ranks[first]);
    if (last > first) text += fmt::format("{}{}", last == first + 1 ? ", " : "-", ranks[last]);
  }
  return text;
}

std::string name_ranks(const std::vector<int>& ranks) {
  return (ranks.size() == 1 ? "rank " : "ranks ") + list_ranks(ranks);
}

std::string counted(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : noun.ends_with('s') ? "es" : "s");
}

std::string size_text(int64_t bytes) {
  auto value = static_cast<double>(bytes);
  for (const char* unit : {"B", "KiB", "MiB", "GiB", "TiB"}) {
    if (std::abs(value) < 1024)
      return fmt::format("{:.{}g} {}", value, std::abs(value) < 999.5 ? 3 : 4, unit);
    value /= 1024;
  }
  return fmt::format("{:.0f} PiB", value);
}

std::string percent_text(double fraction) {
  return fmt::format("{:.{}f}%", 100 * fraction, std::abs(fraction) < 0.0995 ? 1 : 0);
}

std::string duration_text(int64_t nanoseconds) {
  auto value = static_cast<double>(nanoseconds);
  for (const char* unit : {"ns", "us", "ms"}) {
    if (std::abs(value) < 999.5) return fmt::format("{:.3g} {}", value, unit);
    value /= 1000;
  }
  return fmt::format("{:.{}f} s", value, std::abs(value) < 100 ? 2 : 0);
}

}  // namespace weft
