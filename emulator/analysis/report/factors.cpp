#include "emulator/analysis/report/factors.hpp"

#include <map>

namespace weft {

std::vector<Factor> factors_of(const Efficiency& efficiency) {
  std::vector<Factor> factors;
  const auto add = [&](const char* name, std::optional<double> value) {
    if (value) factors.push_back({name, *value});
  };
  add("hybrid", efficiency.hybrid);
  add("openmp", efficiency.openmp);
  add("parallel", efficiency.parallel);
  add("load_balance", efficiency.load_balance);
  add("communication", efficiency.communication);
  add("serialisation", efficiency.serialisation);
  add("transfer", efficiency.transfer);
  return factors;
}

std::string title_of_factor(const std::string& name) {
  static const std::map<std::string, std::string> titles = {
      {"hybrid", "MPI and OpenMP together"},        {"openmp", "OpenMP efficiency"},
      {"parallel", "parallel efficiency"},          {"load_balance", "load balance"},
      {"serialisation", "of which serialisation"},  {"transfer", "of which transfer"},
      {"communication", "communication efficiency"}};
  return titles.contains(name) ? titles.at(name) : name;
}

}  // namespace weft
