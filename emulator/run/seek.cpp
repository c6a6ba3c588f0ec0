#include "emulator/run/seek.hpp"

#include "emulator/mpi/model.hpp"

namespace weft {
namespace {

// Each worker knows the starts of its own processes.
void share_starts(Trace& trace, const Share& share, Workers& workers) {
  std::vector<int64_t> own;
  for (const ProcessId process : share.processes) own.push_back(trace.processes[process].start);
  const std::vector<int64_t> all = workers.join<int64_t>(own);
  for (const ProcessId process : trace.processes.ids())
    trace.processes[process].start = all[process];
}

void start_before(Process& process, int64_t time, int checkpoints_back) {
  if (!process.checkpoint_before) return;
  process.start = process.checkpoint_before(time);
  for (int i = 0; i < checkpoints_back && process.start > process.kept_from; ++i)
    process.start = process.checkpoint_before(process.start - 1);
}

// Finds the processes whose checkpoint comes after one of their halves that the window needs.
class LateStarts : mpi::Listener {
 public:
  LateStarts(const mpi::Run& run, int64_t from, int64_t to) : run_(run), from_(from), to_(to) {}

  std::set<ProcessId> find(Workers& workers) {
    Anomalies reported_by_the_main_pass;
    Rounds rounds(run_.trace, Rounds::Unit::process, {}, reported_by_the_main_pass, workers, 400);
    mpi::Model model(run_, rounds.share(), *this, reported_by_the_main_pass);
    while (!rounds.has_ended() && rounds.frontier().time <= to_ && !workers.any(!late_.empty()) &&
           (rounds.frontier().time <= from_ || workers.any(model.awaits_dropped_sends()))) {
      rounds.run(workers, [&](ThreadId thread, const Event& event) { model.apply(thread, event); });
      model.settle(rounds, workers);
    }
    const std::vector<ProcessId> all =
        workers.join<ProcessId>(std::vector(late_.begin(), late_.end()));
    return {all.begin(), all.end()};
  }

 private:
  void unmatched(const mpi::Envelope& envelope, const mpi::Half& half, bool is_send,
                 mpi::Mismatch why) override {
    if (why != mpi::Mismatch::partner_dropped ||
        (is_send ? half.posted.entry : half.completed.exit) < from_)
      return;
    const mpi::Communicators& communicators = run_.definitions.communicators;
    const ProcessId partner =
        communicators.process_in(envelope.comm, is_send ? envelope.destination : envelope.source);
    const bool is_plain = partner != no_process && communicators.dropped.uncounted.empty();
    for (const ProcessId process : is_plain ? Range<ProcessId>{partner, ProcessId{partner + 1}}
                                            : run_.trace.processes.ids()) {
      const Process& known = run_.trace.processes[process];
      if (known.start > known.kept_from) late_.insert(process);
    }
  }

  const mpi::Run& run_;
  const int64_t from_, to_;
  std::set<ProcessId> late_;
};

bool has_later_start(const Trace& trace) {
  return std::ranges::any_of(
      trace.processes, [](const Process& process) { return process.start > process.kept_from; });
}

}  // namespace

int64_t find_origin(const Trace& trace, Workers& workers) {
  Anomalies reported_by_the_main_pass;
  int64_t origin = never;
  for (const ThreadId thread : Share(trace, workers).threads) {
    const Merge merge(trace, reported_by_the_main_pass, {}, {thread, ThreadId{thread + 1}});
    origin = std::min(origin, merge.starts().first);
  }
  return workers.least(origin);
}

void seek_end(Trace& trace, Workers& workers, int checkpoints_back) {
  const Share share(trace, workers);
  for (const ProcessId process : share.processes)
    start_before(trace.processes[process], never, checkpoints_back);
  share_starts(trace, share, workers);
}

// One checkpoint more gives the causes of the window's first waits.
void seek(mpi::Run& run, int64_t from, int64_t to, Anomalies& anomalies, Workers& workers) {
  constexpr int64_t second = 1'000'000'000;
  Trace& trace = run.trace;
  const Share share(trace, workers);
  const bool may_seek =
      from < never / 4 && std::ranges::any_of(trace.processes, [](const Process& process) {
        return process.checkpoint_before != nullptr;
      });
  const int64_t origin = may_seek ? find_origin(trace, workers) : never;
  for (const ProcessId id : origin != never ? share.processes : Range<ProcessId>{}) {
    Process& process = trace.processes[id];
    const ClockCorrection& clock = trace.looms[process.loom].clock;
    start_before(process, clock.undo(origin + from) - ClockCorrection::rounding, 1);
    if (to < never / 4) process.defines_until = clock.undo(origin + 2 * to - from + second);
  }
  for (int steps = 0;; steps = std::min(2 * steps + 1, 1 << 20)) {
    share_starts(trace, share, workers);
    Anomalies found(anomalies.is_strict());
    run.definitions = mpi::read_definitions(trace, found, workers);
    const std::set<ProcessId> late =
        has_later_start(trace) ? LateStarts(run, from, to).find(workers) : std::set<ProcessId>();
    if (late.empty()) return anomalies.add_all(found);
    for (const ProcessId process : late) {
      if (share.owns(process))
        start_before(trace.processes[process], trace.processes[process].start - 1, steps);
    }
  }
}

void note_starts(Trace& trace, Workers& workers) {
  if (!trace.starts_late()) return;
  const int64_t origin = find_origin(trace, workers);
  for (const Process& process : trace.processes) {
    const auto in_trace = [&](int64_t time) {
      return time == from_the_start ? 0 : trace.looms[process.loom].clock(time) - origin + 1;
    };
    trace.kept_from = std::max(trace.kept_from, in_trace(process.kept_from));
    trace.read_from = std::max(trace.read_from, in_trace(process.start));
  }
}

}  // namespace weft
