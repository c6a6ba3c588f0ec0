// The tables of calls, messages, collectives, regions, marks and calls on files.
#pragma once

#include "emulator/write/export/wait_tables.hpp"

namespace weft {

// A row is in a window if the report of that window counts it.
class EventTables : public Listener {
 public:
  EventTables(const Selection& window, TableCells& cells, BlockedTimes& blocked,
              const OpenTable& open);

  void call_ends(At at, const Call& call) override;
  void transfer_starts(At at, int64_t time, const Transfer& transfer) override;
  void collective_starts(At at, int64_t time, const Collective& part) override;
  void collective_ends(At at, int64_t time, const Collective& part) override;
  void region_ends(At at, int64_t time, const Region& region) override;
  void thread_ends(At at, int64_t time) override { end_regions(at, time); }
  void trace_ends(At at, int64_t time) override { end_regions(at, time); }
  void instant(At at, int64_t time, LabelId label) override { add_mark(at, time, label, {}); }
  void value(At at, int64_t time, LabelId label, int64_t value) override {
    add_mark(at, time, label, value);
  }
  void file_call_ends(At at, int64_t time, const FileCall& call) override;
  void finish(Workers& workers) override;

 private:
  struct Begun {
    Collective part;
    ThreadId thread;
    SiteId site;
    int64_t time;
  };

  void add_collective(const Begun& begun, Cell end);
  void add_mark(At at, int64_t time, LabelId label, Cell value);
  void end_regions(At at, int64_t time);

  const Selection& window_;
  TableCells& cells_;
  BlockedTimes& blocked_;
  RowSink &calls_, &messages_, &collectives_, &regions_, &marks_, &file_calls_;
  std::map<std::tuple<CommId, uint64_t, int32_t>, Begun> begun_;
};

}  // namespace weft
