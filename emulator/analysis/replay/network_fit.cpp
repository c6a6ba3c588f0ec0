#include "emulator/analysis/replay/network_fit.hpp"

#include <fmt/ranges.h>

#include "emulator/text/text.hpp"

namespace weft::replay {
namespace {

bool is_set(std::span<const Setting> settings, const std::string& name, bool is_inside = false) {
  return std::ranges::any_of(settings, [&](const Setting& setting) {
    return setting.first == name || (is_inside && setting.first == "node-" + name);
  });
}

}  // namespace

void NetworkFit::add_collective(bool is_inside, const Point& call, size_t members, int64_t bytes,
                                int64_t time) {
  collectives_[is_inside ? 0 : 1].add(collective_time(call, members, 0, static_cast<double>(bytes)),
                                      static_cast<double>(time),
                                      collective_time(call, members, 1, 0));
}

// The line through the mean small message and the mean large one. Unlike a least-squares line it
// gives each group its whole time, which is what a run's length depends on.
std::optional<NetworkFit::Line> NetworkFit::line_of(const BySize& sizes) {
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
  if (small.count == 0 || large.count == 0) {
    constexpr const char* why = "the messages are all of about one size";
    if (all.bytes <= latency_bound * all.count) return Line{all_latency, nullptr, why};
    return Line{all_bandwidth, why};
  }
  const double slope = (large.time / large.count - small.time / small.count) /
                       (large.bytes / large.count - small.bytes / small.count);
  const double latency = (small.time - slope * small.bytes) / small.count;
  if (slope <= 0) return Line{all_latency, nullptr, "larger messages took no longer"};
  if (latency < 0) return Line{all_bandwidth, "larger messages took longer for each byte"};
  return Line{{latency, 1e9 / slope}};
}

// From its own messages, else from those of the other link, else from the collectives.
NetworkFit::Line NetworkFit::line_for(bool is_inside) const {
  if (const auto own = line_of(sizes_[is_inside ? 0 : 1])) return *own;
  if (const auto other = line_of(sizes_[is_inside ? 1 : 0])) return *other;
  const double steps = collectives_[0].count + collectives_[1].count;
  constexpr const char* why = "no call waited for a message";
  if (steps == 0) return {{}, "no call waited for a message or a collective", why};
  return {{(collectives_[0].time + collectives_[1].time) / steps}, nullptr, why};
}

Machine NetworkFit::machine() const {
  Machine machine{line_for(true).link, line_for(false).link, static_cast<double>(eager_limit.bytes),
                  overhead_.count > 0 ? overhead_.time / overhead_.count : 0};
  machine.keeps_call_costs = true;
  double modelled = 0;
  for (size_t i = 0; const Link& link : {machine.inside, machine.between}) {
    modelled += collectives_[i].count * link.latency + link.transfer_time(collectives_[i].bytes);
    ++i;
  }
  if (modelled > 0)
    machine.collective_factor = (collectives_[0].time + collectives_[1].time) / modelled;
  return machine;
}

// Clauses that follow the link's name. Empty if both its figures are set.
std::string NetworkFit::describe_link(bool is_inside, std::span<const Setting> settings) const {
  const Line line = line_for(is_inside);
  const bool is_copy = !has_seen(is_inside) && has_seen(!is_inside);
  std::vector<std::string> found, clauses;
  for (const auto& [name, value, why] : {std::tuple("latency", "zero", line.why_no_latency),
                                         {"bandwidth", "infinite", line.why_no_bandwidth}}) {
    if (is_set(settings, name, is_inside)) continue;
    // The original tells of an assumption, unless its own figure is set.
    if (why == nullptr || (is_copy && !is_set(settings, name, !is_inside))) {
      found.emplace_back(name);
    } else {
      clauses.push_back(fmt::format("the {} is assumed to be {}, because {}", name, value, why));
    }
  }
  if (!found.empty()) {
    std::string source = has_seen(is_inside) ? "fitted to the trace's messages"
                                             : "fitted to the trace's collectives";
    if (is_copy)
      source = fmt::format("assumed to be as found {}, because no call waited for a message {}",
                           is_inside ? "between nodes" : "inside a node",
                           is_inside ? "inside a node" : "between nodes");
    clauses.insert(clauses.begin(), fmt::format("the {} {} {}", fmt::join(found, " and the "),
                                                found.size() > 1 ? "are" : "is", source));
  }
  return fmt::format("{}", fmt::join(clauses, "; "));
}

std::vector<std::string> NetworkFit::describe(std::span<const Setting> settings) const {
  std::vector<std::string> sentences;
  const auto add = [&](std::string_view where, const std::string& clauses) {
    if (!clauses.empty()) sentences.push_back(fmt::format("{}, {}.", where, clauses));
  };
  const std::string inside = describe_link(true, settings),
                    between = describe_link(false, settings);
  if (inside == between) {
    add("Inside and between nodes", inside);
  } else {
    add("Inside a node", inside);
    add("Between nodes", between);
  }
  if (is_set(settings, "eager-limit")) return sentences;
  const std::string limit = size_text(eager_limit.bytes);
  sentences.push_back(
      eager_limit.bytes > mpi::EagerLimit::lowest
          ? fmt::format("The eager limit is fitted to the largest send that ended before its "
                        "receive began: {}.",
                        limit)
          : fmt::format("The eager limit is assumed to be {}, because no larger send ended "
                        "before its receive began.",
                        limit));
  return sentences;
}

}  // namespace weft::replay
