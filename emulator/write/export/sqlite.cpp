// The tables as one database of SQLite.
#include "emulator/write/export/formats.hpp"

#ifdef WEFT_HAS_SQLITE
#include <absl/strings/str_replace.h>
#include <fmt/ranges.h>
#include <sqlite3.h>

#include <cstring>
#include <deque>
#include <future>
#include <memory_resource>

#include "emulator/files/output_file.hpp"
#include "emulator/write/export/table.hpp"

namespace weft {
namespace {

// The file is a draft, which nobody else reads and which a failure removes.
class Database {
 public:
  explicit Database(const OutputFile& file) : name_(file.path()) {
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);  // It would take a lock for each allocation.
    sqlite3* opened = nullptr;
    const int result = sqlite3_open_v2(fs::absolute(file.draft_path()).c_str(), &opened,
                                       SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, "unix-none");
    handle_.reset(opened);
    check(result);
    execute(
        "PRAGMA page_size = 16384; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; "
        "PRAGMA cache_size = -2000; PRAGMA threads = 2; BEGIN");
  }

  sqlite3* handle() const { return handle_.get(); }
  // SQLite takes as long as the making of the rows, so it works beside that, on one job at a time.
  void start(std::function<void()> job) {
    wait();
    job_ = std::async(std::launch::async, std::move(job));
  }
  void wait() {
    if (job_.valid()) job_.get();
  }
  void execute(const std::string& sql) {
    wait();
    check(sqlite3_exec(handle(), sql.c_str(), nullptr, nullptr, nullptr));
  }
  void check(int result) const {
    if (result == SQLITE_OK || result == SQLITE_DONE) return;
    const int error = result == SQLITE_IOERR ? sqlite3_system_errno(handle()) : 0;
    throw Refusal("cannot write {}: {}", name_.string(),
                  error != 0 ? std::strerror(error) : sqlite3_errmsg(handle()));
  }

  // Lives as long as the database.
  sqlite3_stmt* prepare(const std::string& sql) {
    wait();
    sqlite3_stmt* statement = nullptr;
    check(sqlite3_prepare_v2(handle(), sql.c_str(), -1, &statement, nullptr));
    return statements_.emplace_back(statement, sqlite3_finalize).get();
  }

 private:
  fs::path name_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_{nullptr, sqlite3_close};
  std::vector<std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>> statements_;
  std::future<void> job_;
};

void bind_cell(sqlite3_stmt* insert, int place, const Cell& cell) {
  if (const auto* number = std::get_if<int64_t>(&cell)) {
    sqlite3_bind_int64(insert, place, *number);
  } else if (const auto* text = std::get_if<std::string_view>(&cell)) {
    sqlite3_bind_text64(insert, place, text->data(), text->size(), SQLITE_STATIC, SQLITE_UTF8);
  } else if (const auto* real = std::get_if<double>(&cell)) {
    sqlite3_bind_double(insert, place, *real);
  } else {
    sqlite3_bind_null(insert, place);
  }
}

// Runs it for as many of the cells as it has places for, again and again. Returns the others.
std::span<const Cell> insert_all(const Database& database, sqlite3_stmt* insert,
                                 std::span<const Cell> cells) {
  const size_t places = sqlite3_bind_parameter_count(insert);
  for (; cells.size() >= places; cells = cells.subspan(places)) {
    for (int place = 1; const Cell& cell : cells.first(places)) bind_cell(insert, place++, cell);
    database.check(sqlite3_step(insert));
    sqlite3_reset(insert);
  }
  return cells;
}

class SqliteTable : public RowSink {
 public:
  SqliteTable(Database& database, const TableSpec& spec) : database_(database), spec_(spec) {
    constexpr std::array types = {"INTEGER", "REAL", "TEXT", "INTEGER PRIMARY KEY"};
    std::vector<std::string> columns;
    for (const Column& column : spec.columns)
      columns.push_back(fmt::format("\"{}\" {}", absl::StrReplaceAll(column.name, {{"\"", "\"\""}}),
                                    types[static_cast<size_t>(column.type)]));
    database.execute(fmt::format("CREATE TABLE {} ({})", spec.name, fmt::join(columns, ", ")));
    const std::string row = fmt::format("({})", fmt::join(std::vector(columns.size(), '?'), ","));
    const auto prepare = [&](size_t rows) {
      return database.prepare(fmt::format("INSERT OR FAIL INTO {} VALUES {}", spec.name,
                                          fmt::join(std::vector(rows, row), ",")));
    };
    insert_many_ = prepare(rows_a_statement);
    insert_one_ = prepare(1);
  }

  void add_row(std::span<const Cell> row) override {
    for (const Cell& cell : row) {
      auto* text = std::get_if<std::string_view>(&batch_->cells.emplace_back(cell));
      if (text == nullptr) continue;
      auto* copy = static_cast<char*>(batch_->texts.allocate(text->size() + 1, 1));
      *text = {copy, text->copy(copy, text->size())};
    }
    if (batch_->cells.size() == rows_a_batch * row.size()) flush();
  }

  // An index is made sooner at the end than row by row.
  void finish() {
    flush();
    if (spec_.index != nullptr)
      database_.execute(
          fmt::format("CREATE INDEX {0}_index ON {0} ({1})", spec_.name, spec_.index));
  }

 private:
  static constexpr size_t rows_a_statement = 32, rows_a_batch = 128 * rows_a_statement;

  struct Batch {
    std::vector<Cell> cells;
    std::pmr::monotonic_buffer_resource texts;
  };

  void flush() {
    const std::shared_ptr<Batch> full = std::exchange(batch_, std::make_shared<Batch>());
    batch_->cells.reserve(full->cells.size());
    database_.start([&database = database_, many = insert_many_, one = insert_one_, full] {
      insert_all(database, one, insert_all(database, many, full->cells));
    });
  }

  Database& database_;
  TableSpec spec_;
  sqlite3_stmt *insert_many_, *insert_one_;
  std::shared_ptr<Batch> batch_ = std::make_shared<Batch>();
};

}  // namespace

void export_sqlite(const mpi::Run& run, const Selection& selection, const fs::path& path,
                   Anomalies& anomalies) {
  OutputFile file(path, OutputFile::Access::random);
  {
    Database database(file);
    std::deque<SqliteTable> tables;
    write_tables(
        run, selection,
        [&](const TableSpec& spec) -> RowSink& { return tables.emplace_back(database, spec); },
        anomalies);
    for (SqliteTable& table : tables) table.finish();
    database.execute("COMMIT");
  }
  file.commit();
}

}  // namespace weft
#else
void weft::export_sqlite(const mpi::Run&, const Selection&, const fs::path&, Anomalies&) {
  throw Refusal("this weft was built without the SQLite library");
}
#endif
