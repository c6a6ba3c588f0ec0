// Totals of a process's calls by function and path, and of its samples by address.
#pragma once

#include "tracer/ledger/script.hpp"

namespace weft::ledger {

struct Total {
  int64_t calls = 0, ticks = 0, bytes = 0;
  bool gave_up = false;  // A loop of polls there was left without success.
};

// One of the frames that a thread has numbered.
struct Frame {
  uint64_t address = 0;
  Total* total = nullptr;  // Of `function`, the last that was called from it.
  uint16_t caller = 0, path = 0;
  Function function = Function::none;
};

// Threads number frames as they like, and start again. Here a path has one number for good: that of
// its innermost frame, from 1.
class Totals {
 public:
  static void define(Vector<Frame>& frames, Bytes payload);
  static void write_definitions(const Vector<Frame>& frames, Records& out);

  // Sets the path of a call, from the site in its entry.
  [[gnu::always_inline]] Total& find(Vector<Frame>& frames, uint64_t site, Origin& call) {
    const uint64_t number = site ^ format::path_bit;
    if (number >= frames.size() || frames[number].function != call.function) [[unlikely]]
      return find_anew(frames, site, call);
    call.path = frames[number].path;
    return *frames[number].total;
  }
  uint32_t path_of(Vector<Frame>& frames, uint64_t site);

  void add(const event::Sample& sample);
  // Other code has come to these addresses.
  void forget_addresses(uint64_t begin, uint64_t end);

  void write(Script& script, const Origin& at, double nanoseconds_a_tick) const;
  // Each of those that a thread's events use, and their callers.
  void write_paths(std::span<const std::pair<Thread*, uint32_t>> used, Records& out) const;

 private:
  using Step = std::pair<uint64_t, uint32_t>;  // An address, and the path that calls it.

  Total& find_anew(Vector<Frame>& frames, uint64_t site, Origin& call);
  uint32_t number_of(Step step);

  Vector<Step> paths_{Step{}};
  Map<Step, uint32_t> numbers_;
  Map<std::pair<uint32_t, Function>, Total> totals_;
  Map<uint64_t, uint64_t> samples_;
};

}  // namespace weft::ledger
