// Turns a run's timeline into each actor's ops.
#pragma once

#include "emulator/analysis/replay/marks.hpp"
#include "emulator/analysis/replay/network_fit.hpp"
#include "emulator/analysis/replay/task_graph.hpp"
#include "emulator/mpi/run.hpp"
#include "emulator/timeline/listener.hpp"
#include "emulator/timeline/outline.hpp"

namespace weft::replay {

// A fit, marks and tasks need a pass in the order of time.
class Translator : public Listener {
 public:
  struct Options {
    std::function<void(ActorId, const Op&)> take;
    std::vector<std::string> regions;  // Those with a ratio of their own, in order.
    TaskGraph* tasks = nullptr;        // Without it, tasks run where and when they did.
    NetworkFit* fit = nullptr;  // Without it, transfers go on while their ranks are outside MPI.
    bool has_marks = false;
  };
  Translator(const mpi::Run& run, const Outline& outline, Options options);

  void stretch_ends(At at, int64_t time, Point to) override;
  void lacks_cpu(At at, int64_t time, int64_t length) override;
  void file_call_ends(At at, int64_t time, const FileCall& call) override;
  void stay_begins(At at, const Stay& stay) override;
  void stay_ends(At at, int64_t time) override;
  void transfer_starts(At at, int64_t time, const Transfer& transfer) override;
  void transfer_ends(At at, int64_t time, const Transfer& transfer) override;
  void collective_starts(At at, int64_t time, const Collective& part) override;
  void collective_ends(At at, int64_t time, const Collective& part) override;
  void gives_signal(At at, int64_t time, const Signal& signal) override;
  void needs_signal(At at, int64_t time, const Signal& signal) override;
  void runtime_ends(At at, int64_t time) override;
  void opens_gate(At at, int64_t time, Gate gate) override;
  void passes_gate(At at, int64_t time, Gate gate) override;
  void region_begins(At at, const Region& region) override;
  void region_ends(At at, int64_t time, const Region& region) override;
  void recording_changes(At at, int64_t time) override { advance(at, time); }
  void openmp_changes(At at, int64_t time) override;
  void task_event(At at, int64_t time, const task::Event& event) override;
  void thread_ends(At at, int64_t time) override { stop(at, time); }
  void finish(Workers& workers) override;

  // The largest send that has ended before its receive was posted.
  int64_t largest_eager_send() const;

  // In one-sided and neighbourhood calls apart from their waits, and in those with unknown
  // partners.
  int64_t unmodelled_time = 0;
  int64_t time_without_cpu = 0;
  bool has_threaded_calls = false;

 private:
  // When the last of a call's messages or operations could start in the trace.
  struct Readiness {
    int64_t time = -1, bytes = 0;
    bool is_inside = true;
    size_t members = 0;  // Of a collective.
    Point call;
    bool is_of_neighbours = false;
  };
  struct Row {
    bool has_begun = false, has_stopped = false, is_worker = false;
    int64_t since = 0;     // Where its ops so far end.
    std::vector<Op> ends;  // Of the current stay.
    Readiness ready;
    int64_t explained_until = 0;  // The stay's waiting, by the ends of messages and collectives.
    int64_t io = 0, no_cpu = 0;   // Since its last op.
    mpi::EagerLimit eager_limit;
  };

  void emit(ThreadId thread, const Op& op) const {
    options_.take(options_.tasks != nullptr ? options_.tasks->current(thread) : ActorId{thread},
                  op);
  }
  void mark(ThreadId thread, int64_t time, Mark::Kind kind = Mark::Kind::other, Point call = {});
  void begin(At at, int64_t time);
  uint32_t ratio_at(At at);
  void advance(At at, int64_t time, Point to = {});
  void add_stretch(At at, int64_t time, Point to);
  void advance_in_pause(At at, int64_t time);
  void stop(At at, int64_t time);
  void emit_ends(At at);
  void add_fitted_stay(At at, int64_t time);
  void add_traced_stay(At at, int64_t time);
  int64_t follow_other_waits(At at);
  void add_gate(At at, int64_t time, Op::Kind kind, Gate gate);
  Readiness fit_message(At at, int64_t time, const Transfer& transfer);
  int64_t after_return(At at, int64_t time, int64_t ready, const Arrival& back);
  void add_end(At at, Op op, const Readiness& ready, int64_t explains);

  const mpi::Run& run_;
  const Outline& outline_;
  const Bounds& bounds_;
  Options options_;
  Table<ThreadId, Row> rows_;
  uint64_t returns_ = 0;
  absl::flat_hash_map<const std::vector<ProcessId>*, bool> is_on_one_host_;  // By members.
  Table<LabelId, uint32_t> ratios_;  // See Op::Kind::compute.
};

}  // namespace weft::replay
