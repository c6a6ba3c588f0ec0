#include "emulator/mpi/definitions.hpp"

#include "emulator/mpi/communicator_identity.hpp"
#include "emulator/workers/packing.hpp"
#include "tracer/format/layout.hpp"

namespace weft::mpi {
namespace {

struct Definition {
  int64_t time;
  ThreadId thread;
  Code code;
  std::string payload;

  void serialize(auto& archive) { archive(time, thread, code, payload); }
};

bool is_about_communicators(Code code) { return letters_of(code)[1] == 'C'; }

}  // namespace

Definitions read_definitions(const Trace& trace, Anomalies& anomalies, Workers& workers) {
  std::vector<std::vector<Module>> modules(trace.processes.size());
  std::vector<Definition> own, all;
  Anomalies reported_by_the_main_pass;
  for (const ThreadId thread : Share(trace, workers).threads) {
    const auto reader =
        trace.threads[thread].open({.only_definitions = true}, reported_by_the_main_pass);
    bool is_first = true;  // That one tells when its process started.
    for (auto events = reader->read(); !events.empty(); events = reader->read()) {
      for (const Event& event : events) {
        if (model_of(event.code) != format::definition_model) continue;
        if (std::exchange(is_first, false) || is_about_communicators(event.code))
          own.push_back({trace.loom_of(thread).clock(event.time), thread, event.code,
                         std::string(text_of(event.payload()))});
        if (event.code == event::Module::code)
          modules[trace.owner_of(thread)].push_back(Module::of(event.payload()));
      }
    }
  }
  gather(workers, Workers::To::all, own, [&](uint32_t /*worker*/, std::vector<Definition>& theirs) {
    std::ranges::move(theirs, std::back_inserter(all));
  });
  std::ranges::stable_sort(all, {}, &Definition::time);

  CommunicatorIdentity identity(trace, anomalies);
  for (const auto& [time, thread, code, payload] : all)
    identity.add(thread,
                 {time, code, static_cast<uint32_t>(payload.size()), bytes_of(payload).data()});
  return {std::move(identity).resolve(), std::move(modules)};
}

}  // namespace weft::mpi
