#include "emulator/sites/label_sites.hpp"

#include "emulator/sites/sites.hpp"
#include "tracer/format/layout.hpp"

namespace weft {

std::function<std::string(ProcessId, std::string)> label_sites(const Trace& trace,
                                                               const Modules& modules,
                                                               Anomalies& anomalies) {
  const bool has_modules = !modules.empty();
  return [has_modules, sites = std::make_shared<Sites>(trace, modules, anomalies)](
             ProcessId process, std::string label) {
    const size_t at = has_modules ? label.find(format::site_in_label) : std::string::npos;
    if (at == std::string::npos) return label;
    const SiteId site = sites->find(
        process, std::strtoull(label.c_str() + at + format::site_in_label.size(), nullptr, 16));
    return label.substr(0, at) + " at " + sites->numbers.own(site).place;
  };
}

}  // namespace weft
