#include "emulator/analysis/inspect/rendezvous.hpp"

namespace weft {

ProcessId Rendezvous::remote_leader_of(const mpi::DescribedCall& call) const {
  const auto& leaders = call.arguments.leaders;
  if (!leaders || leaders->leader != call.details.slot || leaders->remote_leader < 0 ||
      leaders->remote_leader >= leaders->via.peers)
    return no_process;
  return communicators_.process_in(leaders->via.comm,
                                   leaders->via.first_peer + leaders->remote_leader);
}

std::optional<Rendezvous::Key> Rendezvous::key_of(const mpi::DescribedCall& call) const {
  const mpi::Waiting waiting = mpi::semantics_of(call.call.function).waiting;
  const mpi::Arguments& given = call.arguments;
  if (waiting == mpi::Waiting::leaders) {
    const ProcessId own = trace_.owner_of(call.call.thread), other = remote_leader_of(call);
    if (other == no_process || !given.leaders) return std::nullopt;
    return Key{waiting,
               given.leaders->via.comm,
               {std::min(own, other), std::max(own, other), given.leaders->tag},
               {}};
  }
  if (!given.members.empty() && (!given.object || given.member.comm != unknown_comm)) {
    Key key{mpi::Waiting::members,
            given.member.comm,
            {0, trace_.process_of(call.call.thread).job, 0},
            {}};
    for (const event::Members& run : given.members)
      std::get<3>(key).push_back({run.first, run.count, run.stride});
    return key;
  }
  if ((waiting != mpi::Waiting::freeing && waiting != mpi::Waiting::members) ||
      given.member.comm == unknown_comm)
    return std::nullopt;
  return Key{waiting, given.member.comm, {static_cast<int64_t>(call.details.operation), 0, 0}, {}};
}

std::vector<ProcessId> Rendezvous::members_of(const mpi::DescribedCall& call) const {
  const mpi::Arguments& given = call.arguments;
  if (given.leaders) return {trace_.owner_of(call.call.thread), remote_leader_of(call)};
  if (given.members.empty()) return communicators_.groups_of(given.member.comm).members;
  std::vector<ProcessId> all, members;
  if (given.object) all = communicators_.groups_of(given.member.comm).members;
  for (const ProcessId process : given.object ? Range<ProcessId>{} : trace_.processes.ids()) {
    const Process& known = trace_.processes[process];
    if (known.job != trace_.process_of(call.call.thread).job || known.rank < 0) continue;
    all.resize(std::max<size_t>(all.size(), known.rank + 1), no_process);
    all[known.rank] = process;
  }
  for (const event::Members& run : given.members) {
    for (int64_t i = 0; i < run.count && members.size() < all.size(); ++i) {
      const int64_t rank = run.first + i * run.stride;
      members.push_back(rank >= 0 && rank < std::ssize(all) ? all[rank] : no_process);
    }
  }
  return members;
}

void Rendezvous::take(const mpi::DescribedCall& call) {
  const std::optional<Key> key = call.arguments.error_class ? std::nullopt : key_of(call);
  // What some members have not been read for would leave their counts short.
  if (!key || call.call.exit < trace_.read_from) return;
  const auto [found, is_new] = meetings_.try_emplace(*key);
  Meeting& meeting = found->second;
  if (is_new) {
    meeting.members = members_of(call);
    std::erase(meeting.members, no_process);
    for (const ProcessId member : meeting.members) meeting.arrivals[member] = 0;
  }
  // A process may name a group that it is not in.
  const auto own = meeting.arrivals.find(trace_.owner_of(call.call.thread));
  if (own == meeting.arrivals.end()) return;
  const uint64_t count = ++own->second;
  if (++meeting.all_arrivals == count * meeting.arrivals.size() &&
      std::ranges::all_of(meeting.arrivals,
                          [&](const auto& entry) { return entry.second == count; }))
    meetings_.erase(found);
}

Rendezvous::Group Rendezvous::absent_from(const mpi::DescribedCall& call) const {
  const std::optional<Key> key = key_of(call);
  const auto found = key ? meetings_.find(*key) : meetings_.end();
  if (found == meetings_.end()) return nullptr;
  const Meeting& meeting = found->second;
  const auto own = meeting.arrivals.find(trace_.owner_of(call.call.thread));
  if (own == meeting.arrivals.end()) return nullptr;
  const auto [known, is_new] = meeting.absent.try_emplace(own->second);
  if (!is_new) return known->second;
  std::vector<ProcessId> absent;
  std::ranges::copy_if(meeting.members, std::back_inserter(absent),
                       [&](ProcessId member) { return meeting.arrivals.at(member) < own->second; });
  if (!absent.empty())
    known->second = std::make_shared<const std::vector<ProcessId>>(std::move(absent));
  return known->second;
}

}  // namespace weft
