#include "emulator/analysis/diff/site_alignment.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <set>
#include <utility>

namespace weft {
namespace {

using Indices = std::vector<int32_t>;

// Without a symbol, the caller is an offset like the site.
bool has_name(const SiteUsage& site) { return site.caller != site.site; }

// Its callers: by name alone, which edits leave as it is; or with their sites.
std::string callers_of(const SiteUsage& site, bool with_sites) {
  std::string text;
  for (size_t i = 1; i < site.call_path.size(); ++i) {
    const auto& [function, place] = site.call_path[i];
    text += "\n" + (function != place ? function : "") + (with_sites ? " " + place : "");
  }
  return text;
}

// Those of its path, the outermost first.
std::vector<int> lines_of(const SiteUsage& site) {
  std::vector<int> lines;
  for (size_t i = site.call_path.size(); i-- > 1;) {
    const std::string& place = site.call_path[i].site;
    lines.push_back(static_cast<int>(std::strtol(&place[place.rfind(':') + 1], nullptr, 10)));
  }
  lines.push_back(site.line);
  return lines;
}

bool has_rebuilt_binary(const Report& base, const Report& changed) {
  return std::ranges::any_of(base.binaries, [&](const auto& binary) {
    const auto other = changed.binaries.find(binary.first);
    return other != changed.binaries.end() && other->second != binary.second;
  });
}

// For each site, the mean rank's time in the code before it, and in that after it.
using Around = std::vector<std::array<double, 2>>;

Around work_around(const Report& report) {
  Around around(report.sites.size());
  for (const Stretch& stretch : report.stretches) {
    if (stretch.kind != "compute") continue;
    if (stretch.call >= 0) around[stretch.call][0] += static_cast<double>(stretch.spread.mean_ns);
    if (stretch.from_call >= 0)
      around[stretch.from_call][1] += static_cast<double>(stretch.spread.mean_ns);
  }
  return around;
}

class Alignment {
 public:
  Alignment(const Report& base, const Report& changed)
      : partners(base.sites.size(), -1),
        sites_{&base.sites, &changed.sites},
        around_{work_around(base), work_around(changed)},
        is_open_{std::vector(base.sites.size(), true), std::vector(changed.sites.size(), true)} {}

  // In a binary that both runs have, a site is its address, or the line that it is a copy of. But
  // its callers may be in one that has changed.
  void pair_unchanged(const Report& base, const Report& changed) {
    const auto address_of = [](const SiteUsage& site) {
      return std::tuple(site.function, site.build_id, site.offset, callers_of(site, true));
    };
    const auto name_of = [](const SiteUsage& site) {
      return std::tuple(site.function, site.caller, site.site, callers_of(site, true));
    };
    const auto is_settled = [may_move = has_rebuilt_binary(base, changed)](const Report& other,
                                                                           const SiteUsage& site) {
      return has_binary(other, site) && (!may_move || site.call_path.size() < 2);
    };
    std::map<decltype(address_of({})), int32_t> by_address;
    std::map<decltype(name_of({})), int32_t> by_name;
    for (int32_t i = 0; const SiteUsage& site : changed.sites) {
      by_address[address_of(site)] = by_name[name_of(site)] = i;
      is_open_[1][i++] = !is_settled(base, site);
    }
    std::set<int32_t> taken;
    for (size_t i = 0; i < base.sites.size(); ++i) {
      const SiteUsage& site = base.sites[i];
      if (!is_settled(changed, site)) continue;
      is_open_[0][i] = false;
      const auto same = by_address.find(address_of(site));
      const auto namesake = by_name.find(name_of(site));
      const int32_t partner = same != by_address.end()    ? same->second
                              : namesake != by_name.end() ? namesake->second
                                                          : -1;
      if (partner < 0 || !taken.insert(partner).second) continue;
      partners[i] = partner;
      is_open_[1][partner] = false;
    }
  }

  // Aligns what is left within each group. `key_of` gives a site's group, or "" for none.
  void align_groups(auto key_of, bool in_source_order) {
    std::map<std::string, std::array<Indices, 2>> groups;
    for (const size_t side : {0, 1}) {
      for (int32_t i = 0; i < std::ssize(*sites_[side]); ++i) {
        if (is_open_[side][i]) groups[key_of((*sites_[side])[i])][side].push_back(i);
      }
    }
    groups.erase("");
    for (auto& [key, group] : groups) {
      for (size_t side = 0; in_source_order && side < 2; ++side)
        std::ranges::stable_sort(group[side], {},
                                 [&](int32_t i) { return lines_of((*sites_[side])[i]); });
      align(group[0], group[1]);
    }
  }

  Indices partners;

 private:
  int likeness(int32_t first, int32_t second) const {
    const SiteUsage &a = (*sites_[0])[first], &b = (*sites_[1])[second];
    if (a.function != b.function) return 0;
    // An added call of the same function is told from an old one by the work on either side.
    double alike = 0;
    for (const size_t side : {0, 1}) {
      const auto [less, more] = std::minmax(around_[0][first][side], around_[1][second][side]);
      alike += (less + 1e4) / (more + 1e4);
    }
    return 800 + (a.calls == b.calls ? 200 : 0) + (a.bytes == b.bytes ? 200 : 0) +
           static_cast<int>(100 * alike) + (a.site == b.site ? 10 : 0);
  }

  // The pairing in order with the greatest likeness, as in diff(1).
  void align(const Indices& left, const Indices& right) {
    constexpr size_t max_cells = 16 << 20;
    const size_t width = right.size() + 1;
    if ((left.size() + 1) * width > max_cells) return;
    std::vector<int> best((left.size() + 1) * width);
    for (size_t i = left.size(); i-- > 0;) {
      for (size_t j = right.size(); j-- > 0;)
        best[i * width + j] =
            std::max({best[(i + 1) * width + j], best[i * width + j + 1],
                      best[(i + 1) * width + j + 1] + likeness(left[i], right[j])});
    }
    for (size_t i = 0, j = 0; i < left.size() && j < right.size();) {
      const int like = likeness(left[i], right[j]), here = best[i * width + j];
      if (like > 0 && here == best[(i + 1) * width + j + 1] + like) {
        is_open_[0][left[i]] = is_open_[1][right[j]] = false;
        partners[left[i++]] = right[j++];
      } else if (here == best[(i + 1) * width + j]) {
        ++i;
      } else {
        ++j;
      }
    }
  }

  std::array<const std::vector<SiteUsage>*, 2> sites_;
  std::array<Around, 2> around_;
  std::array<std::vector<bool>, 2> is_open_;  // Whether each site may yet get a partner.
};

}  // namespace

bool has_binary(const Report& report, const SiteUsage& site) {
  return !site.build_id.empty() && std::ranges::any_of(report.binaries, [&](const auto& binary) {
    return binary.second == site.build_id;
  });
}

// Within a function, calls keep their order. A binary that has been overwritten gives no names,
// and then the order in which the run first reached the calls must do.
std::vector<int32_t> align_sites(const Report& base, const Report& changed) {
  Alignment alignment(base, changed);
  alignment.pair_unchanged(base, changed);
  const auto file_of = [](const SiteUsage& site) {
    return site.site.substr(0, site.site.find_last_of(":+"));
  };
  for (const bool by_path : {true, false}) {
    const auto callers = [&](const SiteUsage& site) {
      return by_path ? callers_of(site, false) : "";
    };
    alignment.align_groups(
        [&](const SiteUsage& site) {
          return site.line > 0 ? file_of(site) + " " + site.caller + callers(site) : "";
        },
        true);
    alignment.align_groups(
        [&](const SiteUsage& site) { return has_name(site) ? site.caller + callers(site) : ""; },
        false);
  }
  alignment.align_groups([](const SiteUsage&) { return "all"; }, false);
  alignment.align_groups([](const SiteUsage& site) { return site.function; }, false);
  return std::move(alignment.partners);
}

bool are_paths_comparable(const Report& base, const Report& changed) {
  const auto has_paths = [](const Report& report) {
    return std::ranges::any_of(report.sites,
                               [](const SiteUsage& site) { return site.call_path.size() > 1; });
  };
  // By binary: whether each run has symbols for it, and lines.
  std::map<std::string, std::array<std::optional<std::pair<bool, bool>>, 2>> names;
  for (size_t side = 0; side < 2; ++side) {
    for (const SiteUsage& site : (side == 0 ? base : changed).sites) {
      auto& known = names[site.build_id][side];
      const auto [symbols, lines] = known.value_or(std::pair(false, false));
      known = {symbols || has_name(site), lines || site.line > 0};
    }
  }
  return has_paths(base) == has_paths(changed) &&
         std::ranges::none_of(names, [](const auto& binary) {
           const auto& [before, after] = binary.second;
           return !binary.first.empty() && before && after && before != after;
         });
}

Report without_paths(Report report) {
  std::map<std::tuple<std::string, std::string, std::string>, int32_t> places;
  std::vector<int32_t> place_of;
  for (SiteUsage& site : std::exchange(report.sites, {})) {
    const auto [place, is_new] =
        places.try_emplace({site.function, site.caller, site.site}, report.sites.size());
    place_of.push_back(place->second);
    site.call_path.clear();
    site.name.clear();
    if (is_new) {
      report.sites.push_back(site);
    } else {
      report.sites[place->second].calls += site.calls;
      report.sites[place->second].bytes += site.bytes;
    }
  }
  const auto renumber = [&](int32_t& call) {
    call = call >= 0 && call < std::ssize(place_of) ? place_of[call] : -1;
  };
  for (Stretch& stretch : report.stretches) {
    renumber(stretch.from_call);
    renumber(stretch.call);
  }
  for (WaitUsage& wait : report.waits) renumber(wait.call);
  return report;
}

}  // namespace weft
