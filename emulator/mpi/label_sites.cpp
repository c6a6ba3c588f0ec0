#include "emulator/mpi/label_sites.hpp"

#include "emulator/mpi/sites.hpp"
#include "tracer/format/layout.hpp"

namespace weft::mpi {

std::function<std::string(uint32_t, std::string)> label_sites(const Run& run,
                                                              Anomalies& anomalies) {
  const bool has_modules = !run.definitions.modules.empty();
  return [has_modules, sites = std::make_shared<Sites>(run.definitions, anomalies)](
             uint32_t process, std::string label) {
    const size_t at = has_modules ? label.find(format::site_in_label) : std::string::npos;
    if (at == std::string::npos) return label;
    const SiteId site = sites->find(
        process, std::strtoull(label.c_str() + at + format::site_in_label.size(), nullptr, 16));
    return label.substr(0, at) + " at " + sites->numbers.own(site).place;
  };
}

}  // namespace weft::mpi
