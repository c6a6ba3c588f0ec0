#include "emulator/analysis/replay/report_replays.hpp"

#include "emulator/workers/threads.hpp"

namespace weft::replay {

ReportReplays::ReportReplays(const mpi::Run& run, const Share& share, const Outline& outline,
                             bool keeps_ops)
    : Translator(run, outline, {[this, keeps_ops](ActorId actor, const Op& op) {
                   ideal_.feed(actor, op);
                   if (keeps_ops && op.kind != Op::Kind::overhead) keep(actor, op);
                 }}),
      run_(run),
      share_(share),
      outline_(outline),
      ideal_(run, share, Machine{}),
      rows_(share.threads) {}

// The waits that follow a partner take memory, so beyond a limit they stay as long as they were.
void ReportReplays::keep(ActorId actor, Op op) {
  const ThreadId thread{actor};
  Row& row = rows_[thread];
  if (op.kind == Op::Kind::compute && op.call != Point{}) {
    Workload& own = row.workloads[op.call.key()];
    own.time += op.amount;
    own.serial_time += outline_.locations[thread].is_in_parallel ? 0 : op.amount;
    ++own.turns;
  }
  if (op.kind == Op::Kind::follow) {
    constexpr size_t max_follows = 400'000;
    if (++row.follows * run_.trace.threads.size() > max_follows)
      return log_.add(actor, {.kind = Op::Kind::fixed, .amount = op.amount});
    const uint64_t id = first_passing_gate + share_.first_serial() + follows_++;
    const ThreadId partner{op.peer};
    followed_.post(share_.worker_of(partner),
                   {partner, thread, static_cast<int64_t>(std::exchange(op.id, id)), id});
  }
  log_.add(actor, op);
}

void ReportReplays::settle(Workers& workers) {
  ideal_.exchange(workers);
  log_.end_batch();
}

// What follows the last entry into MPI_Finalize takes as long as it did.
int64_t ReportReplays::elapsed_until(int64_t finalize) const {
  const Bounds& bounds = outline_.bounds;
  return finalize - bounds.begin() + bounds.end() - bounds.last_finalize();
}

void ReportReplays::finish(Workers& workers) {
  Translator::finish(workers);
  settle(workers);
  if (!workers.any(ideal_.is_stuck())) ideal_time = elapsed_until(workers.most(ideal_.end()));
}

Workloads ReportReplays::workloads() const {
  Workloads all(share_.threads);
  for (const ThreadId thread : share_.threads)
    all[thread].insert(rows_[thread].workloads.begin(), rows_[thread].workloads.end());
  return all;
}

void ReportReplays::replay(std::span<const std::unique_ptr<ChangedRun>> runs,
                           Workers& workers) const {
  std::vector<OpLog::Entry> entries;
  for (size_t block = 0; block < log_.blocks(); ++block) {
    log_.read(block, entries);
    for (auto first = entries.begin(); first != entries.end();) {
      const auto last = std::ranges::find(first, entries.end(), no_actor, &OpLog::Entry::actor);
      for (const auto& run : runs) {
        for (const auto& [actor, op] : std::span(first, last)) run->feed(actor, op);
        if (last != entries.end()) run->simulator.exchange(workers);
      }
      first = last != entries.end() ? last + 1 : last;
    }
  }
  for (const auto& run : runs) {
    run->finish();
    run->simulator.exchange(workers);
  }
}

std::vector<std::optional<int64_t>> ReportReplays::times_with(std::span<const Change> changes,
                                                              int threads, Workers& workers) {
  const std::span<const Followed> delivered = followed_.deliver(workers);
  std::vector<Followed> followed(delivered.begin(), delivered.end());
  std::ranges::sort(followed, {},
                    [](const Followed& own) { return std::pair(own.thread, own.time); });
  const int64_t eager_limit = workers.most(largest_eager_send());
  std::vector<std::unique_ptr<ChangedRun>> runs;
  for (const Change& change : changes)
    runs.push_back(std::make_unique<ChangedRun>(run_, share_, change, followed, eager_limit));
  // A worker that is alone gives each of its threads some of the runs.
  const uint32_t team = workers.is_alone() ? thread_count(threads, runs.size()) : 1;
  if (team == 1) {
    replay(runs, workers);
  } else {
    work_as_team(team, [&](Workers& members) {
      const size_t first = runs.size() * members.index() / team,
                   last = runs.size() * (members.index() + 1) / team;
      replay(std::span(runs).subspan(first, last - first), Workers::alone());
    });
  }
  std::vector<std::optional<int64_t>> times;
  for (const auto& run : runs) {
    const int64_t end = workers.most(run->simulator.end());
    times.push_back(workers.any(run->simulator.is_stuck()) ? std::nullopt
                                                           : std::optional(elapsed_until(end)));
  }
  return times;
}

}  // namespace weft::replay
