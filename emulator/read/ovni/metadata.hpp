// Merges ovni's metadata of each thread into the trace, whichever library recorded it.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "emulator/trace/trace.hpp"

namespace weft {

class OvniMetadata {
 public:
  OvniMetadata(Trace& trace, Anomalies& anomalies) : trace_(trace), anomalies_(anomalies) {}

  // Takes the content of a stream.json that came from `path`. Throws nlohmann::json::exception.
  void merge(const nlohmann::json& metadata, const fs::path& path, Process& process);

 private:
  using Json = nlohmann::json;

  void fault(Anomaly anomaly, const std::string& what);
  void merge_process(Process& process, const Json& ovni);
  void merge_nosv(const Json& nosv);
  void merge_cpus(Loom& loom, const Json& cpus);
  void require(const std::string& name, const std::string& version);
  void merge_mark(const std::string& type_text, const Json& mark);

  Trace& trace_;
  Anomalies& anomalies_;
  fs::path path_;
  std::set<std::pair<std::string, int32_t>> cpu_ids_;
};

}  // namespace weft
