#include "emulator/analysis/site_alignment.hpp"

#include <algorithm>
#include <array>

namespace weft {
namespace {

using Indices = std::vector<int32_t>;

// Without a symbol, the caller is an offset like the site.
bool has_name(const SiteUsage& site) { return site.caller != site.site; }

class Alignment {
 public:
  Alignment(const std::vector<SiteUsage>& base, const std::vector<SiteUsage>& changed)
      : partners(base.size(), -1), sites_{&base, &changed}, is_taken_(changed.size()) {}

  // Aligns what is left within each group. `key_of` gives a site's group, or "" for none.
  void align_groups(auto key_of, bool in_source_order) {
    std::map<std::string, std::array<Indices, 2>> groups;
    for (const size_t side : {0, 1}) {
      for (int32_t i = 0; i < std::ssize(*sites_[side]); ++i) {
        if (side == 0 ? partners[i] < 0 : !is_taken_[i])
          groups[key_of((*sites_[side])[i])][side].push_back(i);
      }
    }
    groups.erase("");
    for (auto& [key, group] : groups) {
      for (size_t side = 0; in_source_order && side < 2; ++side)
        std::ranges::stable_sort(group[side], {},
                                 [&](int32_t i) { return (*sites_[side])[i].line; });
      align(group[0], group[1]);
    }
  }

  Indices partners;

 private:
  int likeness(int32_t first, int32_t second) const {
    const SiteUsage &a = (*sites_[0])[first], &b = (*sites_[1])[second];
    if (a.function != b.function) return 0;
    return 8 + (a.calls == b.calls ? 2 : 0) + (a.bytes == b.bytes ? 2 : 0) +
           (a.site == b.site ? 1 : 0);
  }

  // The pairing in order with the greatest likeness, as in diff(1).
  void align(const Indices& left, const Indices& right) {
    constexpr size_t most_cells = 16 << 20;
    const size_t width = right.size() + 1;
    if ((left.size() + 1) * width > most_cells) return;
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
        is_taken_[right[j]] = true;
        partners[left[i++]] = right[j++];
      } else {
        here == best[(i + 1) * width + j] ? ++i : ++j;
      }
    }
  }

  std::array<const std::vector<SiteUsage>*, 2> sites_;
  std::vector<bool> is_taken_;
};

}  // namespace

// Within a function, calls keep their order. A binary that has been overwritten gives no names,
// and then the order in which the run first reached the calls must do.
std::vector<int32_t> align_sites(const std::vector<SiteUsage>& base,
                                 const std::vector<SiteUsage>& changed) {
  Alignment alignment(base, changed);
  const auto file_of = [](const SiteUsage& site) {
    return site.site.substr(0, site.site.find_last_of(":+"));
  };
  alignment.align_groups(
      [&](const SiteUsage& site) { return site.line > 0 ? file_of(site) + " " + site.caller : ""; },
      true);
  alignment.align_groups([](const SiteUsage& site) { return has_name(site) ? site.caller : ""; },
                         false);
  alignment.align_groups([](const SiteUsage&) { return "all"; }, false);
  alignment.align_groups([](const SiteUsage& site) { return site.function; }, false);
  return std::move(alignment.partners);
}

}  // namespace weft
