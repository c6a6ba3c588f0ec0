// The shape of an analysis, and of all else that follows a timeline.
#pragma once

#include "emulator/timeline/things.hpp"

namespace weft {

// An analysis applies what happens on this worker's locations to sums of its own, which can `merge`
// those of the next worker. It hears of each change before the location shows it.
class Listener {
 public:
  using At = const Location&;
  virtual ~Listener() = default;

  virtual void thread_begins(At /*at*/, int64_t /*time*/) {}
  virtual void thread_ends(At /*at*/, int64_t /*time*/) {}  // Its open regions end with it.
  virtual void trace_ends(At /*at*/, int64_t /*time*/) {}   // Or the pass does; for each location.
  virtual void recording_changes(At /*at*/, int64_t /*time*/) {}
  virtual void flush_begins(At /*at*/, int64_t /*time*/) {}
  virtual void flush(At /*at*/, int64_t /*begin*/, int64_t /*end*/) {}

  // The program's own code comes to a stay, or to OpenMP's runtime.
  virtual void stretch_ends(At /*at*/, int64_t /*time*/, Point /*to*/) { has_ignored = true; }
  // It was ready, and had no CPU, for so long of what it has just been doing. Waiting does not
  // count.
  virtual void lacks_cpu(At /*at*/, int64_t /*time*/, int64_t /*length*/) {}
  virtual void file_call_begins(At /*at*/, const FileCall& /*call*/) {}
  virtual void file_call_ends(At /*at*/, int64_t /*time*/, const FileCall& /*call*/) {}

  // A stay begins before its first call, and ends before its last.
  virtual void stay_begins(At /*at*/, const Stay& /*stay*/) { has_ignored = true; }
  virtual void stay_ends(At /*at*/, int64_t /*time*/) { has_ignored = true; }
  virtual void call_begins(At /*at*/, const Call& /*call*/) { has_ignored = true; }
  virtual void call_ends(At /*at*/, const Call& /*call*/) { has_ignored = true; }
  // These are in the innermost call. A probe only ends, and an unmatched send only starts.
  virtual void transfer_starts(At /*at*/, int64_t /*time*/, const Transfer& /*transfer*/) {
    has_ignored = true;
  }
  virtual void transfer_ends(At /*at*/, int64_t /*time*/, const Transfer& /*transfer*/) {
    has_ignored = true;
  }
  virtual void collective_starts(At /*at*/, int64_t /*time*/, const Collective& /*part*/) {}
  virtual void collective_ends(At /*at*/, int64_t /*time*/, const Collective& /*part*/) {}
  virtual void gives_signal(At /*at*/, int64_t /*time*/, const Signal& /*signal*/) {}
  virtual void needs_signal(At /*at*/, int64_t /*time*/, const Signal& /*signal*/) {}

  virtual void region_begins(At /*at*/, const Region& /*region*/) {}
  virtual void region_ends(At /*at*/, int64_t /*time*/, const Region& /*region*/) {}
  virtual void instant(At /*at*/, int64_t /*time*/, LabelId /*label*/) {}
  virtual void value(At /*at*/, int64_t /*time*/, LabelId /*label*/, int64_t /*value*/) {}
  virtual void burst_ends(At /*at*/, const Burst& /*burst*/) {}
  virtual void sample(At /*at*/, int64_t /*time*/, const Sample& /*sample*/) {}
  virtual void openmp_changes(At /*at*/, int64_t /*time*/) {}
  virtual void task_event(At /*at*/, int64_t /*time*/, const task::Event& /*event*/) {}
  virtual void runtime_ends(At /*at*/, int64_t /*time*/) {}
  virtual void parallel_ends(At /*at*/, int64_t /*time*/, const Parallel& /*region*/) {}
  virtual void opens_gate(At /*at*/, int64_t /*time*/, Gate /*gate*/) {}
  virtual void passes_gate(At /*at*/, int64_t /*time*/, Gate /*gate*/) {}

  // A thread's spans come in order and without gaps, each once the next stay has begun or ended.
  // With several workers, they come at the end of that batch.
  virtual void span(const Span& /*span*/, const Wait& /*wait*/) { has_ignored = true; }

  // Only these three can wait for other workers. The first comes after each batch.
  virtual void settle(Workers& /*workers*/) {}
  // It comes after that, maybe on another thread and beside later batches. So it may use only what
  // the listener has put aside for this slot; see Outline::slot.
  virtual void follow_up(uint32_t /*slot*/, Workers& /*workers*/) {}
  virtual void finish(Workers& /*workers*/) {}  // Regions may be open.

  bool has_ignored = false;  // For an Audience.
};

// The listeners to one of the frequent things. Those that turn out to ignore it are not told again.
template <auto hear>
class Audience {
 public:
  explicit Audience(std::vector<Listener*> listeners) : listeners_(std::move(listeners)) {}

  void tell(const auto&... arguments) {
    if (!is_sifted_) [[unlikely]]
      return sift(arguments...);
    for (Listener* listener : listeners_) (listener->*hear)(arguments...);
  }

 private:
  [[gnu::noinline]] void sift(const auto&... arguments) {
    is_sifted_ = true;
    for (Listener* listener : std::exchange(listeners_, {})) {
      listener->has_ignored = false;
      (listener->*hear)(arguments...);
      if (!listener->has_ignored) listeners_.push_back(listener);
    }
  }

  std::vector<Listener*> listeners_;
  bool is_sifted_ = false;
};

}  // namespace weft
