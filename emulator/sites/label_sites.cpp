#include "emulator/sites/label_sites.hpp"

#include "tracer/format/layout.hpp"

namespace weft {

PlacedLabel place_label(Sites& sites, ProcessId process, const std::string& label) {
  const size_t at = label.find(format::site_in_label);
  if (at == std::string::npos) return {label};
  const Site& site = sites.numbers.own(sites.find(
      process, std::strtoull(label.c_str() + at + format::site_in_label.size(), nullptr, 16),
      true));
  return {label.substr(0, at) + " at " + site.place, site};
}

std::function<std::string(ProcessId, std::string)> label_sites(const Trace& trace,
                                                               const Modules& modules,
                                                               Anomalies& anomalies) {
  const bool has_modules = !modules.empty();
  return [has_modules, sites = std::make_shared<Sites>(trace, modules, anomalies)](
             ProcessId process, const std::string& label) {
    return has_modules ? place_label(*sites, process, label).text : label;
  };
}

}  // namespace weft
