#include "emulator/mpi/communicator_identity.hpp"

#include <algorithm>

#include "emulator/files/limits.hpp"
#include "tracer/events/mpi_constants.hpp"

namespace weft::mpi {

bool defines_communicator(Code code) {
  return code == event::World::code || code == event::CommCopy::code ||
         code == event::CommPart::code || code == event::CommOfGroup::code ||
         code == event::CommBridge::code || code == event::CommParent::code;
}

CommunicatorIdentity::CommunicatorIdentity(const Trace& trace, Anomalies& anomalies)
    : trace_(trace), anomalies_(anomalies), members_(trace.processes.size()) {
  result_.seats.resize(trace.threads.size());
  possible_members_ = 2 * std::ssize(trace.processes);
  std::map<int32_t, std::map<int32_t, ProcessId>> jobs;
  for (const ProcessId process : trace.processes.ids()) {
    const Process& member = trace.processes[process];
    if (member.rank >= 0) jobs[member.job][member.rank] = process;
  }
  for (const auto& [job, processes] : jobs) {
    const int32_t size = trace.processes[processes.begin()->second].ranks;
    all_ranks_ += size;
    traced_ranks_ += std::ssize(processes);
    const CommId world = communicator({Origin::world, job, 0, 0, 0, 0}, {size, 0}, unknown_comm);
    result_.groups[result_.all[world].groups].is_world = true;
    result_.all[world].name = result_.names.add(
        job == 0 ? "MPI_COMM_WORLD" : fmt::format("MPI_COMM_WORLD of job {}", job));
    for (const auto& [rank, process] : processes) {
      process_ = process;
      join({Origin::world, job, 0, 0, 0, 0}, {rank, size, 0, false}, unknown_comm);
      const Seat self = join({Origin::self, process, 0, 0, 0, 0}, {0, 1, 0, false}, unknown_comm);
      result_.all[self.comm].name =
          result_.names.add("MPI_COMM_SELF of " + trace.process_name(process));
    }
  }
}

void CommunicatorIdentity::add(ThreadId thread, const Event& event) {
  const ProcessId process = trace_.owner_of(thread);
  // Every analysis counts on a member having a rank.
  if (trace_.processes[process].world_rank < 0) {
    if (defines_communicator(event.code))
      anomalies_.add(Anomaly::no_rank,
                     trace_.process_name(process) +
                         " has communicators but no rank, so its messages stay unmatched");
    return;
  }
  Member& member = members_[process];
  if (!member.first_time) member.first_time = event.time;
  possible_members_ += 2;
  const Bytes payload = event.payload();
  const auto keep = [&]<class Payload>(Payload /*kind*/) {
    member.steps.push_back({thread, load<Payload>(payload)});
  };
  switch (Catalog::get().find(event.code).rule) {
    case Rule::World:
      return keep(event::World{});
    case Rule::CommCopy:
      return keep(event::CommCopy{});
    case Rule::CommPart:
      return keep(event::CommPart{});
    case Rule::CommOfGroup:
      return keep(event::CommOfGroup{});
    case Rule::CommParent:
      if (!member.parent) member.parent = load<event::CommParent>(payload);
      return keep(event::CommParent{});
    case Rule::CommFree:
      return keep(event::CommFree{});
    case Rule::CommOrdinal:
      return keep(event::CommOrdinal{});
    case Rule::MessageCount:
      return keep(event::MessageCount{});
    case Rule::CollectiveCount:
      return keep(event::CollectiveCount{});
    case Rule::CarriedCollective:
      return keep(event::CarriedCollective{});
    case Rule::CommBridge:
      return add_bridge(thread, event.time, load<event::CommBridge>(payload));
    case Rule::Spawning:
      spawning_since_[thread] = event.time;
      return;
    case Rule::CommName:
      return member.steps.push_back(
          {thread, Named{load<uint64_t>(payload),
                         std::string(event::text_after<event::CommName>(payload))}});
    default:
      return;
  }
}

// A port serves one connection at a time, so its n-th accept goes with its n-th connect. That
// number takes the place of the tag.
void CommunicatorIdentity::add_bridge(ThreadId thread, int64_t time, event::CommBridge bridge) {
  const ProcessId process = trace_.owner_of(thread);
  const auto link = static_cast<Link>(bridge.link);
  if (link == Link::accept || link == Link::connect)
    bridge.tag = port_uses_[{int32_t{bridge.link}, uint64_t{bridge.via}}]++;
  Step& step = members_[process].steps.emplace_back(Step{thread, bridge});
  if (link == Link::spawn)
    spawns_.push_back({&std::get<event::CommBridge>(step.what), spawning_since_[thread], time});
}

// A job belongs to the spawn of its shape during which it started. That job takes the place of
// `via`.
void CommunicatorIdentity::link_spawns() {
  std::set<int32_t> jobs;
  for (const ProcessId process : trace_.processes.ids()) {
    const std::optional<event::CommParent>& child = members_[process].parent;
    const int32_t job = trace_.processes[process].job;
    if (!child || !jobs.insert(job).second) continue;
    std::vector<event::CommBridge*> fitting, meanwhile;
    for (const auto& [bridge, begin, end] : spawns_) {
      if (bridge->size != child->remote_size || bridge->remote_size != child->size) continue;
      fitting.push_back(bridge);
      const int64_t start = members_[process].first_time.value_or(0);
      if (begin <= start && start <= end) meanwhile.push_back(bridge);
    }
    if (fitting.size() > 1) fitting = meanwhile;
    if (fitting.size() == 1) {
      fitting[0]->via = job;
    } else {
      anomalies_.add(
          Anomaly::unknown_parent,
          fmt::format(
              "cannot tell which call spawned job {}, so its messages to its parent stay unmatched",
              job));
    }
  }
}

void CommunicatorIdentity::settle() {
  while (advance(false)) {
  }
  absl::erase_if(ids_, [&](const auto& entry) {
    const auto& [key, id] = entry;
    const Groups& groups = result_.groups_of(id);
    if (std::get<Origin>(key) == Origin::world || std::get<Origin>(key) == Origin::self ||
        groups.traced_members < std::min(std::ssize(groups.members), traced_ranks_))
      return false;
    share_groups(id);
    return true;
  });
}

void CommunicatorIdentity::share_groups(CommId id) {
  uint32_t& index = result_.all[id].groups;
  const Groups& groups = result_.groups[index];
  const auto [shared, is_new] =
      shared_groups_.try_emplace({groups.sizes[0], groups.members}, index);
  if (is_new) return;
  spare_groups_.push_back(index);
  index = shared->second;
}

Communicators CommunicatorIdentity::resolve() && {
  link_spawns();
  has_all_jobs_ = true;
  // When all wait, some leader is not in the trace, and one process goes on without it.
  while (advance(false) || advance(true)) {
  }
  add_up(result_.dropped.balances);
  return std::move(result_);
}

bool CommunicatorIdentity::advance(bool force_one) {
  bool moved = false;
  may_wait_ = !force_one;
  for (const ProcessId process : trace_.processes.ids()) {
    process_ = process;
    for (std::deque<Step>& steps = member().steps; !steps.empty(); steps.pop_front()) {
      const Step& step = steps.front();
      thread_ = step.thread;
      if (!std::visit([&](const auto& what) { return take(what); }, step.what)) break;
      moved = may_wait_ = true;
    }
  }
  return moved;
}

uint64_t& CommunicatorIdentity::count_of(const Key& key) {
  uint64_t& count = member().made[key];
  count = std::exchange(member().ordinal, std::nullopt).value_or(count);
  return count;
}

bool CommunicatorIdentity::is_in_second_group(const Membership& membership) const {
  return membership.slot >= result_.groups_of(membership.comm).sizes[0];
}

size_t CommunicatorIdentity::checksum_of(Key key) const {
  using enum Origin;
  const Origin origin = std::get<Origin>(key);
  const uint64_t first = std::get<1>(key);
  const auto of_comm = [&](uint64_t id) {
    return id == unknown_comm ? 0 : result_.checksums[static_cast<CommId>(id)];
  };
  if (origin == child || origin == peers || origin == alone) std::get<1>(key) = of_comm(first);
  if (origin == group) std::get<1>(key) = of_comm(first >> 32) + static_cast<uint32_t>(first);
  return absl::HashOf(key);
}

CommId CommunicatorIdentity::communicator(const Key& key, std::array<int32_t, 2> sizes,
                                          CommId parent) {
  const auto [found, is_new] = ids_.try_emplace(key, result_.all.ids().last);
  if (is_new) {
    if ((claimed_members_ += sizes[0] + sizes[1]) > limit::untraced_members + possible_members_)
      throw Refusal("{} claims communicators with more than {} members that it has nothing of",
                    trace_.folder.string(), limit::untraced_members);
    if (spare_groups_.empty()) {
      spare_groups_.push_back(result_.groups.size());
      result_.groups.emplace_back();
    }
    result_.groups[spare_groups_.back()] = {sizes, std::vector(sizes[0] + sizes[1], no_process)};
    result_.all.add({.groups = spare_groups_.back(), .parent = parent});
    result_.checksums.add(checksum_of(key));
    spare_groups_.pop_back();
  }
  return found->second;
}

Seat CommunicatorIdentity::join(const Key& key, Shape shape, CommId parent) {
  // A job that was launched apart, and connected to, can add ranks that the trace does not know.
  const int64_t largest = all_ranks_ + limit::untraced_ranks;
  if (shape.rank >= 0 && shape.rank < shape.size && shape.remote_size >= 0 &&
      int64_t{shape.size} + shape.remote_size <= largest) {
    std::array sizes = {shape.size, shape.remote_size};
    if (shape.is_second_group) std::swap(sizes[0], sizes[1]);
    const CommId id = communicator(key, sizes, parent);
    Groups& comm = result_.groups[result_.all[id].groups];
    const int32_t slot = shape.rank + (shape.is_second_group ? sizes[0] : 0);
    if (comm.sizes == sizes &&
        (comm.members[slot] == no_process || comm.members[slot] == process_)) {
      if (comm.members[slot] == no_process) ++comm.traced_members;
      comm.members[slot] = process_;
      return {id, slot};
    }
  }
  anomalies_.add(
      Anomaly::communicator_conflict,
      fmt::format(
          "{} disagrees with the others on a communicator; its messages there stay unmatched",
          trace_.process_name(process_)));
  return {};
}

bool CommunicatorIdentity::bind(uint64_t handle, Seat seat) {
  member().ordinal.reset();
  member().handles.bind(handle, result_.membership_of(seat));
  result_.seats[thread_].push_back(seat);
  return true;
}

bool CommunicatorIdentity::take(const event::World& world) {
  bind(world.world, join({Origin::world, trace_.processes[process_].job, 0, 0, 0, 0},
                         {world.rank, world.size, 0, false}, unknown_comm));
  return bind(world.self,
              join({Origin::self, process_, 0, 0, 0, 0}, {0, 1, 0, false}, unknown_comm));
}

bool CommunicatorIdentity::take(const event::CommCopy& copy) {
  const Membership parent = find(copy.parent);
  if (parent.comm == unknown_comm) return bind(copy.comm, {});
  const auto sizes = result_.groups_of(parent.comm).sizes;
  const bool second = is_in_second_group(parent);
  return bind(copy.comm, join({Origin::child, parent.comm, next_child(parent), 0, 0, 0},
                              {parent.slot - (second ? sizes[0] : 0), sizes[second ? 1 : 0],
                               sizes[second ? 0 : 1], second},
                              parent.comm));
}

bool CommunicatorIdentity::take(const event::CommPart& part) {
  const Membership parent = find(part.parent);
  if (parent.comm == unknown_comm) return bind(part.comm, {});
  const uint64_t number = next_child(parent);
  if (part.comm == 0) return bind(0, {});
  const bool second = part.remote_size > 0 && is_in_second_group(parent);
  return bind(part.comm, join({Origin::child, parent.comm, number,
                               second ? part.remote_leader : part.leader, 0, 0},
                              {part.rank, part.size, part.remote_size, second}, parent.comm));
}

bool CommunicatorIdentity::take(const event::CommOfGroup& made) {
  const CommId parent = find(made.parent).comm;
  if (made.parent != 0 && parent == unknown_comm) return bind(made.comm, {});
  const uint64_t own = made.members, remote = made.remote_members;
  const uint64_t scope =
      uint64_t{parent} << 32 | (made.parent == 0 ? trace_.processes[process_].job : 0);
  Key key{Origin::group,         scope, uint64_t{made.tag}, std::min(own, remote),
          std::max(own, remote), 0};
  std::get<5>(key) = next_number(key);
  return bind(
      made.comm,
      join(key, {made.rank, made.size, made.remote_size, made.remote_size > 0 && own > remote},
           parent));
}

bool CommunicatorIdentity::take(const event::CommBridge& bridge) {
  const auto link = static_cast<Link>(bridge.link);
  if (link == Link::spawn && !has_all_jobs_) return false;
  const Membership local = find(bridge.parent);
  if (local.comm == unknown_comm) return bind(bridge.comm, {});
  const std::pair half{local.comm, count_of({Origin::child, local.comm, 0, 0, 0, 0})};
  if (link == Link::not_leader && may_wait_ && !links_.contains(half)) return false;

  std::pair<Key, bool> meeting{{Origin::alone, half.first, half.second, 0, 0, 0}, false};
  if (const Membership peer = find(bridge.via); link == Link::peer && peer.comm != unknown_comm) {
    const int64_t own = peer.slot, other = int64_t{peer.first_peer} + bridge.remote_leader;
    meeting = {{Origin::peers, peer.comm, std::min(own, other), std::max(own, other),
                int32_t{bridge.tag}, 0},
               own > other};
    std::get<5>(meeting.first) = next_number(meeting.first);
  } else if (link == Link::accept || link == Link::connect) {
    meeting = {{Origin::port, uint64_t{bridge.via}, int32_t{bridge.tag}, 0, 0, 0},
               link == Link::connect};
  } else if (link == Link::spawn && bridge.via == 0) {
    anomalies_.add(Anomaly::missing_job,
                   fmt::format("the trace is incomplete: it has nothing of a job that {} spawned",
                               trace_.process_name(process_)));
  } else if (link == Link::spawn) {
    meeting = {{Origin::spawn, uint64_t{bridge.via}, 0, 0, 0, 0}, false};
  }
  const auto [key, second] = links_.try_emplace(half, meeting).first->second;
  next_child(local);
  return bind(bridge.comm,
              join(key, {bridge.rank, bridge.size, bridge.remote_size, second}, local.comm));
}

bool CommunicatorIdentity::take(const event::CommParent& parent) {
  return bind(parent.comm,
              join({Origin::spawn, trace_.processes[process_].job, 0, 0, 0, 0},
                   {parent.rank, parent.size, parent.remote_size, true}, unknown_comm));
}

bool CommunicatorIdentity::take(const event::CommFree& freed) {
  if (const auto left = member().handles.free(freed))
    member().made.erase({Origin::child, left->comm, 0, 0, 0, 0});
  return true;
}

bool CommunicatorIdentity::take(const Named& named) {
  const CommId id = find(named.comm).comm;
  if (id == unknown_comm) return true;
  uint32_t& name = result_.all[id].name;
  if (name == 0 || result_.names.own(name).starts_with("MPI_COMM_"))
    name = result_.names.add(named.name);
  return true;
}

bool CommunicatorIdentity::take(const event::CommOrdinal& ordinal) {
  member().ordinal = uint64_t{ordinal.number};
  return true;
}

bool CommunicatorIdentity::take(const event::MessageCount& count) {
  const Membership own = find(count.comm);
  if (own.comm == unknown_comm) return true;
  if (count.count < 0) result_.dropped.uncounted.emplace(own.comm, own.slot);
  if (count.count < 0 || count.peer < 0 || count.peer >= own.peers ||
      count.first_tag > count.last_tag)
    return true;
  const int32_t peer = own.first_peer + count.peer;
  const bool sends = count.sends != 0;
  result_.dropped.balances.push_back(
      {{own.comm, sends ? own.slot : peer, sends ? peer : own.slot, count.lane},
       count.first_tag,
       count.last_tag,
       sends ? count.count : -count.count});
  return true;
}

bool CommunicatorIdentity::take(const event::CollectiveCount& count) {
  const Membership own = find(count.comm);
  if (own.comm == unknown_comm) return true;
  result_.dropped.collectives[{own.comm, uint64_t{count.operation}, own.slot}] = count.count;
  uint64_t& most = result_.dropped.max_collectives[own.comm];
  if (count.operation == 0) most = std::max(most, uint64_t{count.count});
  return true;
}

bool CommunicatorIdentity::take(const event::CarriedCollective& carried) {
  const Membership own = find(carried.comm);
  result_.dropped.carried.insert(
      {own.comm, uint64_t{carried.operation}, uint64_t{carried.start}, own.slot});
  return true;
}

}  // namespace weft::mpi
