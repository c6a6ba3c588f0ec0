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
  virtual void stretch_ends(At /*at*/, int64_t /*time*/, Point /*to*/) {}
  // It was ready, and had no CPU, for so long of what it has just been doing. Waiting does not
  // count.
  virtual void lacks_cpu(At /*at*/, int64_t /*time*/, int64_t /*length*/) {}
  virtual void file_call_begins(At /*at*/, const FileCall& /*call*/) {}
  virtual void file_call_ends(At /*at*/, int64_t /*time*/, const FileCall& /*call*/) {}

  // A stay begins before its first call, and ends before its last.
  virtual void stay_begins(At /*at*/, const Stay& /*stay*/) {}
  virtual void stay_ends(At /*at*/, int64_t /*time*/) {}
  virtual void call_begins(At /*at*/, const Call& /*call*/) {}
  virtual void call_ends(At /*at*/, const Call& /*call*/) {}
  // These are in the innermost call. A probe only ends, and an unmatched send only starts.
  virtual void transfer_starts(At /*at*/, int64_t /*time*/, const Transfer& /*transfer*/) {}
  virtual void transfer_ends(At /*at*/, int64_t /*time*/, const Transfer& /*transfer*/) {}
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
  virtual void span(const Span& /*span*/, const Wait& /*wait*/) {}

  // After each batch; and at the end, where regions may be open. Only these can wait for other
  // workers.
  virtual void settle(Workers& /*workers*/) {}
  virtual void finish(Workers& /*workers*/) {}
};

}  // namespace weft
