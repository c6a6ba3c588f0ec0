#include "emulator/analysis/inspect/diagnosis.hpp"

#include <fmt/ranges.h>

#include "emulator/analysis/inspect/first_death.hpp"
#include "emulator/text/text.hpp"

namespace weft {
namespace {

using Part = mpi::PendingPart;

class Diagnosis {
 public:
  Diagnosis(Instant& instant, const Dependences& dependences, Snapshot& snapshot)
      : instant_(instant),
        trace_(instant.run.trace),
        words_(instant.wording),
        dependences_(dependences),
        snapshot_(snapshot),
        standings_(instant, snapshot) {}

  void run() {
    find_deadlocks();
    find_leaders_at_odds();
    find_first_death(instant_, standings_, snapshot_);
    find_near_misses();
    find_waits_for_finished();
    find_absent();
    snapshot_.problems = instant_.problems.list(Problems::Audience::inspect);
    // Of each kind, this many are among the sentences. The tables have the rest.
    constexpr int max_of_a_kind = 3;
    std::map<std::string, int> told;
    for (const Problem& problem : snapshot_.problems) {
      if (++told[problem.kind] <= max_of_a_kind)
        add_finding(problem.ranks.empty() ? -1 : problem.ranks[0], problem.text);
    }
    if (snapshot_.deadlock.empty() && instant_.failures.deaths().empty()) add_who_is_awaited();
    add_overview();
    if (trace_.read_from > 0)
      add_finding(-1, fmt::format("Errors in calls that ended before {} are not listed{}.",
                                  duration_text(trace_.read_from),
                                  trace_.kept_from > 0 ? "; `weft check` reads all that is kept"
                                                       : "; `weft check` reads the whole run"));
  }

 private:
  void add_finding(int32_t rank, std::string text) {
    snapshot_.findings.push_back(std::move(text));
    snapshot_.finding_ranks.push_back(rank);
  }

  std::vector<int32_t> ranks_of(std::span<const ProcessId> processes) const {
    std::vector<int32_t> ranks;
    for (const ProcessId process : processes) ranks.push_back(trace_.processes[process].world_rank);
    return ranks;
  }

  void add(const Problems::Case& found, const std::string& text) {
    instant_.problems.add(found, [text] { return text; });
  }

  void add_cycle(ProblemKind kind, const std::vector<ProcessId>& processes) {
    Problems::Case found{kind, kind == ProblemKind::deadlock, {}, ranks_of(processes)};
    const std::vector<int32_t>& ranks = found.ranks;
    std::vector<std::string> links;
    bool has_polls = false;
    for (size_t i = 0; i < ranks.size(); ++i) {
      found.calls.push_back(standings_.call_of(ranks[i]));
      has_polls = has_polls || snapshot_.ranks[ranks[i]].state == "polling";
      if (i < max_told_links)
        links.push_back(fmt::format(
            "rank {} {} for {}", ranks[i], standings_.waits(ranks[i]),
            ranks.size() == 1 ? "itself" : fmt::format("rank {}", ranks[(i + 1) % ranks.size()])));
    }
    const char* caveat =
        kind == ProblemKind::deadlock
            ? (has_polls ? " No poll can succeed, so only a loop that gives up could end it." : "")
        : has_polls ? " weft cannot tell whether it will break, since a loop of polls may have "
                      "other things to do."
                    : " weft cannot tell whether it will break, since MPI need not wait in one of "
                      "these calls, or another thread can call MPI.";
    add(found, fmt::format("{}: {}.{}", found.is_error ? "Deadlock" : "A cycle of waits",
                           cycle_text(links, ranks.size()), caveat));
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
    for (const auto& cycle : verdict.cycles) add_cycle(ProblemKind::deadlock, cycle);
    if (!verdict.cycles.empty()) return;
    for (const auto& cycle : dependences_.judge(true).cycles)
      add_cycle(ProblemKind::possible_deadlock, cycle);
  }

  // Two leaders in MPI_Intercomm_create that name each other, and yet do not meet.
  void find_leaders_at_odds() {
    for (const auto& call : instant_.pending.calls) {
      const ProcessId remote = call ? instant_.rendezvous.remote_leader_of(*call) : no_process;
      if (remote == no_process || !call || instant_.rendezvous.absent_from(*call) == nullptr)
        continue;
      const ProcessId own = trace_.owner_of(call->call.thread);
      for (const ThreadId thread : trace_.threads_of(remote)) {
        const auto& other = instant_.pending.calls[thread];
        if (own < remote && other && instant_.rendezvous.remote_leader_of(*other) == own &&
            instant_.rendezvous.absent_from(*other) != nullptr)
          add({ProblemKind::mismatched_collective, true, {call->call, other->call}},
              fmt::format("The leaders of an intercommunicator give different tags or peer "
                          "communicators: {} has {}, but {} has {}.",
                          words_.by(call->call), link_text(*call), words_.by(other->call),
                          link_text(*other)));
      }
    }
  }

  std::string link_text(const mpi::DescribedCall& call) const {
    const mpi::Leaders leaders = call.arguments.leaders.value_or(mpi::Leaders{});
    return fmt::format("tag {} on {}", leaders.tag, words_.communicators.label(leaders.via.comm));
  }

  void find_absent() {
    CommId last = unknown_comm;
    for (const auto& [key, gathering] : dependences_.gatherings) {
      const auto [comm, number, start] = key;
      // The first on each communicator explains the later ones.
      if (gathering.absent == nullptr || instant_.agreement.is_out_of_step(comm, number, start) ||
          std::exchange(last, comm) == comm)
        continue;
      const mpi::Call& call = gathering.members[0].posted;
      const std::string place =
          fmt::format("{} on {}, which {} {}", words_.at(call), words_.communicators.label(comm),
                      counted(gathering.members.size(), "other rank"),
                      gathering.members.size() == 1 ? "has" : "have");
      std::vector<ProcessId> absent;
      for (const ProcessId process : *gathering.absent) {
        const mpi::Call* refused = instant_.failures.refusal_of(process, comm, number);
        if (refused == nullptr) {
          absent.push_back(process);
          continue;
        }
        add({ProblemKind::absent_from_collective,
             true,
             {*refused, call},
             {words_.rank_of(*refused)},
             1},
            fmt::format("Rank {} entered {}, but got an error and took no part.",
                        words_.rank_of(*refused), place));
      }
      if (!absent.empty()) add_absent(absent, call, place);
    }
  }

  void add_absent(const std::vector<ProcessId>& absent, const mpi::Call& call,
                  const std::string& place) {
    const std::vector<int32_t> ranks = ranks_of(absent);
    const bool is_error = std::ranges::any_of(absent, [&](ProcessId process) {
      const RankStatus& rank = snapshot_.ranks[trace_.processes[process].world_rank];
      return rank.state == "finished" || is_at_fault(rank.rank);
    });
    const bool is_final = is_error || (instant_.is_last && !instant_.is_live) ||
                          std::ranges::any_of(absent, [&](ProcessId process) {
                            return dependences_.is_gone(process);
                          });
    Problems::Case found{ProblemKind::absent_from_collective, is_error, {call}, ranks};
    if (snapshot_.ranks[ranks[0]].call) found.calls.push_back(standings_.call_of(ranks[0]));
    add(found, fmt::format("{} {} {}. Rank {} {}.", name_ranks(ranks),
                           is_final            ? "never entered"
                           : ranks.size() == 1 ? "has not yet entered"
                                               : "have not yet entered",
                           place, ranks[0], standings_.whereabouts(ranks[0])));
  }

  // A message that a waiting rank would take, but for its tag, its communicator or its destination.
  void find_near_misses() {
    std::map<ProcessId, std::vector<const mpi::PendingHalf*>> queued_at;
    absl::flat_hash_map<mpi::Envelope, std::vector<const mpi::PendingHalf*>> to_anyone;
    for (const mpi::PendingHalf& half : instant_.pending.halves) {
      if (!half.is_send || instant_.is_met(half.serial) || half.half.is_dropped()) continue;
      const mpi::Envelope& envelope = half.envelope;
      queued_at[words_.communicators.process_in(envelope.comm, envelope.destination)].push_back(
          &half);
      to_anyone[{envelope.comm, envelope.source, 0, envelope.tag}].push_back(&half);
    }
    for (const RankStatus& rank : snapshot_.ranks) {
      if (rank.state != "blocked" && rank.state != "polling") continue;
      const ThreadId thread = standings_.call_of(rank.rank).thread;
      const ProcessId process = trace_.owner_of(thread);
      const auto& call = instant_.pending.calls[thread];
      for (const Part& part : call && !instant_.is_polling(thread)
                                  ? call->parts
                                  : instant_.pending.requests[process]) {
        if ((part.kind != Part::Kind::receive && part.kind != Part::Kind::probe) ||
            dependences_.need_of(thread, part).processes == nullptr ||
            find_near_miss(rank.rank, part, queued_at[process]))
          continue;
        const auto astray =
            to_anyone.find({part.envelope.comm, part.envelope.source, 0, part.envelope.tag});
        if (rank.is_stuck && astray != to_anyone.end() && astray->second.size() == 1)
          add_astray(rank.rank, part, *astray->second[0]);
      }
    }
  }

  // A rank that a death has left waiting has done nothing wrong.
  bool is_at_fault(int32_t rank) const {
    return snapshot_.ranks[rank].is_stuck && !snapshot_.died_first;
  }

  void add_astray(int32_t rank, const Part& wanted, const mpi::PendingHalf& send) {
    const ProcessId receiver =
        words_.communicators.process_in(send.envelope.comm, send.envelope.destination);
    if (receiver == no_process) return;
    const mpi::Call& sent = send.half.posted;
    add({ProblemKind::near_miss,
         is_at_fault(rank),
         {wanted.posted, sent},
         {rank, words_.rank_of(sent)},
         1},
        fmt::format("Rank {} {} for tag {} from rank {}, whose {} has sent that tag to rank {}, "
                    "where no receive has taken it.",
                    rank, standings_.waits(rank), send.envelope.tag, words_.rank_of(sent),
                    words_.at(sent), trace_.processes[receiver].world_rank));
  }

  bool find_near_miss(int32_t rank, const Part& wanted,
                      const std::vector<const mpi::PendingHalf*>& queued) {
    const mpi::Envelope& pattern = wanted.envelope;
    const ProcessId source = words_.communicators.process_in(pattern.comm, pattern.source);
    for (const mpi::PendingHalf* send : queued) {
      const mpi::Call& sent = send->half.posted;
      const bool has_tag = pattern.tag == mpi::any_tag || pattern.tag == send->envelope.tag,
                 has_comm = pattern.comm == send->envelope.comm;
      if ((pattern.source != mpi::any_peer && source != trace_.owner_of(sent.thread)) ||
          has_tag == has_comm)
        continue;
      const mpi::Communicators& all = words_.communicators;
      add({ProblemKind::near_miss,
           is_at_fault(rank),
           {wanted.posted, sent},
           {rank, words_.rank_of(sent)}},
          fmt::format("Rank {} {} for {}, but the message that rank {} sent it with {} has {}.",
                      rank, standings_.waits(rank),
                      has_comm ? fmt::format("tag {}", pattern.tag)
                               : "a message on " + all.label(pattern.comm),
                      words_.rank_of(sent), words_.at(sent),
                      has_comm ? fmt::format("tag {}", send->envelope.tag)
                               : "another communicator, " + all.label(send->envelope.comm)));
      return true;
    }
    return false;
  }

  void find_waits_for_finished() {
    for (const RankStatus& rank : snapshot_.ranks) {
      const auto finished = std::ranges::find(
          rank.waits_for, "finished", [&](int32_t other) { return snapshot_.ranks[other].state; });
      if (rank.is_stuck && finished != rank.waits_for.end())
        add({ProblemKind::waits_for_finished,
             true,
             {standings_.call_of(rank.rank)},
             {rank.rank, *finished}},
            fmt::format("Rank {} {} for rank {}, which has finished.", rank.rank,
                        standings_.waits(rank.rank), *finished));
    }
  }

  void add_who_is_awaited() {
    const std::map<int32_t, int> awaited = standings_.awaited_ranks();
    const auto most =
        std::ranges::max_element(awaited, {}, [](const auto& entry) { return entry.second; });
    if (most == awaited.end() || most->first == snapshot_.died_first ||
        snapshot_.ranks[most->first].state == "finished")
      return;
    const auto waiter = std::ranges::find_if(snapshot_.ranks, [&](const RankStatus& rank) {
      return std::ranges::count(rank.waits_for, most->first) > 0;
    });
    const int64_t now = snapshot_.now_ns.value_or(snapshot_.at_ns);
    add_finding(
        most->first,
        fmt::format("Rank {} {}, for {} now.{} {} for it, rank {} for {} in {}.", most->first,
                    standings_.whereabouts(most->first),
                    duration_text(now - snapshot_.ranks[most->first].since_ns),
                    standings_.last_seen(most->first),
                    counted(most->second, "rank") + (most->second == 1 ? " waits" : " wait"),
                    waiter->rank, duration_text(now - waiter->since_ns),
                    standings_.at(waiter->rank)));
  }

  // Returns whether some rank may wait for what the trace does not show.
  bool add_unexplained() {
    const auto unexplained = std::ranges::find_if(snapshot_.ranks, [&](const RankStatus& rank) {
      const mpi::Call& call = standings_.call_of(rank.rank);
      return (rank.state == "in_call" || rank.state == "polling") && rank.waits_for.empty() &&
             !instant_.threads[call.thread].goes_on &&
             mpi::semantics_of(call.function).waiting != mpi::Waiting::nothing;
    });
    if (unexplained == snapshot_.ranks.end()) return false;
    const bool is_followed =
        unexplained->state == "in_call" && unexplained->kind &&
        mpi::semantics_of(standings_.call_of(unexplained->rank).function).waiting !=
            mpi::Waiting::unseen;
    add_finding(
        unexplained->rank,
        fmt::format("Rank {} {}{}", unexplained->rank, standings_.whereabouts(unexplained->rank),
                    is_followed
                        ? ", and its partners have come; the trace does not show whether that call "
                          "will end."
                        : "; the trace does not show whether that call waits, or for whom."));
    return true;
  }

  void add_overview() {
    const auto blocked = std::ranges::count_if(
        snapshot_.ranks, [](const RankStatus& rank) { return !rank.waits_for.empty(); });
    const auto stuck = std::ranges::count(snapshot_.ranks, true, &RankStatus::is_stuck);
    const bool has_unexplained = add_unexplained();
    const std::string when =
        snapshot_.now_ns ? fmt::format("The job has run for {}, and its last event was {} ago.",
                                       duration_text(*snapshot_.now_ns),
                                       duration_text(*snapshot_.now_ns - snapshot_.at_ns))
        : !instant_.is_last
            ? fmt::format("This is the job at {}.", duration_text(snapshot_.at_ns))
            : fmt::format("The {} at {}.",
                          snapshot_.complete ? "job ended in order" : "trace breaks off",
                          duration_text(snapshot_.at_ns));
    const std::string waits = blocked > 0       ? count_waiting(blocked, stuck)
                              : has_unexplained ? "No rank is known to wait for another."
                                                : "No rank waits for another.";
    add_finding(
        -1, when + " " +
                (trace_.has_messages() ? waits : "The trace does not record who waits for whom."));
  }

  std::string count_waiting(size_t blocked, size_t stuck) const {
    const size_t ranks = snapshot_.ranks.size();
    if (snapshot_.deadlock.size() == ranks && ranks > 1)
      return ranks == 2 ? "Both ranks are deadlocked."
                        : fmt::format("All {} ranks are deadlocked.", ranks);
    return fmt::format("{} of {} {}{}.", blocked, counted(ranks, "rank"),
                       blocked == 1 ? "waits" : "wait",
                       stuck == blocked ? ", and will never go on"
                       : stuck > 0      ? fmt::format(", and {} of them will never go on", stuck)
                                        : ", and the trace shows no certain deadlock");
  }

  Instant& instant_;
  const Trace& trace_;
  const Wording& words_;
  const Dependences& dependences_;
  Snapshot& snapshot_;
  const Standings standings_;
};

}  // namespace

void diagnose(Instant& instant, const Dependences& dependences, Snapshot& snapshot) {
  Diagnosis(instant, dependences, snapshot).run();
}

}  // namespace weft
