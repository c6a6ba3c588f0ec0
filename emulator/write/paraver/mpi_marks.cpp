#include "emulator/write/paraver/mpi_marks.hpp"

#include "emulator/read/extrae/numbering.hpp"

namespace weft {
namespace {

// What Extrae writes at the beginning of a span of ovni's OpenMP model. At its end, that is 0.
struct SpanEvent {
  Code begin;
  int64_t type, value;
};
constexpr int64_t parallel_region = 3, loop = 4, sections = 5, single = 6;
constexpr int64_t taskgroup_start = 1, taskgroup_end = 2;
constexpr SpanEvent span_events[] = {{code_of("PCf"), extrae::parallel, parallel_region},
                                     {code_of("PWs"), extrae::worksharing, loop},
                                     {code_of("PWc"), extrae::worksharing, loop},
                                     {code_of("PWd"), extrae::worksharing, loop},
                                     {code_of("PWe"), extrae::worksharing, sections},
                                     {code_of("PWi"), extrae::worksharing, single},
                                     {code_of("PBb"), extrae::barrier, 1},
                                     {code_of("PBj"), extrae::barrier, 1},
                                     {code_of("PTt"), extrae::taskwait, 1},
                                     {code_of("PTg"), extrae::taskgroup_call, taskgroup_end},
                                     {code_of("PIa"), extrae::unnamed_lock, extrae::locking},
                                     {code_of("PI["), extrae::unnamed_lock, extrae::locked},
                                     {code_of("PIr"), extrae::unnamed_lock, extrae::unlocking}};

}  // namespace

MpiMarks::MpiMarks(const mpi::Run& run, const Share& share, const MarkNames& names, Sink& sink)
    : types(run.trace),
      trace_(run.trace),
      names_(names),
      sink_(sink),
      counts_only_bursts_(!trace_.counters.empty() && !trace_.counts_calls &&
                          !trace_.models.contains(ModelId::nosv)),
      steps_(run, share, std::bind_front(&MpiMarks::take, this), reported_with_the_calls_),
      rows_(share.threads),
      task_counts_(share.processes) {}

void MpiMarks::put(int64_t type, int64_t value) { sink_.put_pair(thread_, time_, type, value); }

void MpiMarks::put_counts(ThreadId thread, int64_t time, Bytes counts) {
  thread_ = thread;
  time_ = time;
  for (const int64_t type : types.of_counters) {
    put(type, load<int64_t>(counts));
    counts = counts.subspan(std::min(counts.size(), sizeof(int64_t)));
  }
}

void MpiMarks::put_code(int64_t function_type, int64_t line_type, LabelId label) {
  const int64_t number = label == no_label ? 0 : names_.constructs[steps_.labels.own(label)];
  put(function_type, number);
  put(line_type, number);
}

void MpiMarks::apply(ThreadId thread, const EventSpec& spec, const Event& event) {
  thread_ = thread;
  time_ = event.time;
  const Bytes payload = event.payload();
  if (MarkSteps::takes(spec.model)) steps_.apply(thread, spec, event);
  switch (spec.rule) {
    case Rule::begin:
    case Rule::end:
      if (spec.model == ModelId::openmp) apply_span(spec);
      if (spec.model == ModelId::kernel) put(extrae::off_cpu, spec.rule == Rule::begin ? 1 : 0);
      return;
    case Rule::Value:
      if (const auto type = types.of_values.find(event::text_after<event::Value>(payload));
          type != types.of_values.end())
        put(type->second, load<int64_t>(payload));
      return;
    case Rule::BurstCounters:
    case Rule::CallCounters:
    case Rule::NosvCounters:
      return put_counts(thread, time_, payload);
    case Rule::LockWait:
    case Rule::LockTaken:
    case Rule::LockReleased:
      return apply_lock(spec.rule, load<event::LockWait>(payload));
    case Rule::MarkPush:
    case Rule::MarkPop:
    case Rule::MarkSet:
      return apply_ovni_mark(spec.rule, load<event::MarkSet>(payload));
    case Rule::ThreadExecute:
      if (load<event::ThreadExecute>(payload).creator == event::created_by_weft)
        note_cpu(load<int32_t>(payload));
      return;
    case Rule::AffinitySet:
      if (load<event::AffinitySet>(payload).by_weft != 0) note_cpu(load<int32_t>(payload));
      return;
    case Rule::CpuSeen:
      return note_cpu(load<int32_t>(payload));
    default:
      return apply_openmp(spec.rule, payload);
  }
}

void MpiMarks::take(const Step& step) {
  Row& row = rows_[thread_];
  if (const auto* region = step.as<step::RegionBegins>()) {
    row.regions.push_back({names_.regions[steps_.labels.own(region->label)], region->is_task});
    put(extrae::user_function, row.regions.back().number);
  } else if (const auto* ends = step.as<step::RegionEnds>()) {
    end_region(ends->is_task);
  } else if (const auto* instant = step.as<step::Instant>()) {
    put(extrae::instant, names_.instants[steps_.labels.own(instant->label)]);
  } else if (const auto* state = step.as<OpenmpState>()) {
    sink_.openmp_changes(thread_, time_, row.state = *state);
  }
}

// A runtime's task can pause while regions of its own are open. Those go on without it.
void MpiMarks::end_region(bool is_task) {
  std::vector<OpenRegion>& regions = rows_[thread_].regions;
  const auto ended =
      std::ranges::find(regions.rbegin(), regions.rend(), is_task, &OpenRegion::is_task);
  if (ended == regions.rend()) return;
  for (auto region = regions.rbegin(); region <= ended; ++region) put(extrae::user_function, 0);
  for (auto inner = regions.erase(std::next(ended).base()); inner != regions.end(); ++inner)
    put(extrae::user_function, inner->number);
}

void MpiMarks::thread_ends(ThreadId thread, int64_t time) {
  thread_ = thread;
  time_ = time;
  while (!rows_[thread].regions.empty()) end_region(rows_[thread].regions.back().is_task);
}

size_t MpiMarks::checksum_of(ThreadId thread) const {
  const Row& row = rows_[thread];
  const TaskCounts& tasks = task_counts_[trace_.owner_of(thread)];
  size_t sum = absl::HashOf(row.constructs, row.state, row.cpu, tasks.created, tasks.executed,
                            steps_.checksum_of(thread));
  for (const auto& [number, is_task] : row.regions) sum = absl::HashOf(sum, number, is_task);
  return sum;
}

void MpiMarks::apply_span(const EventSpec& spec) {
  Row& row = rows_[thread_];
  if (spec.rule == Rule::begin) {
    const auto* known = std::ranges::find(span_events, spec.code, &SpanEvent::begin);
    // The barrier at the end of a region is none to Extrae.
    const bool is_shown =
        known != std::end(span_events) &&
        (known->type != extrae::barrier || row.state == OpenmpState::synchronising);
    row.constructs.push_back(is_shown ? known->type : 0);
    if (is_shown) put(known->type, known->value);
    return;
  }
  if (row.constructs.empty()) return;
  const int64_t type = row.constructs.back();
  row.constructs.pop_back();
  // A critical section follows at once on the wait for it.
  if (type != 0 && spec.code != code_of("PIA")) put(type, 0);
  if (type != extrae::parallel) return;
  const TaskCounts& counts = task_counts_[trace_.owner_of(thread_)];
  put(extrae::tasks_created, counts.created);
  put(extrae::tasks_executed, std::min(counts.executed, counts.created));
}

LabelId& MpiMarks::label_of_task(uint32_t task) {
  return tasks_[{trace_.owner_of(thread_), task / tasks_a_block}][task % tasks_a_block];
}

void MpiMarks::apply_openmp(Rule rule, Bytes payload) {
  const ProcessId process = trace_.owner_of(thread_);
  const auto number = load<uint32_t>(payload);
  switch (rule) {
    case Rule::OpenmpWorkBegin:
      return put_code(extrae::parallel_function, extrae::parallel_line,
                      steps_.label_of_type(process, number));
    case Rule::OpenmpWorkEnd:
      return put_code(extrae::parallel_function, extrae::parallel_line, no_label);
    case Rule::OpenmpCreate:
      ++task_counts_[process].created;
      label_of_task(number) =
          steps_.label_of_type(process, load<event::OpenmpCreate>(payload).type);
      put(extrae::task_id, number);
      put_code(extrae::created_function, extrae::created_line, label_of_task(number));
      return put_code(extrae::created_function, extrae::created_line, no_label);
    case Rule::OpenmpExecute:
      put(extrae::task_id, number);
      return put_code(extrae::task_function, extrae::task_line, label_of_task(number));
    case Rule::OpenmpEnd:
      ++task_counts_[process].executed;
      return put_code(extrae::task_function, extrae::task_line, no_label);
    case Rule::TaskgroupBegin:
      put(extrae::taskgroup_call, taskgroup_start);
      put(extrae::taskgroup_call, 0);
      return put(extrae::in_taskgroup, 1);
    case Rule::TaskgroupEnd:
      return put(extrae::in_taskgroup, 0);
    default:
      return;
  }
}

void MpiMarks::apply_lock(Rule rule, const event::LockWait& lock) {
  const int64_t status = rule == Rule::LockWait    ? extrae::locking
                         : rule == Rule::LockTaken ? extrae::locked
                                                   : extrae::unlocked;
  if (lock.is_ordered != 0) return put(extrae::ordered, status);
  put(extrae::named_lock, status);
  put(extrae::lock_name, static_cast<int64_t>(lock.address));
}

void MpiMarks::apply_ovni_mark(Rule rule, const event::MarkSet& mark) {
  const auto known = trace_.marks.find(mark.type);
  if (known != trace_.marks.end())
    put(known->second.paraver_type, rule == Rule::MarkPop ? 0 : mark.value);
}

void MpiMarks::note_cpu(int32_t cpu) {
  if (cpu >= 0 && std::exchange(rows_[thread_].cpu, cpu) != cpu) put(extrae::cpu, cpu + int64_t{1});
}

}  // namespace weft
