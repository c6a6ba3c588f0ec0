// Puts steps together into whole things, and tells the listeners. All nesting is tracked here.
#pragma once

#include "emulator/timeline/span_cutter.hpp"
#include "emulator/timeline/wait_states.hpp"
#include "emulator/trace/selection.hpp"

namespace weft {

class Tracker {
 public:
  Tracker(const mpi::Run& run, const Share& share, const Selection& window, Outline& outline,
          std::vector<Listener*> listeners, bool has_spans);

  void apply(std::span<const Step> steps);
  void settle(Workers& workers);
  void follow_up(uint32_t slot, Workers& workers) const;
  // Whether every stay that began by then has ended.
  bool has_passed(int64_t time, Workers& workers) const;
  // Ends what is still open, where the outline has reached.
  void finish(Workers& workers);

 private:
  struct OpenBurst : Burst {
    bool is_fresh = false;  // The counters have just been read, for the edge that comes next.
  };

  // The tracer finds time without a CPU up to a millisecond late. What the stay or the stretch
  // before cannot hold was in the stays just before that, for which the next ones stand in.
  struct WithoutCpu {
    int64_t since = 0;  // When the thread began what it is doing.
    int64_t in_stay = 0, left_over = 0, found_at = 0;
    std::optional<int64_t> moved;  // The bytes of what has ended in this stay, if anything has.

    void add_moved(int64_t bytes) { moved = moved.value_or(0) + bytes; }
  };

  template <class... Parameters>
  void tell(void (Listener::*event)(Parameters...), const auto&... arguments) const {
    for (Listener* listener : listeners_) (listener->*event)(arguments...);
  }
  void note_call(Location& at, int64_t time, Point point, bool has_returned);
  void note_region_edge(const Location& at);
  void end_stretch(Location& at, int64_t time, Point to);
  void end_stay(Location& at, int64_t time);
  void leave_runtime(Location& at, int64_t time, bool goes_on);
  void settle_cpu(const Location& at, int64_t begin, int64_t time);

  void take(Location& /*at*/, int64_t /*time*/, step::Nothing /*nothing*/) {}
  void take(Location& at, int64_t time, step::ThreadBegins /*begins*/);
  void take(Location& at, int64_t time, step::ThreadEnds /*ends*/);
  void take(Location& at, int64_t time, const step::Enter& enter);
  void take(Location& at, int64_t time, const step::Leave& leave);
  void take(Location& at, int64_t time, const step::Starts& transfer);
  void take(Location& at, int64_t time, step::Ends transfer);
  void take(Location& at, int64_t time, const step::Sent& sent);
  void take(Location& at, int64_t time, const step::Joins& part);
  void take(Location& at, int64_t time, step::Joined part);
  void take(Location& at, int64_t time, const step::Gives& signal);
  void take(Location& at, int64_t time, const step::Needs& signal);
  void take(Location& at, int64_t time, const step::Held& held) { waits_.end(at, time, held); }
  void take(Location& at, int64_t time, const step::Polls& polls);
  void take(Location& at, int64_t time, const step::FileCallBegins& call);
  void take(Location& at, int64_t time, event::FileCallEnds calls);
  void take(Location& at, int64_t time, step::NoCpu no_cpu);
  static void take(Location& at, int64_t /*time*/, event::CpusAllowed allowed) {
    at.allowed_cpus = allowed;
  }
  void take(Location& at, int64_t /*time*/, step::OpenmpSite construct) {
    teams_.note(at, construct);
  }
  void take(Location& at, int64_t time, step::RegionBegins region);
  void take(Location& at, int64_t time, step::RegionEnds ends);
  void take(Location& at, int64_t time, step::Instant instant);
  void take(Location& at, int64_t time, step::Value value);
  void take(Location& at, int64_t time, const Counts& counts);
  void take(Location& at, int64_t time, Sample sample);
  void take(Location& at, int64_t time, step::FlushBegins /*begins*/);
  void take(Location& at, int64_t time, step::Flush flush);
  void take(Location& at, int64_t time, step::Recording recording);
  void take(Location& at, int64_t time, OpenmpState state);
  void take(Location& at, int64_t time, const task::Event& event);

  const Trace& trace_;
  const Share& share_;
  const Selection& window_;
  Outline& outline_;
  std::vector<Listener*> listeners_;
  Audience<&Listener::stretch_ends> stretch_ends_{listeners_};
  Audience<&Listener::stay_begins> stay_begins_{listeners_};
  Audience<&Listener::stay_ends> stay_ends_{listeners_};
  Audience<&Listener::call_begins> call_begins_{listeners_};
  Audience<&Listener::call_ends> call_ends_{listeners_};
  Audience<&Listener::transfer_starts> transfer_starts_{listeners_};
  Audience<&Listener::transfer_ends> transfer_ends_{listeners_};
  Table<ThreadId, Location>& locations_;
  Table<ThreadId, OpenBurst> bursts_;  // Empty without counters.
  // See Sample::function.
  std::vector<StackId> function_of_stack_;
  absl::flat_hash_map<std::string, StackId> first_stack_in_;
  WaitStates waits_;
  Teams teams_;
  SpanCutter spans_;
  Table<ThreadId, WithoutCpu> without_cpu_;
  absl::flat_hash_map<uint64_t, Transfer> active_sends_;  // By id.
};

}  // namespace weft
