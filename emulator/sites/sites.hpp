// Turns the addresses of calls into places in the source, numbered across all processes.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "emulator/sites/modules.hpp"
#include "emulator/sites/symbols.hpp"
#include "emulator/trace/trace.hpp"
#include "emulator/workers/numbering.hpp"

namespace weft {

struct Site {
  std::string function;  // Where there is no name: "binary+0xOFFSET".
  std::string place;     // "file.c:37", or "binary+0xOFFSET".
  std::string path;      // Of the source file, or else of the binary.
  int line = 0;
  // Of the first call that was met there: its binary's id, and its address in that.
  std::string build_id;
  uint64_t offset = 0;

  bool operator==(const Site& other) const {
    return std::tie(function, place, path, line) ==
           std::tie(other.function, other.place, other.path, other.line);
  }
  template <class State>
  friend State AbslHashValue(State state, const Site& site) {
    return State::combine(std::move(state), site.function, site.place);
  }
  void serialize(auto& archive) { archive(function, place, path, line, build_id, offset); }
};

class Sites {
 public:
  Sites(const Trace& trace, const Modules& modules, Anomalies& anomalies);

  // Follows the trace: the latest module at an address is the one that counts.
  void load(ProcessId process, const Module& module);

  // By this worker's own number.
  SiteId find(ProcessId process, uint64_t address, bool starts_construct = false) {
    const auto [found, is_new] = processes_[process].ids.try_emplace(address);
    if (is_new) found->second = resolve(process, address, starts_construct);
    return found->second;
  }

  // By the common number.
  const Site& operator[](SiteId id) const { return numbers.all()[id]; }
  const std::vector<Site>& all() const { return numbers.all(); }

  // The copies that a compiler makes of one call are one site.
  Numbering<Site, SiteId> numbers{{"unknown", "unknown"}};

 private:
  struct InProcess {
    std::vector<Module> modules;
    absl::flat_hash_map<uint64_t, SiteId> ids;
  };
  struct Binary {
    Symbols symbols;
    absl::flat_hash_map<uint64_t, SiteId> ids;
  };

  SiteId resolve(ProcessId process, uint64_t address, bool starts_construct);

  Anomalies& anomalies_;
  const std::vector<NamedSite>& named_;
  std::vector<InProcess> processes_;
  std::map<std::pair<std::string, std::string>, Binary> binaries_;  // By path and build id.
};

}  // namespace weft
