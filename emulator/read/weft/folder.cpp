#include "emulator/read/weft/folder.hpp"

#include <algorithm>
#include <sstream>
#include <utility>

#include "emulator/files/limits.hpp"
#include "emulator/read/weft/chunks.hpp"
#include "emulator/read/weft/liveness.hpp"
#include "emulator/read/weft/process_facts.hpp"
#include "emulator/read/weft/runtime_metadata.hpp"
#include "emulator/read/weft/shared_index.hpp"
#include "emulator/read/weft/strangers.hpp"
#include "emulator/read/weft/stream.hpp"
#include "emulator/text/text.hpp"

namespace weft {
namespace {

namespace key = format::attribute;

// The streams, with the checkpoints and segments that go with them.
std::vector<fs::path> recorded_files(const fs::path& folder) {
  std::vector<fs::path> paths;
  for (const auto& entry : fs::directory_iterator(folder)) {
    // Archivers on macOS add a hidden "._" twin to every file.
    const bool hidden = entry.path().filename().string().starts_with('.');
    const fs::path suffix = entry.path().extension();
    if (!hidden && (suffix == format::stream_suffix || suffix == format::checkpoints_suffix ||
                    suffix == format::segment_suffix))
      paths.push_back(entry.path());
  }
  std::ranges::sort(paths);
  return paths;
}

// What is wrong with a copy does not count, so the others are indexed again without it.
Streams index_run(const fs::path& run, const Pack* pack, Anomalies& anomalies, Workers& workers) {
  std::vector<fs::path> paths;
  if (workers.is_first()) paths = pack != nullptr ? pack->paths() : recorded_files(run);
  Anomalies found(anomalies.is_strict());
  Streams streams = index_streams(paths, pack, found, workers);
  const std::map<fs::path, fs::path> copies = find_copies(streams);
  for (const auto& [copy, original] : copies)
    anomalies.add(Anomaly::duplicate_stream, fmt::format("{} is a copy of {}, and is left out",
                                                         copy.string(), original.string()));
  if (!copies.empty()) {
    std::erase_if(paths, [&](const fs::path& path) { return copies.contains(path); });
    found.clear();
    streams = index_streams(paths, pack, found, workers);
  }
  anomalies.add_all(found);
  refuse_two_launches(streams);
  return streams;
}

// Gives each process that has no application id one of its own, rank + 1 in the first job, and
// names the ranks that left no stream.
void number_processes(Trace& trace, Anomalies& anomalies) {
  std::map<int32_t, std::map<int32_t, Process*>> jobs;
  std::map<int32_t, int32_t> sizes = trace.job_sizes();
  for (Process& process : trace.processes) {
    if (process.rank < 0) continue;
    if (!jobs[process.job].emplace(process.rank, &process).second) {
      throw Refusal("{} holds two processes of rank {}, so its streams are of two launches",
                    trace.folder.string(), process.rank);
    }
  }
  int32_t taken = 0;
  for (auto& [job, ranks] : jobs) {
    std::vector<int> missing;
    for (int32_t rank = 0; rank < sizes[job]; ++rank) {
      const auto found = ranks.find(rank);
      if (found == ranks.end()) {
        missing.push_back(rank);
      } else {
        if (found->second->app == 0) found->second->app = taken + rank + 1;
        found->second->ranks = sizes[job];
      }
    }
    taken += sizes[job];
    if (missing.empty()) continue;
    if (!trace.importer.empty()) {
      anomalies.add(
          Anomaly::missing_rank,
          fmt::format("the trace is incomplete: it has nothing of {}", name_ranks(missing)));
      continue;
    }
    anomalies.add(Anomaly::missing_rank,
                  fmt::format("the trace is incomplete: it has nothing of {}{}. Was libtrace.so "
                              "preloaded there, and is {} on a shared file system?",
                              name_ranks(missing), job > 0 ? fmt::format(" of job {}", job) : "",
                              trace.folder.string()));
  }
  for (Process& process : trace.processes) {
    if (process.app == 0) process.app = ++taken;
  }
}

// Gives each stream its thread, process and loom.
class TraceBuilder {
 public:
  explicit TraceBuilder(Trace& trace) : trace_(trace) {}

  void add(StreamIndex& stream) {
    const uint32_t loom = add_to_loom(stream);
    const auto [process, is_new] =
        process_of_id_.try_emplace(stream.attribute(key::process_id), trace_.processes.ids().last);
    if (is_new) {
      trace_.processes.add({.loom = loom});
      facts.emplace_back();
    }
    facts[process->second].add(stream);
    uint64_t bytes = stream.intact_size + stream.unflushed_size;
    for (const Piece& piece : stream.pieces) bytes += sizeof piece.header + piece.header.body_size;
    trace_.threads.add(
        {process->second, number<int32_t>(stream.attribute(key::tid)), stream.path, bytes});
    add_settings(stream);
  }

  // After all have been added, since a loom's clock takes the anchors of all its streams.
  void add_readers(const Streams& streams) {
    trace_.start_date =
        trace_.looms[0].clock(static_cast<int64_t>(anchors_[0][0].nanoseconds)) / 1'000'000'000;
    std::vector<std::shared_ptr<const TickScale>> scales;
    scales.reserve(anchors_.size());
    for (auto& of_loom : anchors_)
      scales.push_back(std::make_shared<TickScale>(std::move(of_loom)));
    std::vector<std::shared_ptr<StartingPoints>> starts;
    for (const ProcessId i : trace_.processes.ids()) {
      Process& process = trace_.processes[i];
      const StreamIndex& first = facts[i].first_stream();
      const auto& own = starts.emplace_back(
          std::make_shared<StartingPoints>(first.checkpoints, scales[process.loom]));
      if (first.checkpoints != nullptr)
        process.checkpoint_before = std::bind_front(&StartingPoints::before, own);
      process.start = process.kept_from = number(first.attribute(key::kept_from), own->kept_from());
    }
    for (const ThreadId i : trace_.threads.ids()) {
      Thread& thread = trace_.threads[i];
      thread.open = std::bind_front(open_weft_stream, streams[i], starts[thread.process]);
      thread.copy = std::bind_front(copy_stream, streams[i], trace_.process_of(i).kept_from);
    }
  }

  std::vector<ProcessFacts> facts;  // By process.

 private:
  uint32_t add_to_loom(StreamIndex& stream) {
    const std::string host = stream.attribute(key::host), clock = stream.attribute(key::clock_id);
    const auto [found, is_new] = loom_of_clock_.try_emplace({host, clock}, trace_.looms.size());
    const uint32_t loom = found->second;
    if (is_new) {
      // Containers on different machines can share a host name.
      const int namesakes = clocks_of_host_[host]++;
      trace_.looms.push_back({namesakes == 0 ? host : fmt::format("{}.{}", host, namesakes),
                              {},
                              {number<int64_t>(stream.attribute(key::wall_offset))},
                              loom,
                              clock});
      anchors_.emplace_back();
    }
    auto& cpus = trace_.looms[loom].cpus;
    const int32_t cpu_count =
        std::min(number<int32_t>(stream.attribute(key::cpus)), limit::cpus_of_a_host);
    for (auto cpu = static_cast<int32_t>(cpus.size()); cpu < cpu_count; ++cpu) cpus[cpu] = cpu;
    std::ranges::copy(std::exchange(stream.anchors, {}), std::back_inserter(anchors_[loom]));
    return loom;
  }

  void add_settings(const StreamIndex& stream) {
    for (const auto& attribute : stream.attributes) {
      if (attribute.key == key::value_name) trace_.values.insert(attribute.value);
    }
    trace_.stack_depth =
        std::max(trace_.stack_depth, number<int32_t>(stream.attribute(key::stack_depth)));
    trace_.sample_rate =
        std::max(trace_.sample_rate, number<int32_t>(stream.attribute(key::sample_rate)));
    if (trace_.unsampled.empty()) trace_.unsampled = stream.attribute(key::unsampled);
    trace_.counts_calls = trace_.counts_calls || stream.attribute(key::counts_calls) == "1";
    std::istringstream counters(trace_.counters.empty() ? stream.attribute(key::counters) : "");
    for (std::string name; std::getline(counters, name, ',');) trace_.counters.push_back(name);
  }

  Trace& trace_;
  std::map<std::pair<std::string, std::string>, uint32_t> loom_of_clock_;
  std::map<std::string, int> clocks_of_host_;
  std::map<std::string, ProcessId> process_of_id_;
  std::vector<std::vector<format::Anchor>> anchors_;  // By loom.
};

}  // namespace

std::vector<fs::path> list_weft_runs(const fs::path& folder) {
  if (!recorded_files(folder).empty()) return {folder};
  std::vector<fs::path> runs;
  const auto number_of = [](const fs::path& run) {
    return format::run_number(run.filename().string());
  };
  for (const auto& entry : fs::directory_iterator(folder)) {
    if (number_of(entry.path()) && entry.is_directory()) runs.push_back(entry.path());
  }
  std::ranges::sort(runs, {}, [&](const fs::path& run) { return std::pair(number_of(run), run); });
  return runs;
}

std::string key_of_run(const fs::path& run) {
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(run, error)) {
    if (entry.path().extension() != format::stream_suffix) continue;
    if (std::string key = first_attribute_of(entry.path(), key::run_key); !key.empty()) return key;
  }
  return "";
}

void complete_weft_trace(Trace& trace, Anomalies& anomalies) {
  trace.models.insert({ModelId::mpi, ModelId::user, ModelId::definitions, ModelId::facts,
                       ModelId::hidden, ModelId::paths, ModelId::files, ModelId::scheduling,
                       ModelId::checkpoint});
  trace.arrange();
  number_processes(trace, anomalies);
}

Trace read_weft_trace(const fs::path& run, Anomalies& anomalies, Workers& workers) {
  const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
  Trace trace{.format = Format::weft, .folder = run, .read_at = now.count()};
  std::optional<Pack> pack;
  if (!fs::is_directory(run)) pack = Pack::open(run, trace, anomalies);
  const Streams streams = index_run(run, pack ? &*pack : nullptr, anomalies, workers);
  if (streams.empty()) throw Refusal("{} holds no stream that can be read", run.string());

  TraceBuilder builder(trace);
  for (const auto& stream : streams) builder.add(*stream);
  builder.add_readers(streams);
  for (const ProcessId process : trace.processes.ids())
    builder.facts[process].fill(trace, process, pack.has_value(), anomalies);
  report_gaps(trace, builder.facts, anomalies);
  apply_runtime_metadata(trace, streams, anomalies);
  for (const auto& stream : streams) stream->attributes = decltype(stream->attributes)();
  complete_weft_trace(trace, anomalies);
  hand_over_buffers(trace, streams, workers);
  return trace;
}

}  // namespace weft
