// Turns the addresses of calls into places in the source, numbered across all processes.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "emulator/mpi/definitions.hpp"
#include "emulator/mpi/symbols.hpp"

namespace weft::mpi {

using SiteId = uint32_t;  // 0 is no site.

struct Site {
  std::string function;  // Where there is no name: "binary+0xOFFSET".
  std::string place;     // "file.c:37", or "binary+0xOFFSET".
  std::string path;      // Of the source file, or else of the binary.
  int line = 0;
};

class Sites {
 public:
  Sites(const Definitions& definitions, Anomalies& anomalies);

  // Follows the trace: the latest module at an address is the one that counts.
  void load(uint32_t process, const Module& module);

  SiteId find(uint32_t process, uint64_t address) {
    const auto [found, is_new] = processes_[process].ids.try_emplace(address);
    if (is_new) found->second = resolve(process, address);
    return found->second;
  }

  const Site& operator[](SiteId id) const { return sites_[id]; }
  const std::vector<Site>& all() const { return sites_; }

 private:
  struct InProcess {
    std::vector<Module> modules;
    absl::flat_hash_map<uint64_t, SiteId> ids;
  };
  struct Binary {
    Symbols symbols;
    absl::flat_hash_map<uint64_t, SiteId> ids;
  };

  SiteId resolve(uint32_t process, uint64_t address);
  SiteId add(Site site);

  Anomalies& anomalies_;
  const std::vector<NamedSite>& named_;
  std::vector<InProcess> processes_;
  std::map<std::pair<std::string, std::string>, Binary> binaries_;  // By path and build id.
  std::vector<Site> sites_{{"unknown", "unknown"}};
  absl::flat_hash_map<std::tuple<std::string, std::string, std::string>, SiteId> ids_;
};

}  // namespace weft::mpi
