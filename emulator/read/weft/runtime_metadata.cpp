#include "emulator/read/weft/runtime_metadata.hpp"

#include "emulator/files/json.hpp"
#include "emulator/read/ovni/metadata.hpp"

namespace weft {
namespace {

using Json = nlohmann::json;

// The patches add up to a stream.json, except that they list the CPUs by index.
Json metadata_of(const StreamIndex& stream) {
  Json metadata = Json::object();
  for (const auto& attribute : stream.attributes) {
    if (attribute.key == format::attribute::ovni)
      metadata.merge_patch(parse_json(attribute.value, stream.path));
  }
  if (!metadata.contains("ovni")) return {};
  Json& ovni = metadata["ovni"];
  const Json cpus = ovni.value("cpus", Json::object());
  for (const auto& [index, id] : cpus.items())
    ovni["loom_cpus"].push_back({{"index", parse_json(index, stream.path)}, {"phyid", id}});
  return metadata;
}

void drop_empty_looms(Trace& trace) {
  std::map<uint32_t, uint32_t> kept;
  std::vector<Loom> looms;
  for (Process& process : trace.processes) {
    const auto [index, is_new] = kept.try_emplace(process.loom, looms.size());
    if (is_new) looms.push_back(trace.looms[process.loom]);
    process.loom = index->second;
  }
  trace.looms = std::move(looms);
}

}  // namespace

void apply_runtime_metadata(Trace& trace, std::span<const std::shared_ptr<StreamIndex>> streams,
                            Anomalies& anomalies) {
  OvniMetadata merger(trace, anomalies);
  std::map<std::string, uint32_t> looms;
  for (const ThreadId thread : trace.threads.ids()) {
    Process& process = trace.processes[trace.owner_of(thread)];
    try {
      Json metadata = metadata_of(*streams[thread]);
      if (metadata.empty()) continue;
      Json& ovni = metadata["ovni"];
      if (ovni.contains("loom")) {
        const auto [loom, is_new] = looms.try_emplace(ovni["loom"], trace.looms.size());
        if (is_new)
          trace.looms.push_back(
              {loom->first, {}, trace.looms[process.loom].clock, trace.looms[process.loom].host});
        process.loom = loom->second;
        process.pid = ovni.value("pid", process.pid);
      } else {
        // No runtime has this thread, so none lacks events.
        metadata["nosv"]["can_breakdown"] = true;
      }
      if (process.rank >= 0) {  // MPI knows best.
        ovni.erase("rank");
        ovni.erase("nranks");
      }
      merger.merge(metadata, streams[thread]->path, process);
    } catch (const Json::exception& error) {
      anomalies.add(Anomaly::bad_metadata,
                    fmt::format("{}: {}", streams[thread]->path.string(), error.what()));
    }
  }
  drop_empty_looms(trace);
}

}  // namespace weft
