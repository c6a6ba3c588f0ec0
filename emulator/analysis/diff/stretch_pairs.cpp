#include "emulator/analysis/diff/stretch_pairs.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "emulator/analysis/diff/disjoint_sets.hpp"
#include "emulator/analysis/diff/likeness.hpp"
#include "emulator/analysis/diff/site_alignment.hpp"
#include "emulator/analysis/report/stretch_names.hpp"

namespace weft {
namespace {

// Calls are numbered as in the new run, and those that only the base has come after them.
using Key = std::tuple<std::string, int32_t, int32_t, std::string_view>;

// A call on a file has no site to be aligned by, so its function and its caller stand for its kind.
std::string kind_of(const Stretch& stretch) {
  if (stretch.kind != "io") return stretch.kind;
  const std::string& name = stretch.file_call;
  return name.substr(0, name.find(' ')) + name.substr(std::min(name.find(" in "), name.size()));
}

std::set<std::string_view> regions_of(const Report& report) {
  std::set<std::string_view> names;
  for (const Stretch& stretch : report.stretches) names.insert(stretch.region);
  return names;
}

// A region that the other run does not tell apart cannot be told apart in this one.
std::string_view shared_region(const Stretch& stretch, const std::set<std::string_view>& of_other) {
  const bool is_hidden = !stretch.region.empty() && of_other.contains(other_regions) &&
                         !of_other.contains(stretch.region);
  return is_hidden ? other_regions : std::string_view(stretch.region);
}

// For each stretch of the base and then of the new run, the first of its group.
std::vector<size_t> group(const Report& base, const Report& changed,
                          const std::vector<int32_t>& partners) {
  const std::set<int32_t> shared(partners.begin(), partners.end());
  const auto renumber = [&](int32_t call) {
    return call < 0              ? call
           : partners[call] >= 0 ? partners[call]
                                 : static_cast<int32_t>(changed.sites.size()) + call;
  };
  std::map<Key, std::vector<size_t>> equal;
  const Both<std::set<std::string_view>> regions{regions_of(base), regions_of(changed)};
  size_t count = 0;
  for (const Stretch& stretch : base.stretches)
    equal[{kind_of(stretch), renumber(stretch.from_call), renumber(stretch.call),
           shared_region(stretch, regions.changed)}]
        .push_back(count++);
  for (const Stretch& stretch : changed.stretches)
    equal[{kind_of(stretch), stretch.from_call, stretch.call, shared_region(stretch, regions.base)}]
        .push_back(count++);

  DisjointSets groups(count);
  // Stretches without a twin belong together if they share a start or an end.
  std::map<std::tuple<std::string_view, int32_t, bool>, size_t> by_end;
  for (const auto& [key, items] : equal) {
    for (const size_t item : items) groups.unite(items[0], item);
    if (items.size() > 1) continue;
    const auto& [kind, from, to, region] = key;
    if (kind != "mpi")
      groups.unite(items[0],
                   by_end.try_emplace({kind, from, from >= 0 && !shared.contains(from)}, items[0])
                       .first->second);
    groups.unite(items[0], by_end.try_emplace({kind, to, true}, items[0]).first->second);
  }
  // A detour that only some ranks or iterations take belongs with the straight way.
  std::map<size_t, std::array<std::set<int32_t>, 2>> ends_of;
  for (const auto& [key, items] : equal) {
    if (items.size() > 1 || std::get<0>(key) != "compute") continue;
    ends_of[groups.root_of(items[0])][0].insert(std::get<1>(key));
    ends_of[groups.root_of(items[0])][1].insert(std::get<2>(key));
  }
  for (const auto& [item, ends] : ends_of) {
    for (const int32_t from : ends[0]) {
      for (auto twin = equal.lower_bound({"compute", from, -1, ""});
           twin != equal.end() && std::get<1>(twin->first) == from; ++twin) {
        if (std::get<0>(twin->first) == "compute" && std::get<3>(twin->first).empty() &&
            ends[1].contains(std::get<2>(twin->first)))
          groups.unite(item, twin->second[0]);
      }
    }
  }
  std::vector<size_t> roots(count);
  for (size_t item = 0; item < count; ++item) roots[item] = groups.root_of(item);
  return roots;
}

}  // namespace

std::vector<StretchPair> pair_stretches(const Report& base, const Report& changed) {
  std::vector<int32_t> partners;
  std::vector<size_t> groups(base.stretches.size() + changed.stretches.size());
  std::iota(groups.begin(), groups.end(), 0);
  if (share_code(base, changed)) {
    partners = align_sites(base, changed);
    groups = group(base, changed, partners);
  }
  std::map<size_t, StretchPair> pairs;
  for (const size_t first : groups) {
    pairs[first].base.by_rank.resize(base.by_rank.size());
    pairs[first].changed.by_rank.resize(changed.by_rank.size());
  }
  const auto merit = [](const Stretch& stretch) {
    return std::pair(stretch.region == other_regions, stretch.time_ns);
  };
  const auto add = [&](const Report& report, size_t first, StretchSum StretchPair::*side) {
    const auto sum_of = [&](size_t stretch) -> StretchSum& {
      return pairs[groups[first + stretch]].*side;
    };
    for (size_t i = 0; i < report.stretches.size(); ++i) {
      const Stretch& stretch = report.stretches[i];
      StretchSum& sum = sum_of(i);
      if (sum.lead == nullptr || merit(stretch) > merit(*sum.lead)) sum.lead = &stretch;
      sum.members.push_back(i);
      sum.time += stretch.time_ns;
      sum.blocked += stretch.blocked_ns;
      sum.critical += stretch.critical_ns;
      sum.caused += stretch.caused_ns;
      std::ranges::transform(sum.by_rank, stretch.time_ns_by_rank, sum.by_rank.begin(),
                             std::plus());
    }
    for (const Portion& share : report.critical_path)
      sum_of(share.stretch).critical_on[share.rank] += share.time_ns;
    for (const Portion& share : report.wait_causes)
      sum_of(share.stretch).caused_by[share.rank] += share.time_ns;
  };
  add(base, 0, &StretchPair::base);
  add(changed, base.stretches.size(), &StretchPair::changed);
  std::vector<StretchPair> listed;
  const auto differ = [&](int32_t before, int32_t after) {
    return before >= 0 && partners[before] != after;
  };
  for (auto& [first, pair] : pairs) {
    const Stretch *before = pair.base.lead, *after = pair.changed.lead;
    pair.changed.has_other_ends = before != nullptr && after != nullptr &&
                                  differ(before->from_call, after->from_call) &&
                                  differ(before->call, after->call);
    listed.push_back(std::move(pair));
  }
  return listed;
}

const Stretch& PairNames::lead_of(const StretchPair& pair) {
  const bool is_of_many = pair.base.lead != nullptr && pair.base.lead->region == other_regions;
  return pair.changed.lead == nullptr || is_of_many ? *pair.base.lead : *pair.changed.lead;
}

std::string PairNames::name_of(const StretchPair& pair) const {
  const std::string name = label_of(report_of(pair), lead_of(pair));
  return pair.changed.has_other_ends ? name + " (was " + label_of(base, *pair.base.lead) + ")"
                                     : name;
}

}  // namespace weft
