// Sums the time of OpenMP's parallel regions, and that of the code outside them.
#pragma once

#include "emulator/timeline/listener.hpp"
#include "emulator/timeline/outline.hpp"

namespace weft {

class OpenmpTimes : public Listener {
 public:
  struct OfRegion {
    int64_t time = 0, count = 0, threads = 0;  // The last is the largest team.
  };
  struct OfProcess {
    std::map<SiteId, OfRegion> regions;
    // Of the main thread, by the keys of the stretch's two ends.
    std::map<std::pair<uint64_t, uint64_t>, int64_t> serial;

    void serialize(auto& archive) { archive(regions, serial); }
  };
  using Sums = Table<ProcessId, OfProcess>;
  Sums sums;

  OpenmpTimes(const Share& share, const Selection& selection, const Outline& outline)
      : sums(share.processes), selection_(selection), outline_(outline), since_(share.processes) {}

  void parallel_ends(At at, int64_t time, const Parallel& region) override {
    const int64_t length = outline_.recorded(at, selection_, region.begin, time);
    if (length == 0) return;
    OfRegion& own = sums[at.process].regions[region.site];
    own = {own.time + length, own.count + 1,
           std::max(own.threads, static_cast<int64_t>(region.threads))};
  }
  void stay_ends(At at, int64_t time) override { go_on(at, time); }
  void runtime_ends(At at, int64_t time) override { go_on(at, time); }
  void stretch_ends(At at, int64_t time, Point to) override {
    if (at.is_main() && !at.is_in_parallel)
      sums[at.process].serial[{at.from.key(), to.key()}] +=
          outline_.recorded(at, selection_, since_[at.process], time);
    go_on(at, time);
  }

 private:
  void go_on(At at, int64_t time) {
    if (at.is_main()) since_[at.process] = time;
  }

  const Selection& selection_;
  const Outline& outline_;
  Table<ProcessId, int64_t> since_;
};

}  // namespace weft
