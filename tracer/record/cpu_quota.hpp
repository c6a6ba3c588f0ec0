// The quota of CPU time that the process's cgroups set.
#pragma once

#include <string>
#include <vector>

namespace weft::record {

class CpuQuota {
 public:
  CpuQuota();
  // In thousandths of a CPU: the least of those that have throttled since then; or 0.
  int64_t felt() const;

 private:
  struct Limit {
    std::string folder;
    int64_t thousandths, times_throttled;
  };
  std::vector<Limit> limits_;
};

}  // namespace weft::record
