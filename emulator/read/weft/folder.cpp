#include "emulator/read/weft/folder.hpp"

#include <algorithm>
#include <charconv>
#include <sstream>
#include <utility>

#include "emulator/files/limits.hpp"
#include "emulator/read/weft/chunks.hpp"
#include "emulator/read/weft/liveness.hpp"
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

template <class Number>
Number number(const std::string& text, Number otherwise = 0) {
  std::from_chars(text.data(), text.data() + text.size(), otherwise);
  return otherwise;
}

// What the streams of one process say, the latest word on each key winning.
struct ProcessFacts {
  std::map<std::string, StreamIndex::Attribute, std::less<>> attributes;
  bool all_closed = true;
  int stop_errno = 0, streams_made = 0;
  std::vector<const StreamIndex*> streams;
  std::set<std::string> gaps;

  void add(const StreamIndex& stream) {
    for (const auto& attribute : stream.attributes) {
      if (attribute.key == key::streams)
        streams_made = std::max(streams_made, number<int>(attribute.value));
      if (attribute.key == key::stop_errno) stop_errno = number<int>(attribute.value);
      if (attribute.key == key::gap) gaps.insert(attribute.value);
      auto& known = attributes[attribute.key];
      if (known.written_at <= attribute.written_at) known = attribute;
    }
    streams.push_back(&stream);
    all_closed = all_closed && stream.is_closed;
    stop_errno = std::max(stop_errno, stream.stop_errno);
  }

  std::string operator[](std::string_view name) const {
    const auto found = attributes.find(name);
    return found == attributes.end() ? "" : found->second.value;
  }

  std::pair<Ending, std::string> ending() const {
    const std::string mpi = (*this)[key::mpi_state];
    const bool has_finalized = mpi == format::mpi_state::finalized;
    if (stop_errno != 0)
      return {Ending::unrecorded,
              fmt::format("stopped recording early: {}", std::strerror(stop_errno))};
    if (mpi == format::mpi_state::aborted)
      return {Ending::aborted, "did not finish: called MPI_Abort"};
    if (all_closed && (mpi.empty() || has_finalized)) return {Ending::in_order, ""};
    if (all_closed) return {Ending::exited_early, "did not finish: exited without MPI_Finalize"};
    return {Ending::cut, has_finalized
                             ? "did not finish: passed MPI_Finalize, but did not exit in order"
                             : "did not finish: killed, crashed or still running"};
  }

  void fill(Process& process, bool is_packed) const {
    const ProcessFacts& facts = *this;
    process.pid = number<int32_t>(facts[key::pid]);
    process.job = std::max(number<int32_t>(facts[key::job]), 0);
    process.rank = number(facts[key::rank], number(facts[key::launch_rank], -1));
    process.ranks = number(facts[key::ranks], number(facts[key::launch_ranks], 0));
    // Under a launcher that its MPI does not speak to, each process is a singleton: a job of one.
    if (process.job == 0 && process.ranks == 1)
      process.job = std::max(number(facts[key::launch_rank], 0), 0);
    process.key = facts[key::process_id];
    process.program = facts[key::program];
    process.command = facts[key::command];
    process.mpi_library = facts[key::mpi_library];
    process.allowed_cpus = number<int32_t>(facts[key::allowed_cpus]);
    std::tie(process.ending, process.unfinished) = ending();
    process.has_local_pid = has_local_pid(facts[key::clock_id], facts[key::pid_space]);
    const auto local_pid = process.has_local_pid ? std::optional(process.pid) : std::nullopt;
    if (process.ending == Ending::cut)
      process.was_running = is_packed ? std::nullopt : was_running(local_pid, streams);
    if (process.was_running == true) process.unfinished = "had not finished yet";
    process.has_one_mpi_thread = facts[key::mpi_threads] == "one";
    const auto thousandths = [&](std::string_view name) {
      return static_cast<double>(std::max<int64_t>(number<int64_t>(facts[name]), 0)) / 1000;
    };
    process.costs = {thousandths(key::event_cost), thousandths(key::counters_cost),
                     thousandths(key::sample_cost), 1000 * thousandths(key::unwinding_cost)};
    process.cpu_quota = thousandths(key::cpu_quota);
  }
};

// Each sentence once, however many processes have recorded it.
void report_gaps(const Trace& trace, const std::vector<ProcessFacts>& facts, Anomalies& anomalies) {
  std::map<std::string, std::vector<ProcessId>> processes;
  for (const ProcessId process : trace.processes.ids()) {
    for (const std::string& gap : facts[process].gaps) processes[gap].push_back(process);
  }
  for (const auto& [gap, affected] : processes) {
    const std::string others =
        affected.size() > 1 ? fmt::format(" and {} more", affected.size() - 1) : "";
    anomalies.add(Anomaly::missing_events,
                  fmt::format("the trace is incomplete: in {}{}, {}",
                              trace.process_name(affected[0]), others, gap));
  }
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
  std::map<std::pair<std::string, std::string>, uint32_t> loom_of_clock;
  std::map<std::string, int> clocks_of_host;
  std::map<std::string, ProcessId> process_of_id;
  std::vector<std::vector<format::Anchor>> anchors;
  std::vector<ProcessFacts> facts;
  std::optional<Pack> pack;
  if (!fs::is_directory(run)) pack = Pack::open(run, trace, anomalies);
  const Streams streams = index_run(run, pack ? &*pack : nullptr, anomalies, workers);

  for (const auto& stream : streams) {
    const std::string host = stream->attribute(key::host);
    const auto [loom, is_new_loom] =
        loom_of_clock.try_emplace({host, stream->attribute(key::clock_id)}, trace.looms.size());
    if (is_new_loom) {
      // Containers on different machines can share a host name.
      const int namesakes = clocks_of_host[host]++;
      trace.looms.push_back({namesakes == 0 ? host : fmt::format("{}.{}", host, namesakes),
                             {},
                             {number<int64_t>(stream->attribute(key::wall_offset))},
                             loom->second,
                             loom->first.second});
      anchors.emplace_back();
    }
    const auto [process, is_new_process] =
        process_of_id.try_emplace(stream->attribute(key::process_id), trace.processes.ids().last);
    if (is_new_process) {
      trace.processes.add({.loom = loom->second});
      facts.emplace_back();
    }
    facts[process->second].add(*stream);
    auto& cpus = trace.looms[loom->second].cpus;
    const int32_t cpu_count =
        std::min(number<int32_t>(stream->attribute(key::cpus)), limit::cpus_of_a_host);
    for (auto cpu = static_cast<int32_t>(cpus.size()); cpu < cpu_count; ++cpu) cpus[cpu] = cpu;
    std::ranges::copy(std::exchange(stream->anchors, {}),
                      std::back_inserter(anchors[loom->second]));
    const ThreadId thread = trace.threads.ids().last;
    trace.threads.add({process->second, number<int32_t>(stream->attribute(key::tid)), stream->path,
                       stream->intact_size + stream->unflushed_size});
    for (const Piece& piece : stream->pieces)
      trace.threads[thread].stored_bytes += sizeof piece.header + piece.header.body_size;
    for (const auto& attribute : stream->attributes) {
      if (attribute.key == key::value_name) trace.values.insert(attribute.value);
    }
    trace.stack_depth =
        std::max(trace.stack_depth, number<int32_t>(stream->attribute(key::stack_depth)));
    trace.sample_rate =
        std::max(trace.sample_rate, number<int32_t>(stream->attribute(key::sample_rate)));
    if (trace.unsampled.empty()) trace.unsampled = stream->attribute(key::unsampled);
    trace.counts_calls = trace.counts_calls || stream->attribute(key::counts_calls) == "1";
    std::istringstream counters(trace.counters.empty() ? stream->attribute(key::counters) : "");
    for (std::string name; std::getline(counters, name, ',');) trace.counters.push_back(name);
  }
  if (streams.empty()) throw Refusal("{} holds no stream that can be read", run.string());

  trace.start_date =
      (trace.looms[0].clock(static_cast<int64_t>(anchors[0][0].nanoseconds))) / 1'000'000'000;
  std::vector<std::shared_ptr<const TickScale>> scales;
  scales.reserve(anchors.size());
  for (auto& of_loom : anchors) scales.push_back(std::make_shared<TickScale>(std::move(of_loom)));
  std::vector<std::shared_ptr<StartingPoints>> starts;
  for (const ProcessId i : trace.processes.ids()) {
    Process& process = trace.processes[i];
    const StreamIndex& first = *facts[i].streams[0];
    const auto& own = starts.emplace_back(
        std::make_shared<StartingPoints>(first.checkpoints, scales[process.loom]));
    if (first.checkpoints != nullptr)
      process.checkpoint_before = std::bind_front(&StartingPoints::before, own);
    process.start = process.kept_from = number(first.attribute(key::kept_from), own->kept_from());
  }
  for (const ThreadId i : trace.threads.ids()) {
    trace.threads[i].open =
        std::bind_front(open_weft_stream, streams[i], starts[trace.owner_of(i)]);
    trace.threads[i].copy = std::bind_front(copy_stream, streams[i], trace.process_of(i).kept_from);
  }
  for (const ProcessId i : trace.processes.ids()) {
    facts[i].fill(trace.processes[i], pack.has_value());
    trace.has_unseen_openmp = trace.has_unseen_openmp || facts[i][key::unseen_openmp] == "1";
    if (trace.gpu_library.empty()) trace.gpu_library = facts[i][key::gpu_library];
    if (const std::string missed = facts[i][key::missed]; !missed.empty())
      facts[i].gaps.insert(
          fmt::format("{} calls or marks of signal handlers went unrecorded, since they had "
                      "interrupted the tracer",
                      number<int64_t>(missed)));
    if (std::ssize(facts[i].streams) >= facts[i].streams_made || facts[i].stop_errno != 0 ||
        trace.processes[i].kept_from != from_the_start)
      continue;
    anomalies.add(
        Anomaly::missing_stream,
        fmt::format("the trace is incomplete: {} wrote {} streams, and there are {} like {}",
                    trace.process_name(i), facts[i].streams_made, facts[i].streams.size(),
                    facts[i].streams[0]->path.string()));
  }
  report_gaps(trace, facts, anomalies);
  apply_runtime_metadata(trace, streams, anomalies);
  for (const auto& stream : streams) stream->attributes = decltype(stream->attributes)();
  complete_weft_trace(trace, anomalies);
  hand_over_buffers(trace, streams, workers);
  return trace;
}

}  // namespace weft
