#include "emulator/analysis/check/unbuffered_replay.hpp"

#include <fmt/ranges.h>

namespace weft {

UnbufferedReplay::Arrival UnbufferedReplay::arrival_of(const mpi::Call& call) const {
  const Lane& lane = lanes_[call.thread];
  return {call, lane.passed + lane.waits.size()};
}

void UnbufferedReplay::Part::meet(const Arrival* arrival, bool could_differ) {
  Meeting& own = partners.emplace<Meeting>();
  if (arrival != nullptr) own.arrivals.push_back(*arrival);
  own.could_differ = could_differ;
}

UnbufferedReplay::HeldPart UnbufferedReplay::make_part(const mpi::Call& call) {
  HeldPart part = parts_.make();
  part->begun = arrival_of(call);
  return part;
}

mpi::Token UnbufferedReplay::begin(const mpi::Call& call) { return make_part(call).list(); }

UnbufferedReplay::HeldPart UnbufferedReplay::add_wait(const mpi::Call& call, Role role,
                                                      HeldPart part) {
  if (!part) part = make_part(call);
  part->has_ended = true;
  lanes_[call.thread].waits.push_back({call, role, part});
  ++backlog_;
  return part;
}

// MPIs give one handle to all sends that they have buffered. Only the call that ends the last of
// them has waited for each for certain.
void UnbufferedReplay::complete_handle(const mpi::Call& call, mpi::Token send, uint64_t handle,
                                       bool is_shared) {
  constexpr size_t max_deferred = 64;
  const std::pair key(wording_.trace.owner_of(call.thread), handle);
  if (!is_shared) {
    if (deferred_.empty()) return;
    const auto earlier = deferred_.extract(key);
    if (earlier.empty()) return;
    for (const HeldPart& part : earlier.mapped()) add_wait(call, Role::send, part);
  } else if (const HeldPart part = parts_.find(send)) {
    part->is_deferred = true;
    if (!part->is_cancelled && deferred_[key].size() < max_deferred) deferred_[key].push_back(part);
  }
}

void UnbufferedReplay::end_send(mpi::Token token, const mpi::Call* call) {
  const HeldPart part = parts_.find(token);
  if (!part) return;
  part->has_ended = true;
  if (call != nullptr && !part->is_cancelled && !part->is_deferred &&
      mpi::semantics_of(part->begun.call.function).send_mode != mpi::SendMode::buffered)
    add_wait(*call, Role::send, part);
  if (part->meeting() != nullptr) part.unlist();
}

mpi::Token UnbufferedReplay::end_receive(const mpi::Call& call) {
  return add_wait(call, Role::receive).list();
}

mpi::Token UnbufferedReplay::end_collective(mpi::Token token, const mpi::Call& call) {
  if (const HeldPart part = parts_.find(token)) add_wait(call, Role::collective, part);
  return token;
}

void UnbufferedReplay::probe(const mpi::Call& call, const mpi::Envelope& envelope) {
  probes_[envelope].push_back(add_wait(call, Role::receive));
}

// For a part whose partners are about to be set.
UnbufferedReplay::HeldPart UnbufferedReplay::resolve(mpi::Token token) {
  HeldPart part = parts_.find(token);
  if (part && part->has_ended) part.unlist();
  return part;
}

void UnbufferedReplay::pair(const mpi::Envelope& envelope, const mpi::Half& send,
                            const mpi::Half& receive) {
  const HeldPart sent = parts_.find(send.token), posted = parts_.find(receive.post_token);
  if (!sent || !posted) return;
  // With one possible sender, a wildcard has no choice.
  const mpi::Groups& groups = wording_.communicators.groups_of(envelope.comm);
  const bool has_choice = groups.members.size() > 2;
  const bool is_threaded = send.is_threaded || receive.is_threaded;
  const bool could_differ =
      is_threaded || (receive.has_any_source && has_choice) || posted->is_cancelled;
  sent->is_optional = send.mode == mpi::SendMode::standard;
  sent->is_empty = send.bytes == 0;
  posted.unlist();
  resolve(send.token)
      ->meet(send.mode != mpi::SendMode::buffered ? &posted->begun : nullptr, is_threaded);
  if (const HeldPart received = resolve(receive.token)) received->meet(&sent->begun, could_differ);
  const auto probes = probes_.empty() ? probes_.end() : probes_.find(envelope);
  if (probes == probes_.end()) return;
  // Whether a probe had a wildcard is not known here.
  std::erase_if(probes->second, [&](const HeldPart& probe) {
    if (probe->begun.call.entry > receive.posted.entry) return false;
    probe->meet(&sent->begun, is_threaded || has_choice);
    return true;
  });
  if (probes->second.empty()) probes_.erase(probes);
}

void UnbufferedReplay::gather(const mpi::Operation& operation) {
  const auto meeting = std::make_shared<Meeting>();
  for (const mpi::Participant& member : operation.participants) {
    if (const HeldPart part = parts_.find(member.token)) {
      part->begun.is_root = member.details.is_root;
      part->begun.flow = mpi::semantics_of(member.posted.function).flow;
      meeting->arrivals.push_back(part->begun);
    }
    // Calls that do not belong together are a problem of their own.
    meeting->could_differ =
        meeting->could_differ || !mpi::agree(operation.participants[0], member, true);
  }
  for (const mpi::Participant& member : operation.participants) {
    if (const HeldPart part = resolve(member.token)) part->partners = meeting;
  }
}

void UnbufferedReplay::leave_unpaired(const mpi::Half& half, bool is_send) {
  if (const HeldPart part = resolve(half.token)) part->meet(nullptr);
  if (!is_send) drop(half.post_token);
}

void UnbufferedReplay::drop(mpi::Token token) {
  if (const HeldPart part = parts_.find(token)) part.unlist();
}

void UnbufferedReplay::cancel(mpi::Token token) {
  if (const HeldPart part = parts_.find(token)) part->is_cancelled = true;
}

void UnbufferedReplay::give(const mpi::Call& call, const mpi::Signal& signal) {
  if (signal.flow == mpi::Flow::neighbour) return;  // Its collective needs all members.
  const auto [found, is_new] = signals_.try_emplace(signal.id);
  if (is_new) found->second = parts_.make();
  const Arrival arrival = arrival_of(call);
  found->second->meet(&arrival);
  if (found->second->has_ended) signals_.erase(found);
}

// The first call that may wait for a signal is the one that does.
void UnbufferedReplay::need(const mpi::Call& call, const mpi::Signal& signal) {
  const bool is_start = call.function == mpi::Function::MPI_Win_start_;
  if (!is_start && signal.flow != mpi::Flow::complete) return;
  const auto [found, is_new] = signals_.try_emplace(signal.id);
  found->second = add_wait(call, is_start ? Role::post : Role::receive, found->second);
  found->second->begun.call = call;
  if (!is_new) signals_.erase(found);
}

const UnbufferedReplay::Arrival* UnbufferedReplay::first_missing(Meeting& meeting) const {
  for (; meeting.reached < meeting.arrivals.size(); ++meeting.reached) {
    const Arrival& arrival = meeting.arrivals[meeting.reached];
    if (lanes_[arrival.call.thread].passed < arrival.place) return &arrival;
  }
  return nullptr;
}

void UnbufferedReplay::pass(ThreadId thread) {
  lanes_[thread].waits.pop_front();
  ++lanes_[thread].passed;
  --backlog_;
}

// Depth first: a thread that waits has the awaited one go on. Meeting one twice closes a cycle.
void UnbufferedReplay::advance(ThreadId first, bool passes_unknown) {
  std::vector<Goal> path = {{first, lanes_[first].passed + lanes_[first].waits.size()}};
  const auto cut_path = [&](size_t length) {
    for (; path.size() > length; path.pop_back()) lanes_[path.back().thread].is_on_path = false;
  };
  lanes_[first].is_on_path = true;
  while (!path.empty()) {
    const Goal goal = path.back();
    Lane& lane = lanes_[goal.thread];
    if (lane.passed >= goal.place) {
      cut_path(path.size() - 1);
      continue;
    }
    Meeting* meeting = lane.waits.front().part->meeting();
    if (lane.stalled_in == round_ || (meeting == nullptr && !passes_unknown)) {
      for (const Goal& stalled : path) lanes_[stalled.thread].stalled_in = round_;
      return cut_path(0);
    }
    given_up_ += meeting == nullptr && !is_finishing_ ? 1 : 0;
    const Arrival* missing = meeting != nullptr ? first_missing(*meeting) : nullptr;
    if (missing == nullptr) {
      pass(goal.thread);
    } else if (const ThreadId next = missing->call.thread; !lanes_[next].is_on_path) {
      lanes_[next].is_on_path = true;
      path.push_back({next, missing->place});
    } else {
      const auto start = std::find_if(path.rbegin(), path.rend(),
                                      [&](const Goal& one) { return one.thread == next; })
                             .base() -
                         1;
      cut_path(start - path.begin() + break_cycle({start, path.end()}) + 1);
    }
  }
}

// Whether MPI may let it end before the arrival that it lacks.
bool UnbufferedReplay::is_optional(const Wait& wait) const {
  if (wait.role != Role::collective) return wait.role == Role::post || wait.part->is_optional;
  const Arrival &own = wait.part->begun, &missing = *first_missing(*wait.part->meeting());
  if (wait.call.exit < missing.call.entry) return true;
  const mpi::Flow flow = own.flow;
  return flow != mpi::Flow::barrier && flow != mpi::Flow::all_to_all &&
         !(flow == mpi::Flow::from_root && missing.is_root) &&
         !(flow == mpi::Flow::to_root && own.is_root);
}

// Lets one of its waits pass as the real MPI did, and returns which.
size_t UnbufferedReplay::break_cycle(std::span<const Goal> cycle) {
  std::optional<size_t> excused;
  bool was_seen = false, could_differ = false;
  for (size_t i = 0; i < cycle.size(); ++i) {
    const Wait& wait = lanes_[cycle[i].thread].waits.front();
    Meeting& meeting = *wait.part->meeting();
    const mpi::Semantics& semantics = mpi::semantics_of(wait.call.function);
    could_differ = could_differ || meeting.could_differ || semantics.waits_for_any ||
                   semantics.waiting == mpi::Waiting::polls;
    if (!is_optional(wait) || was_seen) continue;
    was_seen = wait.call.exit < first_missing(meeting)->call.entry;
    if (was_seen || !excused) excused = i;
  }
  if (excused && !could_differ) add_problem(cycle, *excused);
  pass(cycle[excused.value_or(0)].thread);
  return excused.value_or(0);
}

void UnbufferedReplay::add_problem(std::span<const Goal> cycle, size_t excused) {
  struct Link {
    mpi::Call waiting, begun, awaited;
  };
  std::vector<Link> links;
  Problems::Case found{.kind = ProblemKind::relies_on_buffering, .can_stop_job = false};
  std::vector<mpi::Call> awaited;
  std::set<Role> graces;
  bool has_data = false;
  for (size_t i = 0; i < cycle.size(); ++i) {
    const Wait& wait = lanes_[cycle[(excused + i) % cycle.size()].thread].waits.front();
    const Link link{wait.call, wait.part->begun.call, first_missing(*wait.part->meeting())->call};
    if (is_optional(wait)) graces.insert(wait.role);
    has_data = has_data || (wait.part->is_optional && !wait.part->is_empty);
    if (i < max_told_links) links.push_back(link);
    found.calls.insert(found.calls.end(), {link.begun, link.waiting});
    awaited.push_back(link.awaited);
  }
  found.calls.insert(found.calls.end(), awaited.begin(), awaited.end());
  // An empty message does not grow with the problem, and here its buffering is not all that helps.
  found.is_error = graces.size() == 1 || has_data || !graces.contains(Role::send);
  problems_.add(found, [&words = wording_, links, graces, length = cycle.size()] {
    std::vector<std::string_view> causes;
    for (const Role role : graces)
      causes.emplace_back(role == Role::send         ? "buffered a send"
                          : role == Role::collective ? "did not synchronise a collective"
                                                     : "did not wait for a post");
    std::vector<std::string> told;
    for (const auto& [waiting, begun, awaited] : links) {
      const bool is_own = begun.function == waiting.function && begun.site == waiting.site;
      told.push_back(fmt::format(
          "rank {} would wait in {}{} for {}", words.rank_of(waiting), words.at(waiting),
          is_own ? "" : fmt::format(", on its {},", words.at(begun)), words.by(awaited)));
    }
    return fmt::format(
        "The run goes on only because MPI {}, which it need not do. Without {} it deadlocks: {}.",
        fmt::join(causes, " or "), causes.size() == 1 ? "that" : "either",
        cycle_text(told, length));
  });
}

void UnbufferedReplay::play_round(bool passes_unknown) {
  ++round_;
  for (const ThreadId thread : wording_.trace.threads.ids()) {
    if (!lanes_[thread].waits.empty()) advance(thread, passes_unknown);
  }
}

void UnbufferedReplay::catch_up() {
  constexpr uint64_t least_round = 4096, largest_backlog = 500'000;
  if (backlog_ < next_round_at_) return;
  play_round(false);
  if (backlog_ > largest_backlog) play_round(true);
  next_round_at_ =
      std::min(2 * backlog_, backlog_ + largest_backlog / 4) + least_round + lanes_.size();
}

// What has no partner by now is another problem's matter.
void UnbufferedReplay::finish() {
  is_finishing_ = true;
  play_round(true);
}

}  // namespace weft
