#include "emulator/write/dump/member_names.hpp"

namespace weft {

std::string short_name(const Process& process) {
  return process.job > 0 ? fmt::format("{}:{}", process.job, process.rank)
                         : std::to_string(process.rank);
}

std::string member_name(const mpi::Run& run, CommId id, int32_t slot) {
  if (slot == mpi::any_peer) return "any";
  const mpi::Communicators& communicators = run.definitions.communicators;
  if (const ProcessId process = communicators.process_in(id, slot); process != no_process)
    return short_name(run.trace.processes[process]);
  return id == 0 && slot >= 0 && slot < communicators.groups_of(id).sizes[0] ? std::to_string(slot)
                                                                             : "?";
}

}  // namespace weft
