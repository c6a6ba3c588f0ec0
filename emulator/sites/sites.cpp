#include "emulator/sites/sites.hpp"

#include <algorithm>

namespace weft {

// A module's definition can follow its first use a little, so all are known from the start.
Sites::Sites(const Trace& trace, const Modules& modules, Anomalies& anomalies)
    : anomalies_(anomalies), named_(trace.named_sites) {
  for (const std::vector<Module>& loaded : modules) processes_.push_back({loaded, {}});
}

void Sites::load(ProcessId process, const Module& module) {
  InProcess& loaded = processes_[process];
  const auto known = std::ranges::find(loaded.modules, module);
  if (known == loaded.modules.end()) return;
  std::rotate(loaded.modules.begin(), known, known + 1);
  absl::erase_if(loaded.ids, [&](const auto& entry) {
    return entry.first >= module.begin && entry.first <= module.end;
  });
}

SiteId Sites::resolve(ProcessId process, uint64_t address, bool starts_construct) {
  if (address - 1 < named_.size())
    return numbers.add(Site{named_[address - 1].function, named_[address - 1].place, "",
                            named_[address - 1].line});
  const std::vector<Module>& modules = processes_[process].modules;
  const auto module = std::ranges::find_if(
      modules, [&](const Module& m) { return m.begin <= address && address < m.end; });
  if (module == modules.end()) return no_site;

  auto binary = binaries_.find({module->path, module->build_id});
  if (binary == binaries_.end()) {
    binary = binaries_
                 .emplace(std::pair{module->path, module->build_id},
                          Binary{Symbols(module->path, module->build_id, anomalies_), {}})
                 .first;
  }
  // The address is where the call returns to, which may be on the next line.
  const uint64_t offset = address - module->bias - 1;
  const auto [known, is_new] = binary->second.ids.try_emplace(offset);
  if (!is_new) return known->second;
  const Symbols& symbols = binary->second.symbols;
  const Symbols::Place place =
      starts_construct ? symbols.find_construct(offset) : symbols.find(offset);
  const std::string unnamed =
      fmt::format("{}+{:#x}", fs::path(module->path).filename().string(), offset);
  const bool has_line = place.line > 0;
  return known->second = numbers.add(Site{
             place.function.empty() ? unnamed : place.function,
             has_line ? fmt::format("{}:{}", fs::path(place.file).filename().string(), place.line)
                      : unnamed,
             has_line ? place.file : module->path, place.line, module->build_id, offset});
}

}  // namespace weft
