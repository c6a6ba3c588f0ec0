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

void Translator::advance(At at, int64_t time) {
  Row& row = rows_[at.thread];
  if (at.is_in_mpi || time <= row.since || (!row.has_begun && !at.is_main())) return;
  const int64_t length = time - std::exchange(row.since, time);
  // With tasks, the runtime's waiting is what the replay works out anew.
  const bool is_idle =
      options_.tasks != nullptr &&
      (is_in_runtime(at.openmp) || (at.openmp == OpenmpState::outside && row.is_worker));
  const bool is_fixed = at.is_paused || !bounds_.has_started(at.thread) || row.has_stopped;
  if (!is_idle)
    emit(at.thread, {.kind = is_fixed ? Op::Kind::fixed : Op::Kind::compute,
                     .id = ratio_at(at),
                     .amount = length});
  mark(at.thread, time);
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
  begin(at, stay.begin);
  advance(at, stay.begin);
  if (stay.point.function == mpi::Function::MPI_Finalize_) stop(at, stay.begin);
  mark(at.thread, stay.begin, Mark::Kind::entry, {stay.point.function});
  rows_[at.thread].ready = {};
}

void Translator::add_cost_of_stay(At at, int64_t time) {
  const Row& row = rows_[at.thread];
  const Readiness& ready = row.ready;
  const Stay& stay = at.stay;
  const int64_t length = time - row.since;
  if (ready.time < 0) {
    const mpi::Semantics& semantics = mpi::semantics_of(stay.point.function);
    const bool may_wait = (semantics.communicates && !semantics.returns_at_once) ||
                          mpi::spec_of(stay.point.function).family == mpi::Family::one_sided;
    const bool has_waited = may_wait && !stay.is_unfinished;
    unmodelled_time += has_waited ? length : 0;
    return emit(at.thread, {.kind = semantics.communicates && !has_waited ? Op::Kind::call_cost
                                                                          : Op::Kind::fixed,
                            .amount = length});
  }
  if (stay.has_polled) {
    // Polls in vain after a message has set out were not waiting for its sender, so they stay.
    for (Op op : row.ends) {
      if (op.kind != Op::Kind::received) continue;
      op.kind = Op::Kind::probed;
      emit(at.thread, op);
    }
    return emit(at.thread,
                {.kind = Op::Kind::call_cost, .amount = time - std::max(row.since, ready.time)});
  }
  emit(at.thread, {.kind = Op::Kind::overhead});
  if (options_.fit == nullptr) return;
  // If it could start long before the call, the call says nothing of how long it took.
  if (row.since - ready.time > length) {
    options_.fit->add_overhead(length);
  } else if (ready.members > 0) {
    options_.fit->add_collective(ready.is_inside, ready.call, ready.members, ready.bytes,
                                 time - ready.time);
  } else {
    options_.fit->add_message(ready.is_inside, ready.bytes, time - ready.time);
  }
}

void Translator::stay_ends(At at, int64_t time) {
  Row& row = rows_[at.thread];
  add_cost_of_stay(at, time);
  for (const Op& op : row.ends) emit(at.thread, op);
  row.ends.clear();
  row.since = time;
  if (!at.stay.is_unfinished) mark(at.thread, time, Mark::Kind::exit, {at.stay.point.function});
}

// The time until the partner is back in MPI is not the network's, and the fitted machine waits for
// that return too. A transfer that takes longer than the wait follows the network instead.
int64_t Translator::after_return(At at, int64_t time, int64_t ready, const Arrival& back) {
  Row& row = rows_[at.thread];
  const int64_t waiting_since = std::max(ready, row.since);
  if (!at.is_in_mpi || back.thread == at.thread || back.time <= waiting_since ||
      time - back.time > back.time - waiting_since)
    return ready;
  const uint64_t gate = first_passing_gate + returns_++;
  emit(back.thread, {.kind = Op::Kind::arrive, .id = gate});
  row.ends.push_back({.kind = Op::Kind::pass, .id = gate});
  const Location& partner = outline_.locations[back.thread];
  if (partner.is_in_mpi && partner.stay.begin == back.time && !at.stay.has_polled)
    row.ends.push_back({.kind = Op::Kind::call_cost, .amount = time - back.time});
  return back.time;
}

void Translator::add_end(At at, Op op, const Readiness& ready) {
  // The times of a pause are kept as they are, with its waiting in them.
  op.waits = op.waits && at.is_in_mpi && !is_in_paused_call(at);
  if (!op.waits) return emit(at.thread, op);
  Row& row = rows_[at.thread];
  row.ends.push_back(op);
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
  add_end(at, op_of(by_side[static_cast<size_t>(transfer.side)], at, transfer), ready);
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
  add_end(at, op, ready);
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
