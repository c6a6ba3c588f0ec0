// Turns the program's own marks and its runtimes' events into steps.
#pragma once

#include "emulator/model/tasks.hpp"
#include "emulator/mpi/run.hpp"
#include "emulator/order/record_queue.hpp"
#include "emulator/timeline/step.hpp"

namespace weft {

class MarkSteps {
 public:
  MarkSteps(const mpi::Run& run, const Share& share, RecordQueue<Step>& queue,
            Anomalies& anomalies);

  static bool takes(ModelId model) {
    using enum ModelId;
    return model == user || model == openmp || model == nosv || model == nanos6;
  }
  void apply(ThreadId thread, const EventSpec& spec, const Event& event);
  void agree_on_labels(Workers& workers);

  Numbering<std::string, LabelId> labels{""};

 private:
  // What a span of the OpenMP subsystem means.
  struct Construct {
    bool is_work = false;  // The program's own code.
    std::optional<task::Event> at_begin, at_end;
  };
  struct Row {
    std::vector<int64_t> constructs;
    OpenmpState state = OpenmpState::outside;
  };

  void push(const Step::What& what) { queue_.push({thread_, time_, what}); }
  LabelId id_of(std::string_view name) {
    return labels.add(name.empty() ? "(unnamed)" : absl::string_view(name.data(), name.size()));
  }
  void apply_mark(Rule rule, Bytes payload);
  void apply_openmp(const EventSpec& spec, Bytes payload);
  void apply_construct(const EventSpec& spec);
  void apply_runtime(const EventSpec& spec, Bytes payload);
  void move_task(ModelId model, Transition transition, Bytes payload);
  Tasks& tasks_of(ModelId model) { return runtimes_[model == ModelId::nosv ? 0 : 1]; }

  const Trace& trace_;
  RecordQueue<Step>& queue_;
  std::function<std::string(ProcessId, std::string)> name_site_;
  std::vector<Construct> constructs_;  // By the subsystem's value.
  Table<ThreadId, Row> rows_;
  // OpenMP's types of task, by process and number. Each gets its label when it is first used.
  absl::flat_hash_map<std::pair<ProcessId, uint32_t>, std::pair<std::string, LabelId>> types_;
  std::array<Tasks, 2> runtimes_;  // nOS-V and Nanos6.
  ThreadId thread_{};
  int64_t time_ = 0;
};

}  // namespace weft
