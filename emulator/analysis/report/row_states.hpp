// Sums each thread's time by the states that mpi.prv shows.
#pragma once

#include "emulator/timeline/listener.hpp"
#include "emulator/timeline/outline.hpp"
#include "emulator/timeline/row_state.hpp"

namespace weft {

class RowStates : public Listener {
 public:
  using Times = std::array<int64_t, extrae::states.size()>;
  using Sums = Table<ThreadId, Times>;
  Sums sums;

  RowStates(const Share& share, const Selection& selection)
      : sums(share.threads), selection_(selection), since_(share.threads) {}

  void thread_begins(At at, int64_t time) override { add(at, time); }
  void thread_ends(At at, int64_t time) override { add(at, time); }
  void recording_changes(At at, int64_t time) override { add(at, time); }
  void flush_begins(At at, int64_t time) override { add(at, time); }
  void flush(At at, int64_t /*begin*/, int64_t end) override { add(at, end); }
  void call_begins(At at, const Call& call) override { add(at, call.entry); }
  void call_ends(At at, const Call& call) override { add(at, call.exit); }
  void file_call_begins(At at, const FileCall& call) override { add(at, call.entry); }
  void file_call_ends(At at, int64_t time, const FileCall& /*call*/) override { add(at, time); }
  void openmp_changes(At at, int64_t time) override { add(at, time); }
  void trace_ends(At at, int64_t time) override { add(at, time); }

 private:
  void add(At at, int64_t time) {
    const int64_t since = std::exchange(since_[at.thread], time);
    if (at.is_alive) sums[at.thread][state_of(at)] += selection_.overlap(since, time);
  }

  const Selection& selection_;
  Table<ThreadId, int64_t> since_;
};

}  // namespace weft
