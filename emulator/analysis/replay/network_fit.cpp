#include "emulator/analysis/replay/network_fit.hpp"

namespace weft::replay {

void NetworkFit::add_collective(bool is_inside, const Point& call, size_t members, int64_t bytes,
                                int64_t time) {
  collectives_[is_inside ? 0 : 1].add(collective_time(call, members, 0, static_cast<double>(bytes)),
                                      static_cast<double>(time),
                                      collective_time(call, members, 1, 0));
}

// The line through the mean small message and the mean large one. Unlike a least-squares line it
// gives each group its whole time, which is what a run's length depends on.
std::optional<Link> NetworkFit::link_of(const BySize& sizes) {
  Sum all, small;
  for (const Sum& size : sizes) all.add(size.bytes, size.time, size.count);
  if (all.count == 0) return std::nullopt;
  constexpr double latency_bound = 4096;  // A smaller message's time is mostly latency.
  for (const double bound : {latency_bound, all.bytes / all.count}) {
    if (small.count > 0 && small.count < all.count) break;
    small = {};
    for (const Sum& size : sizes) {
      if (size.bytes <= bound * size.count) small.add(size.bytes, size.time, size.count);
    }
  }
  const Link all_latency{all.time / all.count},
      all_bandwidth{0, all.bytes / std::max(all.time, 1.0) * 1e9};
  const Sum large{all.count - small.count, all.bytes - small.bytes, all.time - small.time};
  if (small.count == 0 || large.count == 0)
    return all.bytes <= latency_bound * all.count ? all_latency : all_bandwidth;
  const double slope = (large.time / large.count - small.time / small.count) /
                       (large.bytes / large.count - small.bytes / small.count);
  const double latency = (small.time - slope * small.bytes) / small.count;
  return slope <= 0 ? all_latency : latency < 0 ? all_bandwidth : Link{latency, 1e9 / slope};
}

Machine NetworkFit::machine() const {
  const auto inside = link_of(sizes_[0]), between = link_of(sizes_[1]);
  const Sum collective{collectives_[0].count + collectives_[1].count, 0,
                       collectives_[0].time + collectives_[1].time};
  const Link of_collectives{collective.count > 0 ? collective.time / collective.count : 0};
  Machine machine{inside.value_or(between.value_or(of_collectives)),
                  between.value_or(inside.value_or(of_collectives)),
                  static_cast<double>(eager_limit.bytes),
                  overhead_.count > 0 ? overhead_.time / overhead_.count : 0};
  machine.keeps_call_costs = true;
  double modelled = 0;
  for (size_t i = 0; const Link& link : {machine.inside, machine.between}) {
    modelled += collectives_[i].count * link.latency + link.transfer_time(collectives_[i].bytes);
    ++i;
  }
  if (modelled > 0) machine.collective_factor = collective.time / modelled;
  return machine;
}

}  // namespace weft::replay
