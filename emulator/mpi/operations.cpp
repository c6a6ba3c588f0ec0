#include "emulator/mpi/operations.hpp"

namespace weft::mpi {
namespace {

std::string describe_call(const Trace& trace, const Participant& participant) {
  const int32_t root = participant.details.root;
  return fmt::format("{} calls {}{}", trace.thread_name(participant.posted.thread),
                     spec_of(participant.posted.function).name(),
                     root >= 0 ? fmt::format(" with root {}", root) : "");
}

}  // namespace

bool agree(const Participant& a, const Participant& b, bool is_inter) {
  return (a.posted.function == b.posted.function ||
          base_name(a.posted.function) == base_name(b.posted.function)) &&
         // In an imported trace, only the root may know that it is.
         (is_inter || a.details.root == b.details.root || a.details.root == no_peer ||
          b.details.root == no_peer);
}

[[gnu::noinline]] void Operations::add(uint64_t start, const Participant& participant) {
  if (share_.is_all()) return take(start, participant);
  const Details& details = participant.details;
  const uint32_t worker = communicators_.groups_of(details.comm).traced_members == 1
                              ? share_.worker
                              : (details.comm + details.operation + start) % share_.worker_count;
  mail_.post(worker, {start, participant});
}

void Operations::settle(Workers& workers) {
  for (const auto& [start, participant] : mail_.deliver(workers)) take(start, participant);
  if (!gone_.empty()) give_up(false);
}

bool Operations::lacks_only_the_gone(const Operation& operation) const {
  const Groups& comm = communicators_.groups_of(operation.comm);
  if (operation.participants.size() + gone_.size() < comm.traced_members) return false;
  std::vector<ProcessId> absent = comm.members;
  for (const Participant& member : operation.participants) absent[member.details.slot] = no_process;
  return std::ranges::all_of(
      absent, [&](ProcessId process) { return process == no_process || gone_.contains(process); });
}

void Operations::take(uint64_t start, const Participant& participant) {
  const CommId id = participant.details.comm;
  const uint64_t number = participant.details.operation;
  const Groups& comm = communicators_.groups_of(id);
  const auto [found, is_new] =
      open_.try_emplace({id, number, start}, Operation{id, number, start, {}});
  if (is_new)
    found->second.dropped =
        communicators_.dropped.count_passed(id, number, start, comm.members.size());
  std::vector<Participant>& participants = found->second.participants;
  if (!participants.empty() && !agree(participants[0], participant, comm.is_inter())) {
    anomalies_.add_numbered(
        Anomaly::mismatched_collective, number,
        fmt::format("as collective {} on {}, {} and {}", number, communicators_.label(id),
                    describe_call(trace_, participants[0]), describe_call(trace_, participant)));
  }
  participants.push_back(participant);
  if (participants.size() + found->second.dropped < comm.traced_members) return;
  ++count_;
  listener_.operation(found->second);
  open_.erase(found);
}

void Operations::give_up(bool all) {
  std::erase_if(open_, [&](const auto& entry) {
    const Operation& operation = entry.second;
    if (!all && !lacks_only_the_gone(operation)) return false;
    anomalies_.add_numbered(
        Anomaly::unfinished_collective, operation.number,
        fmt::format("as collective {} on {}, {}, but only {} of {} members get that far",
                    operation.number, communicators_.label(operation.comm),
                    describe_call(trace_, operation.participants[0]), operation.participants.size(),
                    communicators_.groups_of(operation.comm).traced_members));
    listener_.operation(operation);
    return true;
  });
}

void Operations::finish(Workers& workers) {
  settle(workers);
  give_up(true);
}

}  // namespace weft::mpi
