// A file for each table, as RFC 4180 has them.
#include <algorithm>
#include <cstring>
#include <deque>

#include "emulator/files/output_file.hpp"
#include "emulator/write/export/formats.hpp"
#include "emulator/write/export/table.hpp"

namespace weft {
namespace {

// An apostrophe keeps a spreadsheet from taking a text for a formula.
void append_csv_text(std::string& line, std::string_view text) {
  const bool is_quoted =
      std::ranges::any_of(text, [](char c) { return c == ',' || c == '"' || c == ';'; });
  const size_t first = text.find_first_not_of(' ');
  if (is_quoted) line += '"';
  if (first != std::string_view::npos && std::strchr("=+-@", text[first]) != nullptr) line += '\'';
  if (!is_quoted) {
    line += text;
    return;
  }
  for (const char c : text) line.append(c == '"' ? 2 : 1, c);
  line += '"';
}

class CsvFile : public RowSink {
 public:
  CsvFile(const fs::path& folder, const TableSpec& spec) : file(folder / (spec.name + ".csv")) {
    std::vector<Cell> names;
    for (const Column& column : spec.columns) names.emplace_back(column.name);
    CsvFile::add_row(names);
  }

  void add_row(std::span<const Cell> row) override {
    line_.clear();
    for (const Cell& cell : row) {
      if (const auto* number = std::get_if<int64_t>(&cell))
        line_ += fmt::format_int(*number).c_str();
      if (const auto* real = std::get_if<double>(&cell)) line_ += fmt::format("{:.3f}", *real);
      if (const auto* text = std::get_if<std::string_view>(&cell)) append_csv_text(line_, *text);
      line_ += ',';
    }
    line_.back() = '\n';
    file.append(line_);
  }

  OutputFile file;

 private:
  std::string line_;
};

}  // namespace

void export_csv(const mpi::Run& run, const Selection& selection, const fs::path& path,
                Anomalies& anomalies) {
  std::deque<CsvFile> tables;
  write_tables(
      run, selection,
      [&](const TableSpec& spec) -> RowSink& { return tables.emplace_back(path, spec); },
      anomalies);
  for (CsvFile& table : tables) table.file.commit();
}

}  // namespace weft
