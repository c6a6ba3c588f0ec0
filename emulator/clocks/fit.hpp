// Fits each loom's clock offset and drift so that no effect comes before its cause.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "emulator/trace/share.hpp"

namespace weft::mpi {

class ClockFit {
 public:
  explicit ClockFit(size_t looms) : looms_(looms) {}

  // Something at `cause` on one loom's clock led to something at `effect` on another's.
  void add(uint32_t from, int64_t cause, uint32_t to, int64_t effect);

  // Then each worker has what was added on any.
  void pool(Workers& workers);

  struct Result {
    std::vector<ClockCorrection> corrections;  // To add to the times that were given.
    // How far a loom's clock could be moved against the first's with no cause following its
    // effect. Null where causes do not run both ways between them.
    std::vector<std::optional<int64_t>> uncertainties;
    int64_t worst_violation = 0;  // Above 0 if no straight lines fit.
  };
  Result solve();

 private:
  struct Point {
    int64_t cause, delay;
    auto operator<=>(const Point&) const = default;
  };
  // Only the lower convex hull of a link's delays can constrain straight lines.
  struct Link {
    std::vector<Point> points;
    size_t reduce_at = 64;
    void reduce();
  };

  size_t looms_;
  std::map<std::pair<uint32_t, uint32_t>, Link> links_;
};

}  // namespace weft::mpi
