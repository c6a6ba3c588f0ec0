// Turns regions, values, counters, CPUs and OpenMP into events of the mpi view.
#pragma once

#include "emulator/timeline/mark_names.hpp"
#include "emulator/timeline/mark_steps.hpp"
#include "emulator/write/paraver/mark_types.hpp"

namespace weft {

class MpiMarks {
 public:
  class Sink {
   public:
    virtual ~Sink() = default;
    virtual void put_pair(ThreadId thread, int64_t time, int64_t type, int64_t value) = 0;
    virtual void openmp_changes(ThreadId thread, int64_t time, OpenmpState state) = 0;
  };

  MpiMarks(const mpi::Run& run, const Share& share, const MarkNames& names, Sink& sink);
  MpiMarks(const MpiMarks&) = delete;
  MpiMarks& operator=(const MpiMarks&) = delete;

  // Any event but a call's.
  void apply(ThreadId thread, const EventSpec& spec, const Event& event);
  // Where the counts of calls are not recorded they are 0, or the next burst would show in them.
  void call_ends(ThreadId thread, int64_t time) {
    if (counts_only_bursts_) put_counts(thread, time, {});
  }
  void thread_ends(ThreadId thread, int64_t time);

  size_t checksum_of(ThreadId thread) const;

  const MarkTypes types;

 private:
  struct OpenRegion {
    int64_t number;
    bool is_task;
  };
  struct Row {
    std::vector<OpenRegion> regions;
    std::vector<int64_t> constructs;  // The type that each open one has set, or 0.
    OpenmpState state = OpenmpState::outside;
    int32_t cpu = -1;
  };
  struct TaskCounts {
    int64_t created = 0, executed = 0;
  };
  static constexpr uint32_t tasks_a_block = 16;

  void put(int64_t type, int64_t value);
  void put_counts(ThreadId thread, int64_t time, Bytes counts);
  void put_code(int64_t function_type, int64_t line_type, LabelId label);
  void take(const Step& step);
  void end_region(bool is_task);
  void apply_span(const EventSpec& spec);
  void apply_openmp(Rule rule, Bytes payload);
  void apply_lock(Rule rule, const event::LockWait& lock);
  void apply_ovni_mark(Rule rule, const event::MarkSet& mark);
  void note_cpu(int32_t cpu);
  LabelId& label_of_task(uint32_t task);

  const Trace& trace_;
  const MarkNames& names_;
  Sink& sink_;
  const bool counts_only_bursts_;
  Anomalies reported_with_the_calls_;
  MarkSteps steps_;
  Table<ThreadId, Row> rows_;
  Table<ProcessId, TaskCounts> task_counts_;
  // An untied task may start again after any end, so none is forgotten.
  absl::flat_hash_map<std::pair<ProcessId, uint32_t>, std::array<LabelId, tasks_a_block>> tasks_;
  ThreadId thread_{};
  int64_t time_ = 0;
};

}  // namespace weft
