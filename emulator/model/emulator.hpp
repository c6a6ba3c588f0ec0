// Applies events to the System by the rules of their models.
#pragma once

#include <algorithm>

#include "emulator/model/breakdown.hpp"
#include "emulator/model/system.hpp"
#include "emulator/model/tasks.hpp"
#include "emulator/order/rounds.hpp"
#include "emulator/trace/stable_numbers.hpp"
#include "tracer/events/payloads.hpp"

namespace weft {

// An event that breaks a rule is an anomaly. It then takes effect as far as it makes sense.
class Emulator {
 public:
  struct Options {
    const MarkNumbers& names;  // They outlive the emulator.
    bool with_breakdowns;
    std::function<std::string(ProcessId process, std::string label)>
        rewrite_label;  // May be empty.
  };
  Emulator(const Trace& trace, Anomalies& anomalies, Options options);

  // Applies the merge's current event. A loom's events come in order.
  void apply(const Merge& merge) {
    const EventSpec& spec = catalog_.find(merge.event().code);
    if (apply_plain(spec, merge.thread(), merge.time())) return;
    merge_ = &merge;
    apply_event(spec);
  }
  // Passes over it, as over all events of its thread.
  void skip(const Merge& merge) {
    system_.advance_to(merge.time());
    owners_[merge.thread()].is_skipped = true;
  }
  // Reports what never ended.
  void finish(Range<ThreadId> threads);

  // See emulator_exchange.cpp. The first makes the views' changes final,
  // and the second gives the first worker their labels and the bursts.
  void end_round(const Frontier& frontier, Workers& workers);
  void gather_labels(Workers& workers);

  std::vector<View*> views();
  // What the OB. events measured, in words; empty without them.
  std::string burst_statistics();
  // The thread of the latest change of affinity from afar. Later events leave it there.
  const std::vector<ThreadId>& moved_threads() const { return moved_threads_; }
  System& system() { return system_; }

 private:
  static constexpr size_t absent = SIZE_MAX;
  // Above the values of subsystems, which breakdowns mix in.
  static constexpr int64_t first_task_type = 1000;

  std::vector<ChannelSpec> choose_channels();
  void add_breakdowns();
  bool apply_plain(const EventSpec& spec, ThreadId thread, int64_t time);
  void apply_event(const EventSpec& spec);
  void apply_rule(const EventSpec& spec);
  void complain(Anomaly anomaly, const std::string& what);
  template <class Payload>
  std::optional<Payload> payload(size_t least_size = sizeof(Payload));

  // channel_rules.cpp
  void begin(size_t channel, int64_t value);
  void end(size_t channel, int64_t value);
  void set(size_t channel, int64_t value);
  std::string label(size_t channel, int64_t value) const;
  void show_pause(size_t channel);
  void read_counters();
  void note_burst();
  void apply_mark(Rule rule);

  // thread_rules.cpp
  void execute();
  void end_thread();
  void start_by_itself(System::CpuRow cpu);
  System::CpuRow cpu_with_id(int32_t id) const;
  void change_state(ThreadState to, std::initializer_list<ThreadState> from);
  void set_affinity();
  void set_remote_affinity();
  System::CpuRow cpu_at(int32_t index);
  void place(ThreadId thread, ThreadState state, System::CpuRow cpu);

  // user_rules.cpp
  void apply_user_mark(Rule rule);

  // task_rules.cpp
  struct TaskModel {
    ModelId id;
    TaskRules rules;
    size_t subsystem = absent, task = absent, type = absent, body = absent, app = absent,
           rank = absent;
    int64_t in_body = 0;  // The subsystem's value while a task runs.
    Tasks tasks{};
  };
  void set_up_tasks();
  TaskModel& tasks_of(ModelId model) {
    return *std::ranges::find(task_models_, model, &TaskModel::id);
  }
  void define_task_type(TaskModel& model);
  void create_task(TaskModel& model, bool is_parallel);
  void move_task(TaskModel& model, Transition transition);
  void share_work(TaskModel& model, bool begins);

  const Catalog& catalog_ = Catalog::get();
  const Trace& trace_;
  const Merge* merge_ = nullptr;
  Anomalies& anomalies_;
  std::vector<std::optional<While>> enabled_models_;  // When each one's events may occur.
  std::vector<size_t> channel_of_catalog_;
  std::vector<size_t> plain_channels_;  // The same, for stacks, unless there are breakdowns.
  std::map<int32_t, size_t> channel_of_mark_;
  std::map<std::string, size_t, std::less<>> channel_of_value_;
  std::multimap<std::pair<uint32_t, int32_t>, ThreadId> threads_by_tid_;  // By loom and tid.
  System system_;
  // A thread in a weft trace runs by itself, on the CPU given here, whenever no runtime has it.
  struct Owner {
    System::CpuRow own_cpu = System::no_cpu;
    bool has_runtime = false, is_skipped = false;
  };
  std::vector<Owner> owners_;
  std::vector<ThreadId> moved_threads_;
  Options options_;
  size_t region_ = 0, instant_ = 0;
  size_t first_counter_ = 0, context_switch_ = 0;
  std::vector<TaskModel> task_models_;
  std::map<int64_t, std::string> task_labels_;
  std::vector<Breakdown> breakdowns_;
  std::vector<System::CpuRow> moved_cpus_;  // Those that the event has put a thread on or off.
  size_t stack_channel_ = absent;           // The one that it has pushed or popped.
  std::map<uint32_t, int64_t> last_burst_;  // By thread.
  std::map<int64_t, uint64_t> burst_gaps_;  // How often each occurred.
  ThreadId thread_{};
};

// Most events enter or leave something on a running thread, and break no rule. False for others.
inline bool Emulator::apply_plain(const EventSpec& spec, ThreadId thread, int64_t time) {
  if (spec.rule != Rule::begin && spec.rule != Rule::end) return false;
  const size_t channel = plain_channels_[spec.channel];
  if (channel == absent || system_.state(thread) != ThreadState::running ||
      (context_switch_ != absent && system_.value(thread, context_switch_) != 0))
    return false;
  ValueStack& stack = system_.stack(thread, channel);
  const bool begins = spec.rule == Rule::begin;
  if ((system_.value(thread, channel) == spec.value) == begins || !stack.can_step(begins))
    return false;
  system_.advance_to(time);
  system_.set(thread, channel, stack.step(begins, spec.value));
  return true;
}

template <class Payload>
std::optional<Payload> Emulator::payload(size_t least_size) {
  const Event& event = merge_->event();
  if (event.size >= least_size) return load<Payload>(event.payload());
  complain(Anomaly::bad_payload,
           fmt::format("has {} bytes of payload and needs {}", event.size, least_size));
  return std::nullopt;
}

}  // namespace weft
