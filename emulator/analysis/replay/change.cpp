#include "emulator/analysis/replay/change.hpp"

namespace weft::replay {

ChangedRun::ChangedRun(const mpi::Run& run, const Share& share, const Change& change,
                       std::span<const Followed> followed, int64_t eager_limit)
    : simulator(run, share,
                {.eager_limit = static_cast<double>(eager_limit),
                 .keeps_call_costs = true,
                 .has_own_cpus = change.kind == Change::Kind::bind}),
      change_(change),
      rows_(share.threads) {
  for (const ThreadId thread : share.threads)
    rows_[thread].followed = {std::ranges::lower_bound(followed, thread, {}, &Followed::thread),
                              std::ranges::upper_bound(followed, thread, {}, &Followed::thread)};
  for (const Change::Scale& scale : change.scales) {
    if (share.owns(scale.thread)) rows_[scale.thread].scales.push_back(scale);
  }
}

void ChangedRun::change(Row& row, Op& op) const {
  using enum Change::Kind;
  const bool is_removed = change_.kind == remove_barrier && op.call == change_.point;
  switch (op.kind) {
    case Op::Kind::compute:
      for (const Change::Scale& scale : row.scales) {
        if (scale.point == op.call.key())
          op.amount = std::llround(static_cast<double>(op.amount) * scale.factor + scale.extra);
      }
      return;
    case Op::Kind::io:
      if (change_.kind == io) op.amount = 0;
      return;
    case Op::Kind::call_cost:
      if (change_.kind == network) op.amount /= 2;
      if (is_removed) op.amount = 0;
      return;
    case Op::Kind::joined:
      op.mode = {};  // What it has waited for beyond its needs has an op of its own.
      op.waits = op.waits && !is_removed;
      return;
    case Op::Kind::follow:
      op.waits = !is_removed && (change_.kind != progress ||
                                 op.tag != static_cast<int32_t>(mpi::WaitKind::wait_for_progress));
      return;
    default:
      return;
  }
}

[[gnu::flatten]] void ChangedRun::feed(std::span<const OpLog::Entry> entries) {
  for (const auto& [actor, op] : entries) feed(actor, op);
}

void ChangedRun::feed(ActorId actor, Op op) {
  const bool is_gate = op.kind == Op::Kind::arrive || op.kind == Op::Kind::pass;
  if (is_gate && op.is_root && change_.kind == Change::Kind::locks) return;
  Row& row = rows_[ThreadId{actor}];
  change(row, op);
  if (op.kind == Op::Kind::follow) {
    op = {.kind = Op::Kind::post, .waits = op.waits, .call = op.call, .peer = op.peer, .id = op.id};
    simulator.feed(actor, op);
    op.kind = Op::Kind::received;
  }
  pass_on(actor, row, op);
  if (op.until > 0 && !row.followed.empty()) release_followers(actor, row, op.until);
}

// The code between the calls of one exchange is too short to hide a wait.
void ChangedRun::pass_on(ActorId actor, Row& row, const Op& op) {
  constexpr int64_t shortest_code = 20'000;
  constexpr size_t max_put_off = 64;
  const bool is_end = op.kind >= Op::Kind::sent && op.kind <= Op::Kind::joined;
  if (change_.kind == Change::Kind::overlap && is_end && op.call == change_.point) {
    row.put_off.push_back(op);
    if (row.put_off.size() == max_put_off) catch_up(actor, row);
    return;
  }
  if (op.kind == Op::Kind::stop) catch_up(actor, row);
  simulator.feed(actor, op);
  if (op.kind == Op::Kind::compute && op.amount >= shortest_code && !row.put_off.empty())
    catch_up(actor, row);
}

[[gnu::noinline]] void ChangedRun::catch_up(ActorId actor, Row& row) {
  for (const Op& op : row.put_off) simulator.feed(actor, op);
  row.put_off.clear();
}

// Each gets a message without data.
[[gnu::noinline]] void ChangedRun::release_followers(ActorId actor, Row& row, int64_t until) {
  for (; !row.followed.empty() && row.followed[0].time <= until;
       row.followed = row.followed.subspan(1)) {
    const Followed& next = row.followed[0];
    for (const Op::Kind kind : {Op::Kind::send, Op::Kind::sent})
      simulator.feed(actor, {.kind = kind,
                             .mode = mpi::SendMode::buffered,
                             .waits = false,
                             .peer = next.waiter,
                             .id = next.id});
  }
}

void ChangedRun::finish() {
  for (const ThreadId thread : rows_.ids()) {
    release_followers(thread, rows_[thread], never);
    catch_up(thread, rows_[thread]);
  }
}

}  // namespace weft::replay
