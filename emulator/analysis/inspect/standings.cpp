#include "emulator/analysis/inspect/standings.hpp"

#include "emulator/text/text.hpp"

namespace weft {

Standings::Standings(const Instant& instant, const Snapshot& snapshot)
    : instant_(instant), snapshot_(snapshot), calls_(snapshot.ranks.size()) {
  const Trace& trace = instant.run.trace;
  for (const ThreadId thread : trace.threads.ids()) {
    const int32_t rank = trace.rank_of(thread);
    if (rank < 0 || snapshot.ranks[rank].thread != trace.threads[thread].tid) continue;
    const auto abort = instant.returned_aborts.find(trace.owner_of(thread));
    const auto& pending = instant.pending.calls[thread];
    calls_[rank] = abort != instant.returned_aborts.end() ? abort->second
                   : pending                              ? pending->call
                                                          : instant.threads[thread].last_call;
    calls_[rank].thread = thread;
  }
}

std::string Standings::waits(int32_t rank) const {
  return (snapshot_.ranks[rank].state == "polling" ? "polls with " : "waits in ") + at(rank);
}

std::string Standings::whereabouts(int32_t rank) const {
  const RankStatus& status = snapshot_.ranks[rank];
  if (status.state == "finished") return "has finished";
  if (status.state == "polling") return waits(rank);
  if (status.call) return (has_ended(status) ? "has ended in " : "is in ") + at(rank);
  return (has_ended(status) ? "has ended" : "is outside MPI") +
         (status.last_call ? ", after " + at(rank) : "");
}

std::string Standings::last_seen(int32_t rank) const {
  const RankStatus& status = snapshot_.ranks[rank];
  if (!status.sampled_ns || status.call_path.empty()) return "";
  const int64_t age = snapshot_.now_ns.value_or(snapshot_.at_ns) - *status.sampled_ns;
  constexpr int64_t lately = 200'000'000;
  return fmt::format(" Its last sample{} is in {}.",
                     age > lately ? fmt::format(", {} earlier,", duration_text(age)) : "",
                     describe_code(status.call_path[0].function, status.call_path));
}

std::map<int32_t, int> Standings::awaited_ranks() const {
  std::map<int32_t, int> awaited;
  for (const RankStatus& rank : snapshot_.ranks) {
    for (const int32_t other : rank.waits_for) {
      if (snapshot_.ranks[other].waits_for.empty()) ++awaited[other];
    }
  }
  return awaited;
}

}  // namespace weft
