// The rows that the exports to CSV and to SQLite both get.
#pragma once

#include <span>
#include <variant>

#include "emulator/mpi/run.hpp"
#include "emulator/trace/selection.hpp"

namespace weft {

// Texts are printable already.
using Cell = std::variant<std::monostate, int64_t, double, std::string_view>;

struct Column {
  enum class Type : uint8_t { integer, real, text, key };

  // NOLINTNEXTLINE(google-explicit-constructor): so that a list of columns reads as their names.
  Column(const char* name) : name(name) {}
  Column(std::string name, Type type) : name(std::move(name)), type(type) {}

  std::string name;
  Type type = Type::integer;
};

inline Column text_column(std::string name) { return {std::move(name), Column::Type::text}; }

struct TableSpec {
  std::string name;
  std::vector<Column> columns;
  const char* index = nullptr;  // Its columns, as SQL lists them.
};

class RowSink {
 public:
  virtual ~RowSink() = default;
  virtual void add_row(std::span<const Cell> row) = 0;
  void add(std::initializer_list<Cell> row) { add_row({row.begin(), row.size()}); }
};

// It owns the sinks that it gives.
using OpenTable = std::function<RowSink&(const TableSpec&)>;

void write_tables(const mpi::Run& run, const Selection& selection, const OpenTable& open,
                  Anomalies& anomalies);

}  // namespace weft
