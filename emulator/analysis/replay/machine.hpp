// The machine that a run is replayed on, and the parameters by which users describe one.
#pragma once

#include <cmath>
#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace weft::replay {

struct Link {
  double latency = 0;           // In ns.
  double bandwidth = INFINITY;  // In bytes a second.
  double transfer_time(double bytes) const { return bytes / bandwidth * 1e9; }
};

// As it is made, it is ideal.
struct Machine {
  Link inside, between;  // Nodes.
  double eager_limit = INFINITY;
  double overhead = 0;            // Of each call that completes something, in ns.
  double collective_factor = 1;   // On the cost model of collectives.
  bool keeps_call_costs = false;  // Calls that start or poll take as long as they did.
  bool has_contention = false;
  bool has_own_cpus = false;  // No thread waits for a CPU, as some did.
  int ranks_per_node = 0;     // 0 keeps the traced hosts.
  double cpu_ratio = 1;
  std::map<std::string, double> region_ratios;  // On top of `cpu_ratio`.
};

struct Parameter {
  const char *name, *value, *meaning;
  bool (*set)(Machine& machine, std::string_view text);  // False if the text is not such a value.
};
std::span<const Parameter> parameters();

// A parameter's name and value, as typed.
using Setting = std::pair<std::string, std::string>;

// Why the setting is wrong, or empty.
std::string fault_of(const Setting& setting);
// Later settings win. They have no faults.
Machine with_settings(Machine machine, std::span<const Setting> settings);
// Lines of "name = value", with comments from '#'.
std::vector<Setting> read_machine_file(const std::filesystem::path& path);

}  // namespace weft::replay
