// An answer as people read it: a few sentences, then tables. For a terminal, or as Markdown.
#pragma once

#include <string>
#include <vector>

namespace weft {

class Page {
 public:
  enum class Style : uint8_t { plain, markdown };
  using Row = std::vector<std::string>;

  // A table shows at most `max_rows`; 0 means all.
  Page(Style style, size_t max_rows)
      : style_(style), max_rows_(max_rows == 0 ? SIZE_MAX : max_rows) {}

  void sentences(const std::vector<std::string>& all);
  // A paragraph under a label, and a list of details.
  void item(const std::string& label, const std::string& text,
            const std::vector<std::string>& details);
  // Which run the answer is about, after a blank line.
  void footer(const std::string& text) { text_ += "\n" + safe(text) + "\n"; }
  // A column whose name starts with '>' is set to the right. A table without rows is left out.
  // `row_at` is asked only for the rows that show.
  template <class RowAt>
  void table(const std::string& title, const Row& columns, size_t count, RowAt row_at) {
    std::vector<Row> rows;
    for (size_t i = 0; i < std::min(count, max_rows_); ++i) rows.push_back(row_at(i));
    add_table(title, columns, std::move(rows), count);
  }
  void whole_table(const std::string& title, const Row& columns, std::vector<Row> rows) {
    const size_t count = rows.size();
    add_table(title, columns, std::move(rows), count);
  }

  size_t max_rows() const { return max_rows_; }
  const std::string& text() const { return text_; }

 private:
  void add_table(const std::string& title, const Row& columns, std::vector<Row> rows, size_t count);
  std::string safe(std::string_view text) const;

  Style style_;
  size_t max_rows_;
  std::string text_;
};

}  // namespace weft
