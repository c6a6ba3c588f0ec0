#include "emulator/write/answers/page.hpp"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>

#include "emulator/text/text.hpp"

namespace weft {

std::string Page::safe(std::string_view text) const {
  std::string plain = printable(text);
  if (style_ == Style::plain) return plain;
  std::string escaped;
  for (size_t i = 0; i < plain.size(); ++i) {
    // An underscore inside a word is no markup, and MPI's names are full of them.
    const auto is_word = [&](size_t at) {
      return at < plain.size() && std::isalnum(static_cast<unsigned char>(plain[at])) != 0;
    };
    if (plain[i] == '_'
            ? !is_word(i - 1) || !is_word(i + 1)
            : std::string_view("\\`*[]<>|#&~!$@").find(plain[i]) != std::string_view::npos)
      escaped += '\\';
    escaped += plain[i];
  }
  return escaped;
}

void Page::sentences(const std::vector<std::string>& all) {
  for (const std::string& sentence : all)
    text_ += fmt::format("{}{}\n", style_ == Style::markdown ? "- " : "", safe(sentence));
}

void Page::item(const std::string& label, const std::string& text,
                const std::vector<std::string>& details) {
  const bool is_markdown = style_ == Style::markdown;
  text_ += is_markdown ? fmt::format("\n**{}**\n\n{}\n\n", safe(label), safe(text))
                       : fmt::format("\n{}\n  {}\n", safe(label), safe(text));
  for (const std::string& detail : details)
    text_ += fmt::format("{}{}\n", is_markdown ? "- " : "    ", safe(detail));
}

void Page::add_table(const std::string& title, const Row& columns, std::vector<Row> rows,
                     size_t count) {
  if (rows.empty()) return;
  const size_t left_out = count - rows.size();
  const bool is_markdown = style_ == Style::markdown;
  rows.insert(rows.begin(), columns);
  for (std::string& name : rows[0]) name.erase(0, name.starts_with('>') ? 1 : 0);
  std::vector<size_t> widths(columns.size());
  for (Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      row[i] = safe(row[i]);
      // Markdown would drop the indent of a tree.
      if (is_markdown) row[i] = absl::StrReplaceAll(row[i], {{"  ", "\u00a0\u00a0"}});
      widths[i] = std::max<size_t>(
          widths[i], std::ranges::count_if(row[i], [](char c) { return (c & 0xc0) != 0x80; }));
    }
  }
  if (is_markdown) {
    Row rule;
    for (const std::string& name : columns)
      rule.emplace_back(name.starts_with('>') ? "--:" : "---");
    rows.insert(rows.begin() + 1, rule);
  }
  text_ += is_markdown ? fmt::format("\n**{}**\n\n", title) : fmt::format("\n{}\n", title);
  for (const Row& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      line += is_markdown                   ? "| " + row[i] + " "
              : columns[i].starts_with('>') ? fmt::format("  {:>{}}", row[i], widths[i])
                                            : fmt::format("  {:<{}}", row[i], widths[i]);
    }
    text_ += is_markdown ? line + "|\n" : line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  if (left_out > 0)
    text_ += fmt::format("{}and {} more; --top 0 shows all\n", is_markdown ? "\n" : "  ", left_out);
}

}  // namespace weft
