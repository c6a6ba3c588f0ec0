#include "emulator/analysis/inspect/diagnosis.hpp"

#include <fmt/ranges.h>

#include "emulator/text/text.hpp"

namespace weft {
namespace {

// Of each kind, this many are put in words. The tables have the rest.
constexpr size_t most_of_a_kind = 3;

class Diagnosis {
 public:
  Diagnosis(const Instant& instant, const Dependences& dependences, Snapshot& snapshot)
      : instant_(instant),
        trace_(instant.run.trace),
        dependences_(dependences),
        snapshot_(snapshot) {}

  void run() {
    find_deadlocks();
    find_mismatches();
    find_near_misses();
    find_waits_for_finished();
    find_first_death();
    find_absent();
    for (const Problem& problem : snapshot_.problems) snapshot_.findings.push_back(problem.text);
    if (snapshot_.deadlock.empty()) add_who_is_awaited();
    add_overview();
  }

 private:
  std::vector<int32_t> ranks_of(std::span<const ProcessId> processes) const {
    std::vector<int32_t> ranks;
    for (const ProcessId process : processes) ranks.push_back(trace_.processes[process].world_rank);
    return ranks;
  }

  void add(const std::string& kind, std::vector<int32_t> ranks, std::string text) {
    if (std::ranges::count(snapshot_.problems, kind, &Problem::kind) <
        std::ptrdiff_t{most_of_a_kind})
      snapshot_.problems.push_back({kind, std::move(ranks), capitalised(std::move(text))});
  }

  static std::string at(const std::optional<std::string>& call, const std::string& site) {
    return call.value_or("") + (site.empty() || site == "unknown" ? "" : " at " + site);
  }
  std::string at(const mpi::Call& call) const {
    return at(std::string(mpi::spec_of(call.function).name()), instant_.site_names[call.site]);
  }

  // "is in MPI_Recv at a.c:3", or "is outside MPI, after MPI_Send at a.c:2".
  std::string whereabouts(int32_t number) const {
    const RankStatus& rank = snapshot_.ranks[number];
    if (rank.state == "finished") return "has finished";
    if (rank.state == "polling") return "polls with " + at(rank.call, rank.site_name);
    if (rank.call) return "is in " + at(rank.call, rank.site_name);
    const std::string after = rank.last_call ? ", after " + at(rank.last_call, rank.site_name) : "";
    return (rank.state == "exited" || rank.state == "dead" ? "has ended" : "is outside MPI") +
           after;
  }

  // A sentence on the last sample of a rank outside MPI, with a space before it; or nothing.
  std::string last_seen(const RankStatus& rank) const {
    if (!rank.sampled_ns || rank.call_path.empty()) return "";
    const int64_t age = snapshot_.now_ns.value_or(snapshot_.at_ns) - *rank.sampled_ns;
    constexpr int64_t lately = 200'000'000;
    return fmt::format(" Its last sample{} is in {}.",
                       age > lately ? fmt::format(", {} earlier,", duration_text(age)) : "",
                       describe_code(rank.call_path[0].function, rank.call_path));
  }

  std::string describe_cycle(const std::vector<ProcessId>& processes) const {
    constexpr size_t most_told = 4;
    const std::vector<int32_t> ranks = ranks_of(processes);
    std::vector<std::string> links;
    for (size_t i = 0; i < std::min(ranks.size(), most_told); ++i) {
      const RankStatus& rank = snapshot_.ranks[ranks[i]];
      links.push_back(fmt::format(
          "rank {} waits in {} for {}", rank.rank, at(rank.call, rank.site_name),
          ranks.size() == 1 ? "itself" : fmt::format("rank {}", ranks[(i + 1) % ranks.size()])));
    }
    if (ranks.size() > most_told)
      links.push_back(fmt::format("and so on, round {} ranks", ranks.size()));
    return fmt::format("{}", fmt::join(links, "; "));
  }

  void find_deadlocks() {
    const WaitGraph::Verdict verdict = dependences_.judge(false);
    for (const ProcessId process : trace_.processes.ids()) {
      const int32_t rank = trace_.processes[process].world_rank;
      if (rank >= 0)
        snapshot_.ranks[rank].is_stuck =
            verdict.is_stuck[process] && !dependences_.is_gone(process);
    }
    snapshot_.deadlock = ranks_of(verdict.deadlocked);
    std::ranges::sort(snapshot_.deadlock);
    for (const auto& cycle : verdict.cycles)
      add("deadlock", ranks_of(cycle), fmt::format("Deadlock: {}.", describe_cycle(cycle)));
    if (!verdict.cycles.empty()) return;
    for (const auto& cycle : dependences_.judge(true).cycles) {
      add("possible_deadlock", ranks_of(cycle),
          fmt::format("A cycle of waits: {}. It may yet break, since MPI has buffered such data "
                      "before or another thread can call MPI.",
                      describe_cycle(cycle)));
    }
  }

  std::string describe(const mpi::Participant& member) const {
    return at(member.posted) +
           (member.details.root >= 0 ? fmt::format(" with root {}", member.details.root) : "");
  }

  void add_mismatch(const mpi::Participant& first, const std::vector<int32_t>& with_first,
                    const mpi::Participant& other) {
    const int32_t other_rank = trace_.rank_of(other.posted.thread);
    add("mismatched_collective", {with_first[0], other_rank},
        fmt::format("The ranks call collectives in different orders: as number {} on {}, {} {} {}, "
                    "but rank {} calls {}.",
                    first.details.operation,
                    instant_.run.definitions.communicators.label(first.details.comm),
                    name_ranks(with_first), with_first.size() == 1 ? "calls" : "call",
                    describe(first), other_rank, describe(other)));
  }

  void find_mismatches() {
    if (const auto& found = instant_.first_disagreement)
      add_mismatch(found->first, {trace_.rank_of(found->first.posted.thread)}, found->second);
    for (const auto& [key, gathering] : dependences_.gatherings) {
      if (!gathering.is_mismatched) continue;
      const auto other = std::ranges::find(
          gathering.members, gathering.sides[0]->front(),
          [&](const mpi::Participant& member) { return trace_.owner_of(member.posted.thread); });
      add_mismatch(gathering.members[0], ranks_of(*gathering.sides[1]), *other);
    }
  }

  void find_absent() {
    CommId last = unknown_comm;
    for (const auto& [key, gathering] : dependences_.gatherings) {
      // The first on each communicator explains the later ones.
      if (gathering.absent == nullptr || std::exchange(last, std::get<0>(key)) == std::get<0>(key))
        continue;
      const std::vector<int32_t> absent = ranks_of(*gathering.absent);
      const bool is_final =
          std::ranges::any_of(
              *gathering.absent,
              [&](ProcessId process) {
                return dependences_.is_gone(process) ||
                       snapshot_.ranks[trace_.processes[process].world_rank].is_stuck;
              }) ||
          (instant_.is_last && !dependences_.is_live());
      add("absent_from_collective", absent,
          fmt::format(
              "{} {} {} on {}, which {} {}. Rank {} {}.", name_ranks(absent),
              is_final             ? "never entered"
              : absent.size() == 1 ? "has not yet entered"
                                   : "have not yet entered",
              at(gathering.members[0].posted), instant_.run.definitions.communicators.label(last),
              counted(gathering.members.size(), "other rank"),
              gathering.members.size() == 1 ? "has" : "have", absent[0], whereabouts(absent[0])));
    }
  }

  // A message to a waiting rank from the right source, but with another tag or communicator.
  void find_near_misses() {
    std::multimap<int32_t, const QueuedMessage*> waiting_at;
    for (const QueuedMessage& message : snapshot_.queued) {
      if (message.to && !message.receive_posted) waiting_at.emplace(*message.to, &message);
    }
    for (const RankStatus& rank : snapshot_.ranks) {
      if (rank.state != "blocked" && rank.state != "polling") continue;
      if (rank.requests.empty() && (rank.kind == "receive" || rank.kind == "probe"))
        find_near_miss(rank, rank, waiting_at);
      for (const RequestStatus& request : rank.requests) {
        if (request.kind == "receive" && !request.can_complete)
          find_near_miss(rank, request, waiting_at);
      }
    }
  }

  void find_near_miss(const RankStatus& rank, const Arguments& wanted,
                      const std::multimap<int32_t, const QueuedMessage*>& waiting_at) {
    for (auto [entry, end] = waiting_at.equal_range(rank.rank); entry != end; ++entry) {
      const QueuedMessage& message = *entry->second;
      const bool has_tag = wanted.any_tag || wanted.tag == message.tag,
                 has_comm = wanted.communicator == message.communicator;
      if ((!wanted.any_source && wanted.peer != message.from) || has_tag == has_comm) continue;
      return add(
          "near_miss", {rank.rank, message.from},
          fmt::format(
              "Rank {} waits in {} for {}, but the message that rank {} sent it with {} has {}.",
              rank.rank, at(rank.call, rank.site_name),
              has_comm ? fmt::format("tag {}", wanted.tag.value_or(0))
                       : "a message on " + wanted.communicator.value_or(""),
              message.from, at(message.call, message.site_name),
              has_comm ? fmt::format("tag {}", message.tag)
                       : "another communicator, " + message.communicator));
    }
  }

  void find_waits_for_finished() {
    for (const RankStatus& rank : snapshot_.ranks) {
      const auto finished = std::ranges::find(
          rank.waits_for, "finished", [&](int32_t other) { return snapshot_.ranks[other].state; });
      if (rank.is_stuck && finished != rank.waits_for.end())
        add("waits_for_finished", {rank.rank, *finished},
            fmt::format("Rank {} waits in {} for rank {}, which has finished.", rank.rank,
                        at(rank.call, rank.site_name), *finished));
    }
  }

  // How many ranks wait for each one that itself waits for none.
  std::map<int32_t, int> awaited_ranks() const {
    std::map<int32_t, int> awaited;
    for (const RankStatus& rank : snapshot_.ranks) {
      for (const int32_t other : rank.waits_for) {
        if (snapshot_.ranks[other].state != "blocked") ++awaited[other];
      }
    }
    return awaited;
  }

  // A kill leaves no time of death, so without an exit or an abort this is only the likeliest.
  void find_first_death() {
    if (!instant_.is_last) return;
    std::vector<int64_t> last_event(snapshot_.ranks.size());
    for (const ThreadId thread : trace_.threads.ids()) {
      const int32_t rank = trace_.rank_of(thread);
      if (rank >= 0)
        last_event[rank] = std::max(last_event[rank], instant_.threads[thread].last_event);
    }
    const std::map<int32_t, int> awaited = awaited_ranks();
    // The strongest first. A dead rank's last event may lie long before the launcher killed it.
    enum class Evidence : uint8_t { own_end, process_gone, silence };
    std::vector<std::tuple<Evidence, int64_t, int32_t>> candidates;
    for (const RankStatus& rank : snapshot_.ranks) {
      const Evidence evidence = rank.state == "aborted" || rank.state == "exited"
                                    ? Evidence::own_end
                                : rank.state == "dead" ? Evidence::process_gone
                                                       : Evidence::silence;
      const bool is_suspect = awaited.contains(rank.rank) && rank.state != "finished" &&
                              rank.state != "untraced" && !dependences_.is_live() &&
                              snapshot_.deadlock.empty();
      const bool is_in_abort = rank.call == "MPI_Abort";
      if (evidence != Evidence::silence || is_suspect)
        candidates.emplace_back(evidence, is_in_abort ? rank.since_ns : last_event[rank.rank],
                                rank.rank);
    }
    if (candidates.empty()) return;
    std::ranges::sort(candidates);
    const auto [evidence, time, number] = candidates[0];
    const bool is_suspect = evidence == Evidence::silence;
    constexpr int64_t clearly_later = 10'000'000;
    std::vector<int32_t> alike;
    for (const auto& [other_evidence, other_time, other] : candidates) {
      if (is_suspect ? other_time < time + clearly_later
                     : evidence == Evidence::process_gone && other_evidence == evidence)
        alike.push_back(other);
    }
    if (alike.size() > 1 && !is_suspect) {
      std::ranges::sort(alike);
      return add("died_first", alike,
                 fmt::format("{} are dead while others still run. The trace cannot tell which "
                             "died first.",
                             name_ranks(alike)));
    }
    if (alike.size() > 1) {
      return add("died_first", alike,
                 fmt::format("{} fell silent at about {}, and others wait for them. The trace "
                             "cannot tell which of them crashed, if any. Rank {} {}.",
                             name_ranks(alike), duration_text(time), number, whereabouts(number)));
    }
    const RankStatus& rank = snapshot_.ranks[number];
    const std::string place = rank.call        ? "in " + at(rank.call, rank.site_name)
                              : rank.last_call ? "after " + at(rank.last_call, rank.site_name)
                                               : "before its first call";
    snapshot_.died_first = number;
    add("died_first", {number},
        (is_suspect
             ? fmt::format("Rank {} fell silent first, at {}, {}, and {} for it. It crashed there, "
                           "or was still at work when the job ended.",
                           number, duration_text(time), place,
                           counted(awaited.at(number), "rank") +
                               (awaited.at(number) == 1 ? " waits" : " wait"))
             : fmt::format("Rank {} died first, at {}: it {} {}.", number, duration_text(time),
                           rank.call == "MPI_Abort" ? "ended the job"
                           : rank.state == "exited" ? "exited without MPI_Finalize"
                                                    : "was last seen",
                           place)) +
            last_seen(rank));
  }

  void add_who_is_awaited() {
    const std::map<int32_t, int> awaited = awaited_ranks();
    const auto most =
        std::ranges::max_element(awaited, {}, [](const auto& entry) { return entry.second; });
    if (most == awaited.end() || most->first == snapshot_.died_first ||
        snapshot_.ranks[most->first].state == "finished")
      return;
    const auto waiter = std::ranges::find_if(snapshot_.ranks, [&](const RankStatus& rank) {
      return std::ranges::count(rank.waits_for, most->first) > 0;
    });
    const int64_t now = snapshot_.now_ns.value_or(snapshot_.at_ns);
    snapshot_.findings.push_back(fmt::format(
        "Rank {} {}, for {} now.{} {} for it, rank {} for {} in {}.", most->first,
        whereabouts(most->first), duration_text(now - snapshot_.ranks[most->first].since_ns),
        last_seen(snapshot_.ranks[most->first]),
        counted(most->second, "rank") + (most->second == 1 ? " waits" : " wait"), waiter->rank,
        duration_text(now - waiter->since_ns), at(waiter->call, waiter->site_name)));
  }

  void add_overview() {
    const auto blocked = std::ranges::count(snapshot_.ranks, "blocked", &RankStatus::state);
    const auto stuck = std::ranges::count(snapshot_.ranks, true, &RankStatus::is_stuck);
    const auto unfollowed = std::ranges::find_if(snapshot_.ranks, [](const RankStatus& rank) {
      return rank.state == "in_call" && !rank.kind && rank.call != "MPI_Finalize";
    });
    if (unfollowed != snapshot_.ranks.end())
      snapshot_.findings.push_back(fmt::format(
          "Rank {} is in {}; the trace does not show whether that call waits, or for whom.",
          unfollowed->rank, at(unfollowed->call, unfollowed->site_name)));
    const std::string when =
        snapshot_.now_ns ? fmt::format("The job has run for {}, and its last event was {} ago.",
                                       duration_text(*snapshot_.now_ns),
                                       duration_text(*snapshot_.now_ns - snapshot_.at_ns))
        : !instant_.is_last
            ? fmt::format("This is the job at {}.", duration_text(snapshot_.at_ns))
            : fmt::format("The {} at {}.",
                          snapshot_.complete ? "job ended in order" : "trace breaks off",
                          duration_text(snapshot_.at_ns));
    const std::string waits =
        blocked == 0
            ? (unfollowed != snapshot_.ranks.end() ? "No rank is known to wait for another."
                                                   : "No rank waits for another.")
            : fmt::format("{} of {} {}{}.", blocked, counted(snapshot_.ranks.size(), "rank"),
                          blocked == 1 ? "is blocked" : "are blocked",
                          stuck > 0 ? fmt::format(", {} for good", stuck)
                                    : ", but each wait can still end");
    snapshot_.findings.push_back(
        when + " " +
        (trace_.has_messages() ? waits : "The trace does not record who waits for whom."));
  }

  const Instant& instant_;
  const Trace& trace_;
  const Dependences& dependences_;
  Snapshot& snapshot_;
};

}  // namespace

void diagnose(const Instant& instant, const Dependences& dependences, Snapshot& snapshot) {
  Diagnosis(instant, dependences, snapshot).run();
}

}  // namespace weft
