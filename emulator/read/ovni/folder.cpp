#include "emulator/read/ovni/folder.hpp"

#include <algorithm>

#include "emulator/files/json.hpp"
#include "emulator/read/ovni/metadata.hpp"
#include "emulator/read/ovni/stream.hpp"

namespace weft {
namespace {

using Json = nlohmann::json;

// Merges each stream's metadata into the trace.
class Builder {
 public:
  Builder(const fs::path& folder, Anomalies& anomalies)
      : trace_{.format = Format::ovni, .folder = folder}, anomalies_(anomalies) {}

  // Version 3 has stream.json beside stream.obs, and version 2 thread.N.json beside thread.N.obs.
  void add_stream(const fs::path& events) {
    path_ = fs::path(events).replace_extension(".json");
    const bool is_old = events.stem() != "stream";
    if (!fs::exists(is_old ? events.parent_path() / "metadata.json" : path_)) {
      return fault(Anomaly::damaged_file, "the metadata is missing; the stream is left out");
    }
    try {
      add_thread(is_old ? upgraded(events) : parse(path_), events);
    } catch (const Json::exception& error) {
      const std::string_view cause = error.what();
      fault(Anomaly::damaged_file,
            fmt::format("{}; the stream is left out", cause.substr(cause.find(' ') + 1)));
    }
  }

  Trace finish() && {
    if (trace_.threads.empty())
      throw Refusal("{} holds no stream that can be read", trace_.folder.string());
    path_ = trace_.folder;
    for (const Loom& loom : trace_.looms) {
      if (loom.cpus.empty()) {
        fault(Anomaly::bad_metadata, fmt::format("no stream lists the CPUs of loom {}", loom.name));
      } else if (std::cmp_not_equal(loom.cpus.rbegin()->first + int64_t{1}, loom.cpus.size())) {
        fault(Anomaly::bad_metadata,
              fmt::format("the CPU indices of loom {} have a gap", loom.name));
      }
    }
    for (Process& process : trace_.processes) {
      if (process.app > 0) continue;
      fault(Anomaly::bad_metadata, fmt::format("process {} has no app_id above 0", process.pid));
      process.app = 1;
    }
    std::map<std::pair<int32_t, int32_t>, int32_t> pids;  // By application and rank.
    for (const Process& process : trace_.processes) {
      const auto [first, is_new] = pids.try_emplace({process.app, process.rank}, process.pid);
      if (process.rank >= 0 && !is_new)
        throw Refusal(
            "{} holds two processes of rank {}, {} and {}, so its streams are of two launches",
            trace_.folder.string(), process.rank, first->second, process.pid);
    }
    trace_.arrange();
    return std::move(trace_);
  }

 private:
  void fault(Anomaly anomaly, const std::string& what) {
    anomalies_.add(anomaly, fmt::format("{}: {}", path_.string(), what));
  }

  static Json parse(const fs::path& path) { return parse_json(read_text_file(path), path); }

  // Older traces keep the process's metadata apart, and the ids in the names of their folders.
  Json upgraded(const fs::path& events) {
    const fs::path folder = fs::absolute(events).lexically_normal().parent_path();
    const auto after_dot = [](const fs::path& name) {
      return name.string().substr(name.string().find('.') + 1);
    };
    // Version 1 has no thread metadata, and so no list of the models that it needs.
    const bool has_own = fs::exists(path_);
    Json metadata = has_own ? parse(path_) : Json{{"ovni", {{"finished", 1}}}};
    path_ = events.parent_path() / "metadata.json";
    const Json process = parse(path_);
    if (process.at("version") > 2)
      throw Refusal("{} has version {}, and weft reads such files up to 2", path_.string(),
                    process["version"].dump());
    for (size_t model = 0; !has_own && model < Catalog::get().models().size(); ++model)
      trace_.models.insert(static_cast<ModelId>(model));

    metadata["version"] = 3;
    Json& ovni = metadata["ovni"];
    ovni.update(process);
    if (process.contains("cpus")) ovni["loom_cpus"] = process["cpus"];
    ovni.update({{"part", "thread"},
                 {"loom", after_dot(folder.parent_path().filename())},
                 {"pid", Json::parse(after_dot(folder.filename()))},
                 {"tid", Json::parse(after_dot(events.stem()))}});
    return metadata;
  }

  void add_thread(const Json& metadata, const fs::path& events) {
    if (metadata.at("version") != 3) {
      throw Refusal("{} has trace version {}, and weft reads up to version 3", path_.string(),
                    metadata.at("version").dump());
    }
    const Json& ovni = metadata.at("ovni");
    if (ovni.at("part") != "thread") {
      anomalies_.add(Anomaly::other_stream,
                     path_.string() + " describes no thread and is left out");
      return;
    }
    const auto loom_name = ovni.at("loom").get<std::string>();
    const auto pid = ovni.at("pid").get<int32_t>(), tid = ovni.at("tid").get<int32_t>();
    std::error_code error;
    const uint64_t size = fs::file_size(events, error);
    if (error)
      return fault(Anomaly::damaged_file, "its stream.obs cannot be read: " + error.message());
    if (!threads_.emplace(loom_name, pid, tid).second) {
      return fault(Anomaly::bad_metadata, fmt::format("thread {} has another stream already", tid));
    }

    const auto [loom, is_new_loom] = looms_.try_emplace(loom_name, trace_.looms.size());
    if (is_new_loom) trace_.looms.push_back({loom_name});
    const auto [process, is_new_process] =
        processes_.try_emplace({loom->second, pid}, trace_.processes.ids().last);
    if (is_new_process) trace_.processes.add({.loom = loom->second, .pid = pid});
    trace_.threads.add(
        {process->second, tid, events, size, std::bind_front(open_ovni_stream, events)});

    Process& owner = trace_.processes[process->second];
    merger_.merge(metadata, path_, owner);
    if (ovni.value("finished", 0) != 1) {
      owner.ending = Ending::cut;
      owner.unfinished =
          fmt::format("did not finish: ovni.finished is not set in {}", path_.string());
    }
  }

  Trace trace_;
  Anomalies& anomalies_;
  fs::path path_;
  std::map<std::string, uint32_t> looms_;
  std::map<std::pair<uint32_t, int32_t>, ProcessId> processes_;
  std::set<std::tuple<std::string, int32_t, int32_t>> threads_;
  OvniMetadata merger_{trace_, anomalies_};
};

// Follows links, but none to a folder that it has seen or that holds the trace.
class StreamFinder {
 public:
  StreamFinder(const fs::path& trace, Anomalies& anomalies) : anomalies_(anomalies) {
    for (fs::path above = fs::canonical(trace); above.has_relative_path();)
      seen_.insert(above = above.parent_path());
    seen_.erase(fs::canonical(trace));
  }

  void search(const fs::path& folder) {
    if (!seen_.insert(fs::canonical(folder)).second) return;
    std::error_code error;
    std::set<fs::path> entries;
    for (const auto& entry : fs::directory_iterator(folder, error)) entries.insert(entry.path());
    if (error) report_lost(folder, error);
    for (const fs::path& path : entries) {
      const std::string name = path.filename();
      if (name == "stream.json" || name == "stream.obs" ||
          (name.starts_with("thread.") && name.ends_with(".obs"))) {
        streams.insert(fs::path(path).replace_extension(".obs"));
      } else if (fs::is_directory(fs::status(path, error))) {
        search(path);
      } else if (error) {
        report_lost(path, error);
      }
    }
  }

  std::set<fs::path> streams;

 private:
  void report_lost(const fs::path& path, std::error_code error) {
    const std::string name = path.filename();
    if (name.starts_with("loom.") || name.starts_with("proc.") || name.starts_with("thread."))
      anomalies_.add(Anomaly::missing_stream,
                     fmt::format("the trace is incomplete: {} cannot be read: {}", path.string(),
                                 error.message()));
  }

  Anomalies& anomalies_;
  std::set<fs::path> seen_;
};

}  // namespace

Trace read_ovni_trace(const fs::path& folder, Anomalies& anomalies) {
  StreamFinder finder(folder, anomalies);
  finder.search(folder);
  const std::set<fs::path>& streams = finder.streams;
  if (streams.empty()) {
    throw Refusal("{} is not a trace: it has no weft run and no ovni stream.json", folder.string());
  }
  Builder builder(folder, anomalies);
  for (const fs::path& stream : streams) builder.add_stream(stream);
  return std::move(builder).finish();
}

}  // namespace weft
