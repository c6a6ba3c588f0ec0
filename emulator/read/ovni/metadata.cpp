#include "emulator/read/ovni/metadata.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace weft {
namespace {

constexpr int counter_types = 100, mark_types = 100, first_mark_paraver_type = 100;

}  // namespace

void OvniMetadata::fault(Anomaly anomaly, const std::string& what) {
  anomalies_.add(anomaly, fmt::format("{}: {}", path_.string(), what));
}

void OvniMetadata::merge(const Json& metadata, const fs::path& path, Process& process) {
  path_ = path;
  const Json& ovni = metadata.at("ovni");
  merge_nosv(metadata.value("nosv", Json::object()));
  merge_process(process, ovni);
  if (ovni.contains("loom_cpus")) merge_cpus(trace_.looms[process.loom], ovni["loom_cpus"]);
  const Json required = ovni.value("require", Json::object()),
             marks = ovni.value("mark", Json::object());
  for (const auto& [model, version] : required.items()) require(model, version.get<std::string>());
  for (const auto& [type, mark] : marks.items()) merge_mark(type, mark);
}

void OvniMetadata::merge_process(Process& process, const Json& ovni) {
  const auto merge = [&](const char* key, int32_t& known, int32_t unset) {
    const int32_t value = ovni.value(key, known);
    if (known != unset && value != known) {
      return fault(Anomaly::bad_metadata,
                   fmt::format("{} is {} here and {} in another thread", key, value, known));
    }
    known = value;
  };
  merge("app_id", process.app, 0);
  merge("rank", process.rank, -1);
  merge("nranks", process.ranks, 0);
  if (ovni.contains("rank") && (process.rank < 0 || process.rank >= process.ranks)) {
    fault(Anomaly::bad_metadata,
          fmt::format("rank {} is not one of nranks, {}", process.rank, process.ranks));
  }
}

void OvniMetadata::merge_nosv(const Json& nosv) {
  if (!nosv.value("can_breakdown", false)) trace_.nosv_can_breakdown = false;
  const Json counters = nosv.value("hwc", Json::object());
  std::vector<std::string> names;
  for (size_t i = 0; i < std::min<size_t>(counters.size(), counter_types); ++i)
    names.push_back(counters.at(std::to_string(i)).at("name"));
  if (trace_.counters.empty()) trace_.counters = names;
  if (!names.empty() && names != trace_.counters)
    fault(Anomaly::bad_metadata, "its counters differ from another stream's");
}

void OvniMetadata::merge_cpus(Loom& loom, const Json& cpus) {
  for (const Json& cpu : cpus) {
    const auto index = cpu.at("index").get<int32_t>(), id = cpu.at("phyid").get<int32_t>();
    const auto known = loom.cpus.find(index);
    if (known != loom.cpus.end() && known->second == id) continue;
    if (index < 0 || id < 0 || known != loom.cpus.end() ||
        !cpu_ids_.emplace(loom.name, id).second) {
      fault(Anomaly::bad_metadata,
            fmt::format("the CPU with index {} and phyid {} is negative, or clashes with another",
                        index, id));
    } else {
      loom.cpus[index] = id;
    }
  }
}

// The major version must be ours, and the minor no later.
void OvniMetadata::require(const std::string& name, const std::string& version) {
  const auto& models = Catalog::get().models();
  const auto model = std::ranges::find(models, name, &ModelSpec::name);
  if (model == models.end()) return;  // Its events, if any, are reported as unknown.
  const auto parse = [](const std::string& text) {
    std::pair<int, int> parts{-1, -1};
    std::sscanf(text.c_str(), "%9d.%9d", &parts.first, &parts.second);  // NOLINT(cert-err34-c)
    return parts;
  };
  const auto wanted = parse(version), known = parse(model->version);
  if (wanted.first != known.first || wanted.second > known.second) {
    fault(Anomaly::model_version,
          fmt::format("it requires version {} of the {} model, and weft has {}", version, name,
                      model->version));
  }
  if (wanted.first == known.first)
    trace_.models.insert(static_cast<ModelId>(model - models.begin()));
}

void OvniMetadata::merge_mark(const std::string& type_text, const Json& mark) {
  const auto type = Json::parse(type_text).get<int32_t>();
  const auto title = mark.at("title").get<std::string>(),
             kind = mark.at("chan_type").get<std::string>();
  if (type < 0 || type >= mark_types || (kind != "stack" && kind != "single")) {
    return fault(Anomaly::bad_metadata,
                 fmt::format("mark {} needs a type from 0 to 99, and to be single or stack", type));
  }
  const ChannelSpec described{ModelId::ovni,
                              fmt::format("mark-{}", type),
                              first_mark_paraver_type + type,
                              title,
                              kind == "stack",
                              true,
                              While::active,
                              {}};
  ChannelSpec& channel = trace_.marks.try_emplace(type, described).first->second;
  bool agrees = channel.title == title && channel.is_stack == described.is_stack;
  const Json labels = mark.value("labels", Json::object());
  for (const auto& [value, label] : labels.items()) {
    const auto text = label.get<std::string>();
    agrees =
        channel.labels.try_emplace(Json::parse(value).get<int64_t>(), text).first->second == text &&
        agrees;
  }
  if (!agrees)
    fault(Anomaly::bad_metadata,
          fmt::format("mark {} is described otherwise in another stream", type));
}

}  // namespace weft
