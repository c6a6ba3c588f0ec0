// The tables of waits and of their causes, and the times in which each thread is blocked.
#pragma once

#include "emulator/analysis/waits/blame.hpp"
#include "emulator/files/spilled_lists.hpp"
#include "emulator/timeline/listener.hpp"
#include "emulator/write/export/table_cells.hpp"

namespace weft {

// Filled in one pass, and asked in the next, each thread's in the order of time.
class BlockedTimes {
 public:
  explicit BlockedTimes(size_t threads) : lists_(threads), rows_(threads) {}

  void add(ThreadId thread, int64_t begin, int64_t end);
  void end_adding();
  int64_t between(ThreadId thread, int64_t begin, int64_t end);

 private:
  struct Row {
    std::optional<SpilledLists::Reader> reader;
    int64_t begin = 0, end = 0;  // The latest that was read.
  };
  SpilledLists lists_;
  std::vector<Row> rows_;
};

// Its times are those that WaitCosts sums.
class WaitTables : public Listener {
 public:
  WaitTables(const Share& share, const Selection& window, const Outline& outline, TableCells& cells,
             BlockedTimes& blocked, const OpenTable& open);

  void span(const Span& span, const Wait& wait) override;
  void settle(Workers& workers) override;

 private:
  void add(const Blame::Item& item);

  const Share& share_;
  const Selection& window_;
  const Outline& outline_;
  TableCells& cells_;
  BlockedTimes& blocked_;
  Blame blame_;
  Blame::Batch batch_;
  RowSink &waits_, &causes_;
  int64_t count_ = 0;
};

}  // namespace weft
