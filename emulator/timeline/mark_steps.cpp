#include "emulator/timeline/mark_steps.hpp"

#include "emulator/sites/label_sites.hpp"
#include "emulator/workers/numbering_exchange.hpp"

namespace weft {

using Kind = Step::Kind;

MarkSteps::MarkSteps(const mpi::Run& run, Anomalies& anomalies, RecordQueue<Step>& queue)
    : trace_(run.trace),
      queue_(queue),
      name_site_(label_sites(run.trace, run.definitions.modules, anomalies)),
      rows_(run.trace.threads.size()) {
  const std::pair<const char*, Construct> meanings[] = {
      {"PWd", {true}},
      {"PWc", {true}},
      {"PWy", {true}},
      {"PWs", {true}},
      {"PWe", {true}},
      {"PWi", {true}},
      {"PT[", {true}},
      {"PTi", {true}},
      {"PI[", {true, Kind::lock, Kind::unlock}},
      {"PMu", {true, Kind::team_member}},
      {"PCf", {false, Kind::fork, Kind::fork_ends}},
      {"PBj", {false, Kind::team_barrier}},
      {"PBb", {false, Kind::team_barrier}},
      {"PTt", {false, Kind::task_barrier}},
      {"PTg", {false, Kind::nothing, Kind::task_group_ends}}};
  for (const EventSpec& spec : Catalog::get().events()) {
    if (spec.model == ModelId::openmp)
      constructs_.resize(std::max<size_t>(constructs_.size(), spec.value + 1));
  }
  for (const auto& [letters, construct] : meanings)
    constructs_[Catalog::get().find(code_of(letters)).value] = construct;
}

void MarkSteps::agree_on_names() { names.agree(*trace_.workers); }

void MarkSteps::apply_construct(const EventSpec& spec, Step step) {
  Row& row = rows_[step.thread];
  if (spec.rule == Rule::begin) row.constructs.push_back(spec.value);
  if (spec.rule == Rule::end && !row.constructs.empty()) row.constructs.pop_back();
  step.kind =
      spec.rule == Rule::begin ? constructs_[spec.value].at_begin : constructs_[spec.value].at_end;
  step.id = UINT64_MAX;  // The trace does not tell OpenMP's critical sections apart.
  if (step.kind != Kind::nothing) queue_.push(step);
  const OpenmpState state = row.constructs.empty()                       ? OpenmpState::outside
                            : constructs_[row.constructs.back()].is_work ? OpenmpState::working
                                                                         : OpenmpState::in_runtime;
  step.kind = Kind::openmp_state;
  step.id = static_cast<uint64_t>(state);
  if (std::exchange(row.state, state) != state) queue_.push(step);
}

void MarkSteps::apply(uint32_t thread, const EventSpec& spec, const Event& event) {
  const Bytes payload = event.payload();
  const auto push = [&](Kind kind, uint64_t id = 0, uint32_t task = 0, int32_t tag = 0) {
    queue_.push(
        {.kind = kind, .thread = thread, .time = event.time, .id = id, .peer = task, .tag = tag});
  };
  const auto push_value = [&](std::string_view name, int64_t value) {
    queue_.push({.kind = Kind::value,
                 .thread = thread,
                 .time = event.time,
                 .id = id_of(name),
                 .count = value});
  };
  const auto named = [&] { return id_of(event::text_after<event::RegionBegin>(payload)); };
  const uint32_t process = trace_.threads[thread].process;
  switch (spec.rule) {
    case Rule::begin:
    case Rule::end:
      return apply_construct(spec, {.thread = thread, .time = event.time});
    case Rule::TaskBegin:
      push(Kind::task_created, named());
      push(Kind::task_runs);
      [[fallthrough]];
    case Rule::RegionBegin:
      return push(Kind::region_begins, named());
    case Rule::RegionEnd:
      return push(Kind::region_ends);
    case Rule::TaskEnd:
      push(Kind::region_ends);
      return push(Kind::task_stops);
    case Rule::Instant:
      return push(Kind::instant, named());
    case Rule::Value:
      return push_value(event::text_after<event::Value>(payload), load<int64_t>(payload));
    case Rule::BurstCounters:
      for (size_t i = 0; i < std::min(trace_.counters.size(), payload.size() / sizeof(int64_t));
           ++i)
        push_value(trace_.counters[i], load<int64_t>(payload.subspan(i * sizeof(int64_t))));
      return;
    case Rule::TaskAccess: {
      const auto access = load<event::TaskAccess>(payload);
      return push(Kind::task_access, access.address, access.task, access.kind);
    }
    case Rule::TaskWaitOn:
      return push(Kind::task_wait_on, load<uint64_t>(payload));
    case Rule::TaskBarrier:
      return push(Kind::task_barrier);
    case Rule::CriticalBegin:
      return push(Kind::lock, load<uint64_t>(payload));
    case Rule::CriticalEnd:
      return push(Kind::unlock, load<uint64_t>(payload));
    case Rule::OpenmpType:
      types_[{process, load<uint32_t>(payload)}] = {
          std::string(event::text_after<event::OpenmpType>(payload)), 0};
      return;
    case Rule::OpenmpCreate: {
      const auto made = load<event::OpenmpCreate>(payload);
      auto& [label, id] = types_[{process, uint32_t{made.type}}];
      if (id == 0) id = id_of(name_site_(process, label));
      return push(Kind::task_created, id, made.task);
    }
    case Rule::OpenmpExecute:
      return push(Kind::task_runs, 0, load<uint32_t>(payload));
    case Rule::OpenmpEnd:
      return push(Kind::task_stops, 0, load<uint32_t>(payload));
    default:
      return;
  }
}

}  // namespace weft
