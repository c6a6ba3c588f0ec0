#include "emulator/run/open_trace.hpp"

#include "emulator/read/clog2/importer.hpp"
#include "emulator/read/clog2/records.hpp"
#include "emulator/read/extrae/importer.hpp"
#include "emulator/read/otf2/importer.hpp"
#include "emulator/read/ovni/folder.hpp"
#include "emulator/read/weft/folder.hpp"
#include "emulator/read/weft/pack.hpp"
#include "emulator/text/text.hpp"
#include "emulator/trace/identity.hpp"

namespace weft {
namespace {

void report_unfinished(const Trace& trace, Anomalies& anomalies) {
  std::map<std::pair<int, std::string>, std::vector<int>> ranks_by_ending;
  for (const ProcessId i : trace.processes.ids()) {
    const Process& process = trace.processes[i];
    if (process.unfinished.empty()) continue;
    if (process.rank >= 0) {
      ranks_by_ending[{process.job, process.unfinished}].push_back(process.rank);
    } else {
      anomalies.add(Anomaly::unfinished, trace.process_name(i) + " " + process.unfinished);
    }
  }
  for (const auto& [ending, ranks] : ranks_by_ending) {
    const std::string job = ending.first > 0 ? fmt::format(" of job {}", ending.first) : "";
    anomalies.add(Anomaly::unfinished, fmt::format("the trace is incomplete: {}{} {}",
                                                   name_ranks(ranks), job, ending.second));
  }
}

bool is_paraver(const fs::path& path) {
  return path.extension() == ".prv" || path.string().ends_with(".prv.gz");
}

Trace import_trace(const fs::path& path, Anomalies& anomalies) {
  if (const auto anchor = find_otf2_anchor(path)) return read_otf2_trace(*anchor, anomalies);
  return is_paraver(path) ? read_extrae_trace(path, anomalies) : read_clog2_trace(path, anomalies);
}

Trace read_trace(const fs::path& path, Anomalies& anomalies, Workers& workers) {
  if (fs::is_directory(path)) {
    if (const std::vector<fs::path> runs = list_weft_runs(path); !runs.empty()) {
      Trace trace = read_weft_trace(runs.back(), anomalies, workers);
      trace.run_count = runs.size();
      return trace;
    }
    if (!find_otf2_anchor(path)) return read_ovni_trace(path, anomalies);
  } else if (Pack::is_one(path)) {
    return read_weft_trace(path, anomalies, workers);
  }
  Trace trace = import_trace(path, anomalies);
  complete_weft_trace(trace, anomalies);
  return trace;
}

void number_ranks(Trace& trace) {
  std::map<int32_t, int32_t> first_of_job = trace.job_sizes();
  for (auto& [job, first] : first_of_job)
    trace.rank_count += std::exchange(first, trace.rank_count);
  for (Process& process : trace.processes) {
    if (first_of_job.empty()) process.world_rank = Rank{trace.rank_count++};
    if (process.rank >= 0) process.world_rank = Rank{first_of_job[process.job] + process.rank};
  }
}

}  // namespace

// MPE's temporary files have no suffix.
bool is_clog2(const fs::path& path) {
  return fs::is_regular_file(path) && (path.extension() == ".clog2" || clog2::has_signature(path));
}

bool is_trace(const fs::path& path) {
  return fs::is_directory(path) || is_paraver(path) || is_clog2(path) || Pack::is_one(path) ||
         find_otf2_anchor(path);
}

std::vector<fs::path> runs_in(const fs::path& path) {
  std::error_code error;
  const auto runs = fs::is_directory(path, error) ? list_weft_runs(path) : std::vector<fs::path>();
  return runs.empty() ? std::vector{path} : runs;
}

Trace open_trace(const fs::path& path, Anomalies& anomalies, Workers& workers) {
  std::error_code error;
  if (!fs::exists(fs::status(path, error)) || !is_trace(path))
    throw Refusal(
        "{}: {}", path.string(),
        error ? error.message()
              : "not a trace; name a trace's folder, a packed trace, a .prv, a .clog2 or an .otf2");
  Trace trace = read_trace(path, anomalies, workers);
  number_ranks(trace);
  trace.id = make_run_id(trace);
  report_unfinished(trace, anomalies);
  return trace;
}

}  // namespace weft
