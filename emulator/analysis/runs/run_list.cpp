#include "emulator/analysis/runs/run_list.hpp"

#include "emulator/clocks/offsets.hpp"
#include "emulator/order/merge.hpp"
#include "emulator/run/open_trace.hpp"
#include "emulator/run/seek.hpp"
#include "emulator/timeline/bounds.hpp"

namespace weft {
namespace {

int64_t elapsed_time(const Trace& trace, Anomalies& anomalies) {
  Merge merge(trace, anomalies, {.without_facts = true});
  Bounds bounds(trace);
  int64_t time = 0;
  while (merge.next()) {
    time = merge.event().time;
    const EventSpec& spec = Catalog::get().find(merge.event().code);
    if (spec.model == ModelId::mpi)
      bounds.note_call(merge.thread(), time, {static_cast<mpi::Function>(spec.value)},
                       spec.rule == Rule::end);
    if (spec.rule == Rule::ThreadEnd && merge.event().size > 0)
      bounds.note_thread_end(merge.thread(), time);
  }
  bounds.finish(time, Share(trace), Workers::alone());
  return bounds.end() - bounds.begin();
}

std::string state_of_run(const Trace& trace, bool is_whole) {
  const auto has = [&](Ending ending) {
    return std::ranges::count(trace.processes, ending, &Process::ending) > 0;
  };
  if (is_whole) return "finished";
  if (trace.is_running()) return "running";
  if (has(Ending::aborted)) return "aborted";
  if (has(Ending::exited_early)) return "exited";
  return has(Ending::cut) ? "unfinished" : "incomplete";
}

// A running job removes files meanwhile.
int64_t size_on_disk(const fs::path& run) {
  const auto size_of = [](const fs::path& file) {
    std::error_code error;
    const uintmax_t size = fs::file_size(file, error);
    return error ? 0 : static_cast<int64_t>(size);
  };
  std::error_code error;
  int64_t bytes = size_of(run);
  for (fs::recursive_directory_iterator entry(run, error), end; !error && entry != end;
       entry.increment(error))
    bytes += size_of(*entry);
  return bytes;
}

void summarise(const fs::path& run, RunSummary& summary) {
  Anomalies told_by_the_state;
  Trace trace = open_trace(run, told_by_the_state);
  set_clocks(trace, {}, told_by_the_state);
  seek_end(trace, Workers::alone(), 0);
  static_cast<RunIdentity&>(summary) = identity_of(trace);
  summary.ranks = trace.rank_count;
  summary.elapsed_ns = elapsed_time(trace, told_by_the_state);
  summary.complete = is_complete(trace, told_by_the_state);
  summary.state = state_of_run(trace, summary.complete);
}

}  // namespace

RunList make_run_list(const fs::path& path, Anomalies& anomalies) {
  RunList list{.trace = path.string()};
  for (const fs::path& run : runs_in(path)) {
    RunSummary& summary = list.runs.emplace_back();
    summary.name = (run.has_filename() ? run : run.parent_path()).filename();
    try {
      summarise(run, summary);
    } catch (const Refusal& refusal) {
      if (run == path) throw;
      summary.state = "unreadable";
      anomalies.add(Anomaly::damaged_file, refusal.what());
    }
    summary.bytes = size_on_disk(run);
  }
  return list;
}

}  // namespace weft
