#include "emulator/analysis/replay/translator.hpp"

namespace weft::replay {
namespace {

bool is_in_paused_call(const Location& at) {
  return at.calls.back().visibility == mpi::Visibility::paused;
}

Op op_of(Op::Kind kind, const Location& at, const Transfer& transfer) {
  const Message& message = transfer.message;
  return {kind,
          message.mode,
          false,
          !transfer.is_detached,
          at.calls.back().point,
          transfer.peer(),
          message.comm,
          message.id,
          message.bytes,
          message.tag};
}

Op op_of(Op::Kind kind, const Location& at, const Collective& part) {
  return {kind,
          {},
          part.is_root,
          true,
          {part.function, at.calls.back().point.site},
          static_cast<uint32_t>(part.slot),
          part.comm,
          part.id,
          part.bytes(),
          part.root};
}

Op op_of(Op::Kind kind, const Location& at, const Signal& signal, const Trace& trace) {
  return {.kind = kind,
          .mode = mpi::SendMode::buffered,
          .call = at.calls.back().point,
          .peer = trace.threads_of(signal.partner).first,
          .id = signal.id};
}

}  // namespace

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

void Translator::advance(At at, int64_t time, Point to) {
  Row& row = rows_[at.thread];
  if (at.is_in_mpi || time <= row.since || (!row.has_begun && !at.is_main()) ||
      (at.is_in_runtime && options_.tasks == nullptr))
    return;
  int64_t length = time - std::exchange(row.since, time);
  // With tasks, the runtime's waiting is what the replay works out anew.
  const bool is_idle = options_.tasks != nullptr &&
                       (at.is_in_runtime || (at.openmp == OpenmpState::outside && row.is_worker));
  const bool is_fixed = at.is_paused || !bounds_.has_started(at.thread) || row.has_stopped;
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
  if (!is_in_paused_call(at)) return;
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
      time >= std::min(bounds_.end_of(thread), bounds_.end() > 0 ? bounds_.end() : never))
    emit(thread, {.kind = Op::Kind::stop});
  rows_[thread].has_stopped = true;
  if (bounds_.end_of(thread) > time) return;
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
  if (options_.fit != nullptr && row.ready.time >= 0 && !row.ready.is_of_neighbours &&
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

// A signal is a message without data, that is sent at once.
void Translator::gives_signal(At at, int64_t time, const Signal& signal) {
  advance_in_pause(at, time);
  Op op = op_of(Op::Kind::send, at, signal, run_.trace);
  emit(at.thread, op);
  op.kind = Op::Kind::sent;
  op.waits = false;
  emit(at.thread, op);
}

void Translator::needs_signal(At at, int64_t time, const Signal& signal) {
  advance_in_pause(at, time);
  Op op = op_of(Op::Kind::post, at, signal, run_.trace);
  op.waits = signal.given.time >= 0;
  if (signal.is_last_chance) emit(at.thread, op);
  op.kind = signal.is_last_chance ? Op::Kind::received : Op::Kind::probed;
  if (op.waits || signal.is_last_chance)
    add_end(at, op,
            {.time = signal.given.time, .is_of_neighbours = signal.flow == mpi::Flow::neighbour},
            signal.given.time);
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

int64_t Translator::largest_eager_send() const {
  int64_t largest = 0;
  for (const Row& row : rows_) largest = std::max(largest, row.eager_limit.bytes);
  return largest;
}

// The time until the partner is back in MPI is not the network's, and the fitted machine waits for
// that return too. A transfer that takes longer than the wait follows the network instead.
int64_t Translator::after_return(At at, int64_t time, int64_t ready, const Arrival& back) {
  Row& row = rows_[at.thread];
  const int64_t waiting_since = std::max(ready, row.since);
  if (!at.is_in_mpi || back.thread == at.thread || back.time <= waiting_since ||
      time - back.time > back.time - waiting_since)
    return ready;
  const uint64_t gate = first_passing_gate + 2 * returns_++;
  emit(back.thread, {.kind = Op::Kind::arrive, .id = gate});
  row.ends.push_back({.kind = Op::Kind::pass, .id = gate});
  const Location& partner = outline_.locations[back.thread];
  if (partner.is_in_mpi && partner.stay.begin == back.time && !at.stay.has_polled)
    row.ends.push_back({.kind = Op::Kind::call_cost, .amount = time - back.time});
  return back.time;
}

void Translator::add_end(At at, Op op, const Readiness& ready, int64_t explains) {
  // The times of a pause are kept as they are, with its waiting in them.
  op.waits = op.waits && at.is_in_mpi && !is_in_paused_call(at);
  if (!op.waits) return emit(at.thread, op);
  Row& row = rows_[at.thread];
  row.ends.push_back(op);
  row.explained_until = std::max(row.explained_until, explains);
  if (ready.time > row.ready.time) row.ready = ready;
}

void Translator::transfer_starts(At at, int64_t time, const Transfer& transfer) {
  advance_in_pause(at, time);
  if (transfer.message.id == 0) return;
  has_threaded_calls = has_threaded_calls || !at.is_main();
  emit(at.thread, op_of(transfer.sends() ? Op::Kind::send : Op::Kind::post, at, transfer));
}

Translator::Readiness Translator::fit_message(At at, int64_t time, const Transfer& transfer) {
  const Message& message = transfer.message;
  const int64_t sent = message.send.time <= time ? message.send.time : -1,
                posted = message.posted <= time ? message.posted : -1;
  mpi::EagerLimit& limit = options_.fit->eager_limit;
  if (transfer.sends() && posted < 0 && !transfer.is_detached)
    limit.raise(message.mode, message.bytes);
  const bool is_rendezvous = transfer.edge(limit).needs_progress;
  Readiness ready{sent, transfer.side == Transfer::Side::probe ? 0 : message.bytes,
                  run_.trace.loom_of(at.thread).host == run_.trace.loom_of(transfer.peer()).host};
  if (is_rendezvous && posted >= 0) {
    ready.time = after_return(at, time, std::max(sent, posted), transfer.back);
  } else if (transfer.sends()) {
    ready.time = posted > rows_[at.thread].since ? posted : 0;
  }
  return ready;
}

void Translator::transfer_ends(At at, int64_t time, const Transfer& transfer) {
  advance_in_pause(at, time);
  if (transfer.message.id == 0) return;
  Readiness ready =
      options_.fit != nullptr ? fit_message(at, time, transfer) : Readiness{transfer.start.time};
  ready.time = std::max<int64_t>(ready.time, 0);
  constexpr Op::Kind by_side[] = {Op::Kind::sent, Op::Kind::received, Op::Kind::probed};
  mpi::EagerLimit& limit = rows_[at.thread].eager_limit;
  if (transfer.sends() && transfer.message.posted > time && !transfer.is_detached)
    limit.raise(transfer.message.mode, transfer.message.bytes);
  add_end(at, op_of(by_side[static_cast<size_t>(transfer.side)], at, transfer), ready,
          !transfer.sends() || transfer.edge(limit).needs_progress ? transfer.start.time : 0);
}

void Translator::collective_starts(At at, int64_t time, const Collective& part) {
  advance_in_pause(at, time);
  has_threaded_calls = has_threaded_calls || !at.is_main();
  emit(at.thread, op_of(Op::Kind::join, at, part));
}

void Translator::collective_ends(At at, int64_t time, const Collective& part) {
  advance_in_pause(at, time);
  const mpi::Communicators& communicators = run_.definitions.communicators;
  const Collective::Others& others = part.others;
  const auto [needed, held] = part.edges(communicators);
  Op op = op_of(Op::Kind::joined, at, part);
  if (others.has_all) op.mode = mpi::SendMode::synchronous;
  // What did not wait for the others in the trace, such as an empty operation, cannot have to.
  op.waits =
      others.has_needed && held.strength != mpi::Strength::unknown && part.root != mpi::null_peer;
  Readiness ready{std::max<int64_t>(others.last.time, 0)};
  if (options_.fit != nullptr) {
    const std::vector<ProcessId>& members = communicators.groups_of(part.comm).members;
    const auto host_of = [&](ProcessId process) {
      return process == no_process ? UINT32_MAX
                                   : run_.trace.looms[run_.trace.processes[process].loom].host;
    };
    if (!needed && ready.time <= rows_[at.thread].since) ready.time = 0;
    ready = {after_return(at, time, ready.time, others.back), others.bytes,
             host_of(members.front()) == host_of(members.back()), members.size(), op.call};
  }
  add_end(at, op, ready, needed ? others.needed.time : 0);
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
    if (at.is_main() && !rows_[at.thread].has_stopped) stop(at, bounds_.end());
  }
}

}  // namespace weft::replay
