// Fits a machine to the time that a trace's calls took apart from waiting.
#pragma once

#include "emulator/analysis/replay/machine.hpp"
#include "emulator/analysis/replay/program.hpp"

namespace weft::replay {

class NetworkFit {
 public:
  // From a message's start to the end of a call that was waiting for it.
  void add_message(bool is_inside, int64_t bytes, int64_t time) {
    sizes_[is_inside ? 0 : 1][std::bit_width(static_cast<uint64_t>(bytes))].add(bytes, time);
  }
  // A call that found its messages done.
  void add_overhead(int64_t time) { overhead_.add(0, time); }
  // From the last arrival to a member's exit.
  void add_collective(bool is_inside, const Point& call, size_t members, int64_t bytes,
                      int64_t time);

  Machine machine() const;
  bool has_seen(bool is_inside) const { return line_of(sizes_[is_inside ? 0 : 1]).has_value(); }
  // What of that machine is fitted and what assumed, but for what the settings replace.
  std::vector<std::string> describe(std::span<const Setting> settings) const;

  mpi::EagerLimit eager_limit;

 private:
  struct Sum {
    double count = 0, bytes = 0, time = 0;
    void add(double more_bytes, double more_time, double more_count = 1) {
      count += more_count;
      bytes += more_bytes;
      time += more_time;
    }
  };
  using BySize = std::array<Sum, 64>;
  // A link, with the reason for each figure that is not fitted.
  struct Line {
    Link link;
    const char *why_no_latency = nullptr, *why_no_bandwidth = nullptr;
  };
  static std::optional<Line> line_of(const BySize& sizes);
  Line line_for(bool is_inside) const;
  std::string describe_link(bool is_inside, std::span<const Setting> settings) const;

  std::array<BySize, 2> sizes_;
  Sum overhead_;
  std::array<Sum, 2> collectives_;  // `count` is the latencies, and `bytes` those in a row.
};

}  // namespace weft::replay
