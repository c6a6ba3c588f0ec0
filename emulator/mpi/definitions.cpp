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

// A thread's definitions, a few at a time.
struct Source {
  // Returns the time up to which it has them all.
  int64_t read(const Trace& trace, std::vector<Module>& modules) {
    constexpr size_t max_waiting = 8192;
    while (waiting.size() < max_waiting && reader != nullptr) {
      const std::span<Event> events = reader->read();
      for (const Event& event : events) {
        if (model_of(event.code) != format::definition_model) continue;
        const int64_t time = trace.loom_of(thread).clock(event.time);
        // The first tells when its process started.
        if (latest == INT64_MIN || is_about_communicators(event.code))
          waiting.push_back({time, thread, event.code, std::string(text_of(event.payload()))});
        latest = std::max(latest, time);
        if (event.code == event::Module::code) modules.push_back(Module::of(event.payload()));
      }
      if (events.empty()) reader.reset();
    }
    return reader != nullptr ? latest : never;
  }

  void take_until(int64_t time, std::vector<Definition>& taken) {
    const auto end =
        std::ranges::find_if(waiting, [&](const Definition& next) { return next.time > time; });
    std::move(waiting.begin(), end, std::back_inserter(taken));
    waiting.erase(waiting.begin(), end);
  }

  ThreadId thread;
  std::unique_ptr<StreamReader> reader;
  std::vector<Definition> waiting;
  int64_t latest = INT64_MIN;
};

std::map<std::string, std::string> builds_of(const Modules& modules, Workers& workers) {
  std::map<std::string, std::string> own, all;
  for (const std::vector<Module>& of_process : modules) {
    for (const Module& module : of_process)
      own.try_emplace(module.path.substr(module.path.rfind('/') + 1), module.build_id);
  }
  gather(workers, Workers::To::all, own,
         [&](uint32_t /*worker*/, auto& theirs) { all.merge(theirs); });
  return all;
}

}  // namespace

// In rounds of time, so that a communicator is soon done with.
Definitions read_definitions(const Trace& trace, Anomalies& anomalies, Workers& workers) {
  std::vector<std::vector<Module>> modules(trace.processes.size());
  Anomalies reported_by_the_main_pass;
  std::vector<Source> sources;
  for (const ThreadId thread : Share(trace, workers).threads) {
    sources.push_back(
        {thread, trace.open(thread, {.only_definitions = true}, reported_by_the_main_pass)});
    sources.back().read(trace, modules[trace.owner_of(thread)]);
  }
  CommunicatorIdentity identity(trace, anomalies);
  for (;; identity.settle()) {
    int64_t horizon = never;
    for (Source& source : sources)
      horizon = std::min(horizon, source.read(trace, modules[trace.owner_of(source.thread)]));
    horizon = workers.least(horizon);
    std::vector<Definition> own, all;
    for (Source& source : sources) source.take_until(horizon, own);
    gather(workers, Workers::To::all, own, [&](uint32_t /*worker*/, auto& theirs) {
      std::ranges::move(theirs, std::back_inserter(all));
    });
    std::ranges::stable_sort(all, {}, &Definition::time);
    for (const auto& [time, thread, code, payload] : all)
      identity.add(thread,
                   {time, code, static_cast<uint32_t>(payload.size()), bytes_of(payload).data()});
    if (horizon == never) break;
  }
  auto builds = builds_of(modules, workers);
  return {std::move(identity).resolve(), std::move(modules), std::move(builds)};
}

}  // namespace weft::mpi
