// Turns the program's own marks and its runtimes' events into steps.
#pragma once

#include "emulator/model/tasks.hpp"
#include "emulator/mpi/run.hpp"
#include "emulator/text/text.hpp"
#include "emulator/timeline/step.hpp"
#include "emulator/trace/share.hpp"

namespace weft {

class MarkSteps {
 public:
  using Take = std::function<void(const Step&)>;
  MarkSteps(const mpi::Run& run, const Share& share, Take take, Anomalies& anomalies);

  static bool takes(ModelId model) {
    using enum ModelId;
    return model == user || model == openmp || model == nosv || model == nanos6;
  }
  void apply(ThreadId thread, const EventSpec& spec, const Event& event);
  void agree_on_labels(Workers& workers);
  // Of a parallel region or a task, by OpenMP's number for its type.
  LabelId label_of_type(ProcessId process, uint32_t type);

  size_t checksum_of(ThreadId thread) const {
    return absl::HashOf(rows_[thread].states, rows_[thread].is_worker);
  }

  Numbering<std::string, LabelId> labels{""};

 private:
  static constexpr uint64_t any_section = UINT64_MAX;  // Where the trace does not tell them apart.

  // What a span of the OpenMP subsystem means.
  struct Meaning {
    OpenmpState state = OpenmpState::scheduling;
    std::optional<task::Event> at_begin, at_end;
  };
  struct Row {
    std::vector<OpenmpState> states;  // Of the open constructs.
    OpenmpState state = OpenmpState::outside;
    bool is_worker = false;
    uint64_t next_lock = any_section;  // From the construct's site.
    std::vector<uint64_t> sections;    // The critical ones that it is in.
  };

  void push(const Step::What& what) { take_({thread_, time_, what}); }
  LabelId id_of(std::string_view name) {
    name = or_unnamed(name);
    return labels.add(absl::string_view(name.data(), name.size()));
  }
  void apply_mark(Rule rule, Bytes payload);
  void apply_openmp(const EventSpec& spec, Bytes payload);
  void apply_construct(const EventSpec& spec);
  void show_openmp_state(bool is_locking);
  void apply_runtime(const EventSpec& spec, Bytes payload);
  void move_task(ModelId model, Transition transition, Bytes payload);
  Tasks& tasks_of(ModelId model) { return runtimes_[model == ModelId::nosv ? 0 : 1]; }

  const Trace& trace_;
  Take take_;
  std::function<std::string(ProcessId, std::string)> name_site_;
  std::vector<Meaning> constructs_;  // By the subsystem's value.
  Table<ThreadId, Row> rows_;
  // OpenMP's types of task, by process and number. Each gets its label when it is first used.
  absl::flat_hash_map<std::pair<ProcessId, uint32_t>, std::pair<std::string, LabelId>> types_;
  std::array<Tasks, 2> runtimes_;  // nOS-V and Nanos6.
  ThreadId thread_{};
  int64_t time_ = 0;
};

}  // namespace weft
