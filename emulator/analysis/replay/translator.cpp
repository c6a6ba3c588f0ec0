#include "emulator/analysis/replay/translator.hpp"

namespace weft::replay {

Translator::Translator(const mpi::Run& run, const Outline& outline, Options options)
    : run_(run),
      outline_(outline),
      bounds_(outline.bounds),
      options_(std::move(options)),
      rows_(run.trace.threads.ids()) {}

void Translator::mark(ThreadId thread, int64_t time, Mark::Kind kind, Point call) {
  if (options_.has_marks)
    emit(thread, {.kind = Op::Kind::mark,
                  .call = call,
                  .peer = thread,
                  .id = static_cast<uint64_t>(kind),
                  .amount = time});
}

// Another thread begins where the main one is at that time, since what starts it is not recorded.
void Translator::begin(At at, int64_t time) {
  Row& row = rows_[at.thread];
  if (row.has_begun) return;
  row.has_begun = true;
  if (at.is_main()) return;
  row.since = time;
  if (row.is_worker) return;
  const ThreadId main = bounds_.main_thread(at.process);
  advance(outline_.locations[main], time);
  emit(main, {.kind = Op::Kind::arrive, .id = at.thread});
  emit(at.thread, {.kind = Op::Kind::pass, .id = at.thread});
}

// That of the innermost region that has one.
uint32_t Translator::ratio_at(At at) {
  if (options_.regions.empty()) return 0;
  while (ratios_.size() < outline_.labels.size()) {
    const auto named = std::ranges::find(options_.regions, outline_.labels[ratios_.ids().last]);
    ratios_.add(named != options_.regions.end() ? named - options_.regions.begin() + 1 : 0);
  }
  const auto found = std::find_if(at.regions.rbegin(), at.regions.rend(),
                                  [&](const Region& region) { return ratios_[region.label] != 0; });
  return found != at.regions.rend() ? ratios_[found->label] : 0;
}

// Until all ranks have their events, times stay as they were, so a prediction starts from there.
void Translator::advance(At at, int64_t time, Point to) {
  const int64_t kept_from = run_.trace.kept_from;
  if (rows_[at.thread].since < kept_from && kept_from < time) add_stretch(at, kept_from, {});
  add_stretch(at, time, to);
}

void Translator::add_stretch(At at, int64_t time, Point to) {
  Row& row = rows_[at.thread];
  if (at.is_in_mpi || time <= row.since || (!row.has_begun && !at.is_main()) ||
      (at.is_in_runtime && options_.tasks == nullptr))
    return;
  int64_t length = time - std::exchange(row.since, time);
  // With tasks, the runtime's waiting is what the replay works out anew.
  const bool is_idle = options_.tasks != nullptr &&
                       (at.is_in_runtime || (at.openmp == OpenmpState::outside && row.is_worker));
  const bool is_fixed = at.is_paused || time <= run_.trace.kept_from ||
                        !bounds_.has_started(at.thread) || row.has_stopped;
  for (const auto& [kind, own] :
       {std::pair(Op::Kind::io, &row.io), {Op::Kind::no_cpu, &row.no_cpu}}) {
    const int64_t part = std::clamp<int64_t>(std::exchange(*own, 0), 0, length);
    if (part == 0 || is_idle || is_fixed) continue;
    emit(at.thread, {.kind = kind, .amount = part});
    length -= part;
  }
  if (!is_idle)
    emit(at.thread, {.kind = is_fixed ? Op::Kind::fixed : Op::Kind::compute,
                     .call = to,
                     .id = ratio_at(at),
                     .amount = length,
                     .until = time});
  mark(at.thread, time);
}

// A worker of OpenMP's first goes idle, and its work starts with a fork.
void Translator::stretch_ends(At at, int64_t time, Point to) {
  Row& row = rows_[at.thread];
  if (!row.has_begun && !at.is_main() && to == Point{}) row.is_worker = true;
  begin(at, time);
  advance(at, time, to);
}

void Translator::lacks_cpu(At at, int64_t /*time*/, int64_t length) {
  rows_[at.thread].no_cpu += length;
  if (at.is_in_file_call()) rows_[at.thread].io -= length;
  time_without_cpu += length;
}

void Translator::file_call_ends(At at, int64_t time, const FileCall& call) {
  rows_[at.thread].io += time - call.entry;
}

// A call in a pause is no stay, but its messages have their place.
void Translator::advance_in_pause(At at, int64_t time) {
  if (!at.is_in_paused_call()) return;
  begin(at, time);
  advance(at, time);
}

void Translator::stop(At at, int64_t time) {
  const ThreadId thread = at.thread;
  advance(at, time);
  if (rows_[thread].has_stopped || (!rows_[thread].has_begun && !at.is_main())) return;
  if (options_.tasks != nullptr) options_.tasks->end_thread(thread);
  mark(thread, time);
  if (run_.trace.rank_of(thread) >= 0 &&
      time >= std::min(bounds_.finalize_of(thread),
                       bounds_.last_finalize() > 0 ? bounds_.last_finalize() : never))
    emit(thread, {.kind = Op::Kind::stop});
  rows_[thread].has_stopped = true;
  if (bounds_.finalize_of(thread) > time) return;
  for (const ThreadId sibling : run_.trace.threads_of(at.process))
    rows_[sibling].has_stopped = true;
}

void Translator::stay_begins(At at, const Stay& stay) {
  if (stay.point.function == mpi::Function::MPI_Finalize_) stop(at, stay.begin);
  mark(at.thread, stay.begin, Mark::Kind::entry, {stay.point.function});
  Row& row = rows_[at.thread];
  row.ready = {};
  row.explained_until = row.no_cpu = 0;
}

void Translator::emit_ends(At at) {
  for (const Op& op : rows_[at.thread].ends) emit(at.thread, op);
  rows_[at.thread].ends.clear();
}

// It takes what the network gives it.
void Translator::add_fitted_stay(At at, int64_t time) {
  const Row& row = rows_[at.thread];
  const Readiness& ready = row.ready;
  const int64_t length = time - row.since;
  if (at.stay.has_polled) {
    // Polls in vain after a message has set out were not waiting for its sender, so they stay.
    for (Op op : row.ends) {
      if (op.kind != Op::Kind::received) continue;
      op.kind = Op::Kind::probed;
      emit(at.thread, op);
    }
    emit(at.thread,
         {.kind = Op::Kind::call_cost,
          .amount = std::max<int64_t>(time - std::max(row.since, ready.time) - row.no_cpu, 0)});
    return emit_ends(at);
  }
  emit(at.thread, {.kind = Op::Kind::overhead});
  emit_ends(at);
  // If it could start long before the call, the call says nothing of how long it took.
  const int64_t taken = std::max<int64_t>(time - ready.time - row.no_cpu, 0);
  if (row.since - ready.time > length) {
    options_.fit->add_overhead(length - row.no_cpu);
  } else if (ready.members > 0) {
    options_.fit->add_collective(ready.is_inside, ready.call, ready.members, ready.bytes, taken);
  } else {
    options_.fit->add_message(ready.is_inside, ready.bytes, taken);
  }
}

// Returns when they end. A pass in the order of time has the partner at the right place by now.
int64_t Translator::follow_other_waits(At at) {
  constexpr int64_t shortest = 20'000;
  int64_t until = std::max(rows_[at.thread].since, rows_[at.thread].explained_until);
  for (const Wait& wait : at.waits) {
    if (wait.partner == no_thread || wait.end - until < shortest) continue;
    if (options_.fit != nullptr) {
      const uint64_t gate = first_passing_gate + 2 * returns_++;
      emit(wait.partner, {.kind = Op::Kind::arrive, .id = gate});
      emit(at.thread, {.kind = Op::Kind::pass, .id = gate});
    } else {
      emit(at.thread, {.kind = Op::Kind::follow,
                       .call = at.stay.point,
                       .peer = wait.partner,
                       .id = static_cast<uint64_t>(wait.end),
                       .amount = wait.end - until,
                       .tag = static_cast<int32_t>(wait.kind)});
    }
    until = wait.end;
  }
  return until;
}

// It waits for its partners, and then takes as long as it did.
void Translator::add_traced_stay(At at, int64_t time) {
  const Row& row = rows_[at.thread];
  const Stay& stay = at.stay;
  const mpi::Semantics& semantics = mpi::semantics_of(stay.point.function);
  const mpi::Family family = mpi::spec_of(stay.point.function).family;
  const bool has_ends = row.ready.time >= 0;
  if (has_ends && !stay.has_polled && options_.fit == nullptr)
    emit(at.thread, {.kind = Op::Kind::overhead});
  emit_ends(at);
  const int64_t length = std::max<int64_t>(time - follow_other_waits(at) - row.no_cpu, 0);
  const bool is_one_sided = family == mpi::Family::one_sided;
  const bool lacks_partner =
      !has_ends && semantics.communicates && !semantics.returns_at_once && !stay.is_unfinished;
  if (is_one_sided || lacks_partner || row.ready.is_of_neighbours) unmodelled_time += length;
  Op::Kind kind = Op::Kind::fixed;
  if (family == mpi::Family::io) {
    kind = Op::Kind::io;
  } else if (has_ends || is_one_sided || (semantics.communicates && !lacks_partner)) {
    kind = Op::Kind::call_cost;
  }
  emit(at.thread, {.kind = kind, .call = stay.point, .amount = length, .until = time});
}

void Translator::stay_ends(At at, int64_t time) {
  Row& row = rows_[at.thread];
  const mpi::Family family = mpi::spec_of(at.stay.point.function).family;
  // A prediction starts where the run did, on any machine.
  if (mpi::semantics_of(at.stay.point.function).starts_mpi) row.no_cpu = 0;
  if (at.stay.begin < run_.trace.kept_from) {
    row.no_cpu = 0;
    emit_ends(at);
    emit(
        at.thread,
        {.kind = Op::Kind::fixed, .amount = std::max<int64_t>(time - row.since, 0), .until = time});
  } else if (options_.fit != nullptr && row.ready.time >= 0 && !row.ready.is_of_neighbours &&
             family != mpi::Family::io && family != mpi::Family::one_sided) {
    add_fitted_stay(at, time);
  } else {
    add_traced_stay(at, time);
  }
  if (row.no_cpu > 0)
    emit(at.thread, {.kind = Op::Kind::no_cpu_in_call, .amount = std::exchange(row.no_cpu, 0)});
  row.since = time;
  if (!at.stay.is_unfinished) mark(at.thread, time, Mark::Kind::exit, {at.stay.point.function});
}

// With tasks, the graph has these dependences and more.
void Translator::add_gate(At at, int64_t time, Op::Kind kind, Gate gate) {
  Row& row = rows_[at.thread];
  if (!row.has_begun && !at.is_main() && gate.kind == Gate::Kind::fork && kind == Op::Kind::pass)
    row.is_worker = true;
  if (options_.tasks != nullptr) return;
  begin(at, time);
  advance(at, time);
  const bool is_shared = gate.kind == Gate::Kind::fork || gate.kind == Gate::Kind::removal;
  emit(at.thread,
       {.kind = kind,
        .is_root = gate.kind == Gate::Kind::lock,
        .waits = gate.kind != Gate::Kind::removal,
        .id = is_shared ? first_shared_gate + gate.id : first_passing_gate + 2 * gate.id + 1});
}

void Translator::opens_gate(At at, int64_t time, Gate gate) {
  add_gate(at, time, Op::Kind::arrive, gate);
}

void Translator::passes_gate(At at, int64_t time, Gate gate) {
  add_gate(at, time, Op::Kind::pass, gate);
}

void Translator::runtime_ends(At at, int64_t time) {
  if (options_.tasks != nullptr) return advance(at, time);
  Row& row = rows_[at.thread];
  const int64_t ready =
      std::max({std::exchange(row.since, time), at.waits[0].end, at.waits[1].end});
  const int64_t no_cpu = std::exchange(row.no_cpu, 0);
  if (no_cpu > 0) emit(at.thread, {.kind = Op::Kind::no_cpu, .amount = no_cpu});
  emit(at.thread, {.kind = Op::Kind::fixed,
                   .amount = std::max<int64_t>(time - ready - no_cpu, 0),
                   .until = time});
  mark(at.thread, time);
}

void Translator::region_begins(At at, const Region& region) {
  if (!options_.regions.empty()) advance(at, region.begin);
}

void Translator::region_ends(At at, int64_t time, const Region& /*region*/) {
  if (!options_.regions.empty()) advance(at, time);
}

void Translator::openmp_changes(At at, int64_t time) {
  if (options_.tasks != nullptr) advance(at, time);
}

void Translator::task_event(At at, int64_t time, const task::Event& event) {
  Row& row = rows_[at.thread];
  if (options_.tasks == nullptr || row.has_stopped) return;
  const auto* sync = std::get_if<task::Sync>(&event);
  if (sync != nullptr && *sync == task::Sync::barrier_ends) return;
  if (sync != nullptr && *sync == task::Sync::team_member && !row.has_begun && !at.is_main())
    row.is_worker = true;
  begin(at, time);
  advance(at, time);
  options_.tasks->apply(at.thread, event);
  mark(at.thread, time);
}

void Translator::finish(Workers& /*workers*/) {
  for (const Location& at : outline_.locations) {
    if (at.is_main() && !rows_[at.thread].has_stopped) stop(at, bounds_.last_finalize());
  }
}

}  // namespace weft::replay
