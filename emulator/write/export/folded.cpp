// Folded stacks, as flame graph tools read them: "main;step;solve 5000", in microseconds.
#include <absl/strings/str_replace.h>

#include "emulator/files/output_file.hpp"
#include "emulator/text/text.hpp"
#include "emulator/timeline/pass.hpp"
#include "emulator/write/export/formats.hpp"

namespace weft {
namespace {

struct StackSums : Listener {
  void sample(At /*at*/, int64_t /*time*/, const Sample& sample) override {
    stacks[sample.stack] += sample.cpu_time;
  }
  void call_ends(At /*at*/, const Call& call) override {
    if (call.is_shown())
      calls[{call.point.site, call.point.function}] += call.exit - call.entry - call.inner_time;
  }

  absl::flat_hash_map<StackId, int64_t> stacks;
  absl::flat_hash_map<std::pair<SiteId, mpi::Function>, int64_t> calls;
};

std::string fold(const Site& site) {
  std::string text;
  for (const Site* frame = &site; frame != nullptr; frame = frame->caller.get())
    text.insert(0, absl::StrReplaceAll(printable(sampled_function(*frame)), {{";", ","}}) +
                       (frame != &site ? ";" : ""));
  return text;
}

}  // namespace

void export_folded(const mpi::Run& run, const fs::path& path, Anomalies& anomalies) {
  Outline outline(run.trace);
  StackSums sums;
  Pass{.order = Pass::Order::process}.run(run, outline, {&sums}, anomalies);
  std::map<std::string, int64_t> times;
  for (const auto& [stack, time] : sums.stacks) times[fold(outline.stacks[stack])] += time;
  for (const auto& [call, time] : sums.calls) {
    const std::string callers = call.first != no_site ? fold(outline.sites[call.first]) + ";" : "";
    times[callers + std::string(mpi::spec_of(call.second).name())] += time;
  }
  if (run.trace.sample_rate == 0)
    anomalies.add(Anomaly::export_differs,
                  "the trace has no samples, so the stacks show only the time in MPI");
  OutputFile file(path);
  for (const auto& [stack, time] : times) {
    if (time >= 1000) file.append(fmt::format("{} {}\n", stack, time / 1000));
  }
  file.commit();
}

}  // namespace weft
