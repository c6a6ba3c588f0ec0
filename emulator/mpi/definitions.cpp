#include "emulator/mpi/definitions.hpp"

#include "emulator/mpi/communicator_identity.hpp"
#include "emulator/read/merge.hpp"

namespace weft::mpi {

Definitions read_definitions(const Trace& trace, Anomalies& anomalies) {
  std::vector<std::vector<Module>> modules(trace.processes.size());
  CommunicatorIdentity identity(trace, anomalies);
  Anomalies reported_by_the_main_pass;
  for (Merge merge(trace, reported_by_the_main_pass, {.only_definitions = true}); merge.next();) {
    const Event& event = merge.event();
    if (model_of(event.code) != format::definition_model) continue;
    identity.add(merge.thread(), event);
    if (event.code == event::Module::code) {
      modules[trace.threads[merge.thread()].process].push_back(Module::of(event.payload()));
    }
  }
  return {std::move(identity).resolve(), std::move(modules), trace.named_sites};
}

}  // namespace weft::mpi
