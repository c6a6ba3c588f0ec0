#include "emulator/analysis/inspect/first_death.hpp"

#include "emulator/text/text.hpp"

namespace weft {
namespace {

// The strongest first. A dead rank's last event may lie long before the launcher killed it.
enum class Evidence : uint8_t { own_end, wrong_call, process_gone, silence };

struct Candidate {
  Evidence evidence;
  int64_t time;
  int32_t rank;
  const Failures::Death* death;
};

// A kill leaves no time of death, so without an end of its own a rank is only the likeliest.
std::vector<Candidate> list_candidates(const Instant& instant, const Snapshot& snapshot,
                                       const std::map<int32_t, int>& awaited) {
  const Trace& trace = instant.run.trace;
  std::vector<Candidate> candidates;
  for (const ProcessId process : trace.processes.ids()) {
    const int32_t number = trace.processes[process].world_rank;
    if (number < 0) continue;
    if (const auto death = instant.failures.deaths().find(process);
        death != instant.failures.deaths().end()) {
      candidates.push_back({death->second.is_recorded ? Evidence::own_end : Evidence::wrong_call,
                            death->second.time, number, &death->second});
      continue;
    }
    int64_t last_event = 0;
    for (const ThreadId thread : trace.threads_of(process))
      last_event = std::max(last_event, instant.threads[thread].last_event);
    const RankStatus& rank = snapshot.ranks[number];
    const Evidence evidence = rank.state == "aborted" || rank.state == "exited" ? Evidence::own_end
                              : rank.state == "dead" ? Evidence::process_gone
                                                     : Evidence::silence;
    const bool is_suspect = awaited.contains(number) && rank.state != "finished" &&
                            rank.state != "untraced" && !instant.is_live &&
                            snapshot.deadlock.empty();
    if (evidence != Evidence::silence || is_suspect)
      candidates.push_back(
          {evidence, rank.call == "MPI_Abort" ? rank.since_ns : last_event, number});
  }
  std::ranges::sort(candidates, {}, [](const Candidate& one) {
    return std::tie(one.evidence, one.time, one.rank);
  });
  return candidates;
}

// Those that the trace cannot tell from the first.
std::vector<int32_t> ranks_like_the_first(const std::vector<Candidate>& candidates) {
  constexpr int64_t clearly_later = 10'000'000;
  const Candidate& first = candidates[0];
  std::vector<int32_t> alike;
  for (const Candidate& other : candidates) {
    if (first.evidence == Evidence::silence
            ? other.time < first.time + clearly_later
            : first.evidence == Evidence::process_gone && other.evidence == first.evidence)
      alike.push_back(other.rank);
  }
  std::ranges::sort(alike);
  return alike;
}

}  // namespace

void find_first_death(Instant& instant, const Standings& standings, Snapshot& snapshot) {
  if (!instant.is_last) return;
  const std::map<int32_t, int> awaited = standings.awaited_ranks();
  const std::vector<Candidate> candidates = list_candidates(instant, snapshot, awaited);
  if (candidates.empty()) return;
  const auto [evidence, time, number, death] = candidates[0];
  const bool is_suspect = evidence == Evidence::silence;
  Problems::Case found{ProblemKind::died_first, !is_suspect, {}, ranks_like_the_first(candidates)};
  if (standings.call_of(number).function != mpi::Function::none)
    found.calls = {standings.call_of(number)};
  const auto add = [&](const std::string& text) {
    instant.problems.add(found, [text] { return text; });
  };
  if (found.ranks.size() > 1) {
    return add(
        is_suspect
            ? fmt::format("{} fell silent at about {}, and others wait for them. The trace "
                          "cannot tell which of them was killed first, if any. Rank {} {}.",
                          name_ranks(found.ranks), duration_text(time), number,
                          standings.whereabouts(number))
            : fmt::format(
                  "{} are dead while others still run. The trace cannot tell which died first.",
                  name_ranks(found.ranks)));
  }
  snapshot.died_first = number;
  if (death != nullptr && death->call) return;
  found.ranks = {number};
  const RankStatus& rank = snapshot.ranks[number];
  const std::string place = rank.call        ? "in " + standings.at(number)
                            : rank.last_call ? "after " + standings.at(number)
                                             : "before its first call";
  if (is_suspect) {
    return add(fmt::format(
        "Rank {} fell silent first, at {}, {}, and {} {} for it. It was killed there, or was "
        "still at work when the job ended.{}",
        number, duration_text(time), place, counted(awaited.at(number), "rank"),
        awaited.at(number) == 1 ? "waits" : "wait", standings.last_seen(number)));
  }
  const std::string deed = death != nullptr           ? fmt::format("crashed with {} outside MPI,",
                                                                    signal_name(death->cause.signal))
                           : rank.call == "MPI_Abort" ? "ended the job"
                           : rank.state == "exited"   ? "exited without MPI_Finalize"
                                                      : "was last seen";
  add(fmt::format("Rank {} died first, at {}: it {} {}.{}", number, duration_text(time), deed,
                  place, standings.last_seen(number)));
}

}  // namespace weft
