// The events that a checkpoint carries. Each has its thread and its time as it was recorded, so a
// reader that follows them ends up knowing what it would after all events so far.
#pragma once

#include "tracer/events/mpi_functions.hpp"
#include "tracer/ledger/records.hpp"

namespace weft::ledger {

using mpi::Function;
struct Thread;

// When and where something was recorded.
struct Origin {
  Thread* thread = nullptr;
  uint64_t serial = 0;  // Orders those with equal clocks.
  uint64_t entry = 0, exit = 0;
  uint32_t path = 0;                   // As Totals numbers them.
  Function function = Function::none;  // None outside a call.
  bool is_shown = false;

  Origin at_entry() const { return {thread, serial, entry, entry, path, function, is_shown}; }
};

// What later events may depend on. It is forgotten at the first checkpoint that does not need it.
struct Carried : InPool {
  virtual ~Carried() = default;

  Origin origin;
  Records records;         // With a function, the facts of that call.
  Vector<Carried*> needs;  // May have nulls.
  bool is_needed = false;
};

class Script {
 public:
  // Serials for what comes first and last among events with equal clocks.
  static constexpr uint64_t first = 0, last = UINT64_MAX;

  struct Line {
    Thread* thread;
    uint64_t clock, serial;
    size_t begin;  // In `records_`; it ends where the next one begins.
    size_t end = 0;
  };

  // Each of these gives the records to add to, until the next is called.
  Records& line(Thread* thread, uint64_t clock, uint64_t serial);
  Records& line(const Origin& origin) { return line(origin.thread, origin.entry, origin.serial); }
  // A call that shows in no timeline. Its facts must be added before `leave`.
  Records& enter(const Origin& call, bool owes_bytes = false);
  void leave(const Origin& call);

  // What a call's entry has for this path, which the thread must then define.
  uint64_t site_of(Thread* thread, uint32_t path);

  // Also all that it needs in turn.
  void need(Carried* carried);
  void add(const Carried& carried);

  // Those that have lines so far, sorted.
  Vector<Thread*> threads() const;
  // By thread, and then in order.
  std::span<const Line> sort();
  Bytes records_of(const Line& line) const {
    return records_.bytes().first(line.end).subspan(line.begin);
  }
  Vector<std::pair<Thread*, uint32_t>> used_paths;

 private:
  Vector<Line> lines_;
  Records records_;
  Vector<Carried*> to_visit_;
};

}  // namespace weft::ledger
