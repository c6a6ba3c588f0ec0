// The translator's part that turns messages, collectives and signals into operations.
#include "emulator/analysis/replay/translator.hpp"

namespace weft::replay {
namespace {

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
  op.waits =
      op.waits && at.is_in_mpi && !at.is_in_paused_call() && at.stay.begin >= run_.trace.kept_from;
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
      return run_.trace.looms[run_.trace.processes[process].loom].host;
    };
    if (!needed && ready.time <= rows_[at.thread].since) ready.time = 0;
    const auto [known, is_new] = is_on_one_host_.try_emplace(&members);
    if (is_new)
      known->second = std::ranges::all_of(members, [&](ProcessId member) {
        return member == no_process || host_of(member) == host_of(at.process);
      });
    ready = {after_return(at, time, ready.time, others.back), others.bytes, known->second,
             members.size(), op.call};
  }
  add_end(at, op, ready, needed ? others.needed.time : 0);
}

}  // namespace weft::replay
