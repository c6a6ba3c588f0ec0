#include "emulator/read/otf2/importer.hpp"

std::optional<weft::fs::path> weft::find_otf2_anchor(const fs::path& path) {
  std::error_code error;
  if (!fs::is_directory(path, error))
    return path.extension() == ".otf2" ? std::optional(path) : std::nullopt;
  std::vector<fs::path> anchors;
  for (const fs::directory_entry& entry : fs::directory_iterator(path, error)) {
    if (entry.path().extension() == ".otf2" && entry.is_regular_file(error))
      anchors.push_back(entry.path());
  }
  return anchors.size() == 1 ? std::optional(anchors[0]) : std::nullopt;
}

#ifdef WEFT_HAS_OTF2
#include <algorithm>

#include "emulator/read/otf2/archive.hpp"
#include "emulator/read/otf2/thread_events.hpp"
#include "emulator/trace/counted_work.hpp"

namespace weft::otf2 {
namespace {

class Importer {
 public:
  Importer(const fs::path& anchor, Anomalies& anomalies)
      : archive_(anchor),
        definitions_(archive_.definitions()),
        anomalies_(anomalies),
        trace_{.format = Format::weft, .folder = anchor, .importer = "OTF2"} {}

  Trace read() && {
    trace_.start_date = definitions_.start_date;
    choose_counters();
    std::map<uint32_t, std::vector<Location>> processes;
    for (const Location& location : definitions_.locations) {
      if (location.is_thread) processes[location.process].push_back(location);
      if (!location.is_thread)
        ++import_.left_out["locations that are not threads, such as a GPU's"];
    }
    for (int32_t rank = 0; const uint64_t location : definitions_.ranks) ranks_[location] = rank++;
    for (const auto& [id, locations] : processes) add_process(id, locations);
    if (trace_.threads.empty()) throw Refusal("{} holds no events", trace_.folder.string());
    trace_.named_sites = std::move(import_.names.sites);
    if (import_.sampled_time > 0)
      trace_.sample_rate = static_cast<int32_t>(std::clamp<int64_t>(
          1'000'000'000 / (import_.sampled_time / import_.samples), 1, 1 << 20));
    tell_what_is_missing();
    return std::move(trace_);
  }

 private:
  struct Extent {
    int64_t first = INT64_MAX, last = INT64_MIN;
  };

  // As many as an answer holds, with instructions and cycles first.
  void choose_counters() {
    for (const bool is_work : {true, false}) {
      for (const auto& [id, metric] : definitions_.metrics) {
        if (metric.kind != Metric::Kind::counter || trace_.counters.size() == max_counters ||
            CountedWork().take(metric.name, 0) != is_work)
          continue;
        import_.counters[id] = trace_.counters.size();
        trace_.counters.push_back(metric.name);
      }
    }
  }

  uint32_t loom_of(uint32_t process) {
    const auto host = definitions_.hosts.find(process);
    const std::string name =
        host != definitions_.hosts.end() && !host->second.empty() ? host->second : "unknown";
    const auto [loom, is_new] = looms_.try_emplace(name, looms_.size());
    if (is_new) trace_.looms.push_back({.name = name, .host = loom->second});
    return loom->second;
  }

  void note_ending(const Record& record, Process& process) const {
    using enum mpi::Function;
    const auto region = definitions_.regions.find(record.subject);
    if (region == definitions_.regions.end()) return;
    const mpi::Function function = region->second.function;
    if (function == MPI_Finalize_ || function == MPI_Session_finalize_)
      process.ending = Ending::in_order;
  }

  // The first reading.
  Extent survey(const Location& location, Process& process, CallFacts& facts) {
    Extent extent;
    archive_.read_events(location, [&](const Record& record) {
      extent = {std::min(extent.first, record.time), std::max(extent.last, record.time)};
      facts.foresee(record);
      if (record.kind == Record::Kind::leave) note_ending(record, process);
      if (record.kind != Record::Kind::program) return;
      process.program = record.text.substr(0, record.amount);
      process.command = record.text;
    });
    return extent;
  }

  void add_process(uint32_t group, const std::vector<Location>& locations) {
    Process process{.pid = threads_so_far_ + 1};
    for (const Location& location : locations) {
      if (!ranks_.contains(location.id)) continue;
      process.rank = ranks_[location.id];
      process.ranks = static_cast<int32_t>(definitions_.ranks.size());
      process.ending = Ending::cut;
    }
    const RankCommunicators& communicators =
        process.rank >= 0 ? communicators_[process.rank] : communicators_.back();
    CallFacts facts(definitions_, communicators);
    std::vector<std::pair<Location, Extent>> threads;
    for (const Location& location : locations) {
      if (const Extent extent = survey(location, process, facts); extent.first <= extent.last)
        threads.emplace_back(location, extent);
    }
    if (threads.empty()) return;
    facts.sort_outcomes();
    if (process.ending == Ending::cut)
      process.unfinished = "did not finish: the file has no MPI_Finalize";
    process.loom = loom_of(group);
    const ProcessId id = trace_.processes.add(process);
    // The first thread defines the communicators, before any other needs them.
    for (const auto& [location, extent] : threads)
      threads[0].second.first = std::min(threads[0].second.first, extent.first);
    for (const auto& [location, extent] : threads) {
      const bool defines = location.id == threads[0].first.id && process.rank >= 0;
      ImportedThread thread(spill_);
      thread.begin(extent.first, defines ? &process : nullptr);
      if (defines) communicators.define(thread);
      ThreadEvents events(import_, facts, thread);
      archive_.read_events(location, [&](const Record& record) { events.take(record); });
      events.finish();
      thread.end_at(extent.last);
      thread.finish(trace_, id, ++threads_so_far_);
    }
  }

  void tell_what_is_missing() {
    anomalies_.add(
        Anomaly::not_in_the_file,
        "an OTF2 archive lacks datatypes, what a probe finds, and receives that never end");
    tell_what_is_left_out(trace_.folder, import_.left_out, anomalies_);
  }

  Archive archive_;
  const Definitions& definitions_;
  Anomalies& anomalies_;
  Trace trace_;
  Import import_{definitions_, trace_};
  std::vector<RankCommunicators> communicators_ = RankCommunicators::of_all(definitions_);
  std::shared_ptr<SpillFile> spill_ = std::make_shared<SpillFile>();
  absl::flat_hash_map<uint64_t, int32_t> ranks_;  // By location.
  std::map<std::string, uint32_t> looms_;
  int32_t threads_so_far_ = 0;
};

}  // namespace
}  // namespace weft::otf2

weft::Trace weft::read_otf2_trace(const fs::path& anchor, Anomalies& anomalies) {
  return otf2::Importer(anchor, anomalies).read();
}
#else
weft::Trace weft::read_otf2_trace(const fs::path& anchor, Anomalies& /*anomalies*/) {
  throw Refusal("cannot read {}: this weft was built without the OTF2 library, version 3",
                anchor.string());
}
#endif
