#include "emulator/analysis/replay/report_replays.hpp"

namespace weft::replay {

ReportReplays::ReportReplays(const mpi::Run& run, const Share& share, const Outline& outline,
                             bool keeps_ops)
    : Translator(run, outline, {[this](ActorId actor, const Op& op) { take(actor, op); }}),
      run_(run),
      share_(share),
      outline_(outline),
      keeps_ops_(keeps_ops),
      workloads_(share.threads),
      ideal_(run, share, Machine{}),
      follows_of_(share.threads) {}

// None of these machines has an overhead.
[[gnu::always_inline]] inline void ReportReplays::take(ActorId actor, const Op& op) {
  if (op.kind == Op::Kind::overhead) return;
  OpLog::Entry& entry = batches_[outline_.slot].emplace_back();
  entry.actor = actor;
  entry.op = op;
  if (!keeps_ops_ || op.kind != Op::Kind::compute || op.call == Point{}) return;
  Workload& own = workloads_[ThreadId{actor}][op.call.key()];
  own.time += op.amount;
  own.serial_time += outline_.locations[ThreadId{actor}].is_in_parallel ? 0 : op.amount;
  ++own.turns;
}

// The waits that follow a partner take memory, so beyond a limit they stay as long as they were.
void ReportReplays::keep(ActorId actor, const Op& op) {
  constexpr size_t max_follows = 400'000;
  if (op.kind != Op::Kind::follow) return log_.add(actor, op);
  const ThreadId thread{actor}, partner{op.peer};
  if (++follows_of_[thread] * run_.trace.threads.size() > max_follows)
    return log_.add(actor, {.kind = Op::Kind::fixed, .amount = op.amount});
  Op follow = op;
  follow.id = first_passing_gate + share_.first_serial() + follows_++;
  followed_.post(share_.worker_of(partner),
                 {partner, thread, static_cast<int64_t>(op.id), follow.id});
  log_.add(actor, follow);
}

void ReportReplays::follow_up(uint32_t slot, Workers& workers) {
  for (const auto& [actor, op] : batches_[slot]) {
    ideal_.feed(actor, op);
    if (keeps_ops_) keep(actor, op);
  }
  batches_[slot].clear();
  ideal_.exchange(workers);
  if (keeps_ops_) log_.end_batch();
}

// What follows the last entry into MPI_Finalize takes as long as it did.
int64_t ReportReplays::elapsed_until(int64_t finalize) const {
  const Bounds& bounds = outline_.bounds;
  return finalize - bounds.begin() + bounds.end() - bounds.last_finalize();
}

void ReportReplays::finish(Workers& workers) {
  Translator::finish(workers);
  follow_up(outline_.slot, workers);
  batches_ = {};
  if (!workers.any(ideal_.is_stuck())) ideal_time = elapsed_until(workers.most(ideal_.end()));
}

Workloads ReportReplays::workloads() const {
  Workloads all(share_.threads);
  for (const ThreadId thread : share_.threads)
    all[thread].insert(workloads_[thread].begin(), workloads_[thread].end());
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
        run->feed({first, last});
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

// Each job reads the log once, for all of its runs.
std::vector<Job> ReportReplays::prepare(std::span<const Change> changes, uint32_t threads,
                                        Workers& workers) {
  const std::span<const Followed> delivered = followed_.deliver(workers);
  own_followed_.assign(delivered.begin(), delivered.end());
  std::ranges::sort(own_followed_, {},
                    [](const Followed& own) { return std::pair(own.thread, own.time); });
  const int64_t eager_limit = workers.most(largest_eager_send());
  for (const Change& change : changes)
    runs_.push_back(std::make_unique<ChangedRun>(run_, share_, change, own_followed_, eager_limit));
  std::vector<Job> jobs;
  const size_t a_job = (runs_.size() + threads - 1) / threads;
  for (size_t first = 0; first < runs_.size(); first += a_job) {
    const auto runs = std::span(runs_).subspan(first, std::min(a_job, runs_.size() - first));
    jobs.emplace_back([this, runs, &workers] { replay(runs, workers); });
  }
  return jobs;
}

std::vector<std::optional<int64_t>> ReportReplays::changed_times(Workers& workers) const {
  std::vector<std::optional<int64_t>> times;
  for (const auto& run : runs_) {
    const int64_t end = workers.most(run->simulator.end());
    times.push_back(workers.any(run->simulator.is_stuck()) ? std::nullopt
                                                           : std::optional(elapsed_until(end)));
  }
  return times;
}

}  // namespace weft::replay
