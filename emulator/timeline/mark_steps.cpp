#include "emulator/timeline/mark_steps.hpp"

#include "emulator/sites/label_sites.hpp"
#include "emulator/workers/numbering_exchange.hpp"

namespace weft {
namespace {

Counts counts_in(Bytes payload) {
  Counts counts;
  for (size_t i = 0; i < std::min(max_counters, payload.size() / sizeof(int64_t)); ++i)
    counts.values[i] = load<int64_t>(payload.subspan(i * sizeof(int64_t)));
  return counts;
}

}  // namespace

MarkSteps::MarkSteps(const mpi::Run& run, const Share& share, Take take, Anomalies& anomalies)
    : trace_(run.trace),
      take_(std::move(take)),
      name_site_(label_sites(run.trace, run.definitions.modules, anomalies)),
      rows_(share.threads) {
  using enum task::Sync;
  using enum OpenmpState;
  const std::pair<const char*, Meaning> meanings[] = {
      {"PWd", {working}},
      {"PWc", {working}},
      {"PWy", {working}},
      {"PWs", {working}},
      {"PWe", {working}},
      {"PWi", {working}},
      {"PT[", {working}},
      {"PTi", {working}},
      {"PI[", {working}},
      {"PMu", {working, team_member}},
      {"PCf", {scheduling, task::Sync::fork, fork_ends}},
      {"PBj", {synchronising, team_barrier, barrier_ends}},
      {"PBb", {synchronising, team_barrier, barrier_ends}},
      {"PTt", {synchronising, children}},
      {"PTg", {synchronising, std::nullopt, descendants}},
      {"PBt", {synchronising}},
      {"PTw", {synchronising}},
      {"PIa", {synchronising}},
      {"PBf", {idle}},
      {"PH[", {idle}},
      {"PA[", {outside}}};
  for (const EventSpec& spec : Catalog::get().events()) {
    if (spec.model == ModelId::openmp)
      constructs_.resize(std::max<size_t>(constructs_.size(), spec.value + 1));
  }
  for (const auto& [letters, construct] : meanings)
    constructs_[Catalog::get().find(code_of(letters)).value] = construct;
}

void MarkSteps::agree_on_labels(Workers& workers) { labels.agree(workers); }

LabelId MarkSteps::label_of_type(ProcessId process, uint32_t type) {
  auto& [text, label] = types_[{process, type}];
  if (label == no_label) label = id_of(name_site_(process, text));
  return label;
}

void MarkSteps::apply(ThreadId thread, const EventSpec& spec, const Event& event) {
  thread_ = thread;
  time_ = event.time;
  if (spec.model == ModelId::user) return apply_mark(spec.rule, event.payload());
  if (spec.model == ModelId::openmp) return apply_openmp(spec, event.payload());
  apply_runtime(spec, event.payload());
}

void MarkSteps::apply_mark(Rule rule, Bytes payload) {
  const auto named = [&] { return id_of(event::text_after<event::RegionBegin>(payload)); };
  switch (rule) {
    case Rule::TaskBegin:
      push(task::Event(task::Created{0, named()}));
      push(task::Event(task::Runs{}));
      [[fallthrough]];
    case Rule::RegionBegin:
      return push(step::RegionBegins{{named()}});
    case Rule::RegionEnd:
      return push(step::RegionEnds{});
    case Rule::TaskEnd:
      push(step::RegionEnds{});
      return push(task::Event(task::Stops{}));
    case Rule::Instant:
      return push(step::Instant{named()});
    case Rule::Value:
      return push(
          step::Value{id_of(event::text_after<event::Value>(payload)), load<int64_t>(payload)});
    case Rule::BurstCounters:
      if (trace_.counters.empty()) return;
      return push(counts_in(payload));
    case Rule::OpenmpSite:
      rows_[thread_].next_lock = load<event::OpenmpSite>(payload).object;
      return;
    case Rule::LockWait:
      return show_openmp_state(true);
    case Rule::LockTaken:
    case Rule::LockReleased:
      push(task::Event(task::Lock{load<uint64_t>(payload), rule == Rule::LockTaken, true}));
      return show_openmp_state(false);
    case Rule::TaskFulfilled:
      return push(task::Event(task::Fulfilled{load<uint32_t>(payload)}));
    case Rule::TaskUndeferred:
      return push(task::Event(task::Undeferred{load<uint32_t>(payload)}));
    case Rule::TaskAccess: {
      const auto access = load<event::TaskAccess>(payload);
      return push(task::Event(
          task::Access{access.task, static_cast<event::Access>(access.kind), access.address}));
    }
    case Rule::TaskWaitOn:
      return push(task::Event(task::WaitOn{load<uint64_t>(payload)}));
    case Rule::TaskBarrier:
      return push(task::Event(task::Sync::children));
    case Rule::CriticalBegin:
    case Rule::CriticalEnd:
      return push(task::Event(task::Lock{load<uint64_t>(payload), rule == Rule::CriticalBegin}));
    default:
      return;
  }
}

void MarkSteps::apply_openmp(const EventSpec& spec, Bytes payload) {
  const ProcessId process = trace_.owner_of(thread_);
  switch (spec.rule) {
    case Rule::begin:
    case Rule::end:
      return apply_construct(spec);
    case Rule::OpenmpType:
      types_[{process, load<uint32_t>(payload)}] = {
          std::string(event::text_after<event::OpenmpType>(payload)), no_label};
      return;
    case Rule::OpenmpCreate: {
      const auto made = load<event::OpenmpCreate>(payload);
      return push(task::Event(task::Created{made.task, label_of_type(process, made.type)}));
    }
    case Rule::OpenmpExecute:
      return push(task::Event(task::Runs{load<uint32_t>(payload)}));
    case Rule::OpenmpEnd:
      return push(task::Event(task::Stops{load<uint32_t>(payload)}));
    default:
      return;
  }
}

void MarkSteps::apply_construct(const EventSpec& spec) {
  Row& row = rows_[thread_];
  const Meaning& construct = constructs_[spec.value];
  const bool begins = spec.rule == Rule::begin;
  // Only a worker takes part in a region that it has not forked.
  if (spec.code == code_of("PH[") || (spec.code == code_of("PMu") && row.states.empty()))
    row.is_worker = true;
  // After its part in a region, a worker is idle, and the primary thread joins the team.
  const bool is_after_its_part = spec.code == code_of("PBj") && row.state != OpenmpState::working;
  if (begins) row.states.push_back(is_after_its_part ? row.state : construct.state);
  if (!begins && !row.states.empty()) row.states.pop_back();
  // The section follows at once, and the thread holds its lock by then.
  if (spec.code == code_of("PIA")) {
    row.sections.push_back(std::exchange(row.next_lock, any_section));
    push(task::Event(task::Lock{row.sections.back(), true, true}));
  } else if (spec.code == code_of("PI]") && !row.sections.empty()) {
    push(task::Event(task::Lock{row.sections.back(), false, true}));
    row.sections.pop_back();
  }
  if (const auto& event = begins ? construct.at_begin : construct.at_end) push(*event);
  show_openmp_state(false);
}

void MarkSteps::show_openmp_state(bool is_locking) {
  Row& row = rows_[thread_];
  OpenmpState state = row.is_worker ? OpenmpState::idle : OpenmpState::outside;
  if (!row.states.empty()) state = row.states.back();
  if (is_locking) state = OpenmpState::locking;
  if (state != row.state) push(state);
  row.state = state;
}

// Events that break the tasks' rules change nothing; a conversion reports them.
void MarkSteps::apply_runtime(const EventSpec& spec, Bytes payload) {
  const ProcessId process = trace_.owner_of(thread_);
  switch (spec.rule) {
    case Rule::NosvType:
    case Rule::Nanos6Type: {
      const auto type = load<uint32_t>(payload);
      const std::string label =
          name_site_(process, std::string(event::text_after<event::NosvType>(payload)));
      tasks_of(spec.model).define_type(process, type, id_of(Tasks::label_of_type(label, type)));
      return;
    }
    case Rule::NosvCreate:
    case Rule::NosvCreateParallel:
    case Rule::Nanos6Create: {
      const auto made = load<event::NosvCreate>(payload);
      tasks_of(spec.model)
          .create(process, made.task, made.type, spec.rule == Rule::NosvCreateParallel);
      return;
    }
    default:
      if (const auto transition = transition_of(spec.rule))
        move_task(spec.model, *transition, payload);
  }
}

// A task is a region while it runs, and has the name of its type.
void MarkSteps::move_task(ModelId model, Transition transition, Bytes payload) {
  const auto moved = load<event::NosvExecute>(payload);
  Tasks& tasks = tasks_of(model);
  if (tasks.move(trace_.owner_of(thread_), thread_, moved.task,
                 model == ModelId::nosv ? moved.body : 0, transition, TaskRules::of(model)))
    return;
  if (transition == Transition::end || transition == Transition::pause)
    return push(step::RegionEnds{true});
  push(step::RegionBegins{
      {static_cast<LabelId>(tasks.top(thread_)->type), true, transition == Transition::resume}});
}

}  // namespace weft
