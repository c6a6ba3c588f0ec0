#include "emulator/analysis/scaling/scaling_parts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "emulator/analysis/diff/disjoint_sets.hpp"
#include "emulator/analysis/diff/site_alignment.hpp"
#include "emulator/analysis/diff/stretch_pairs.hpp"
#include "emulator/analysis/report/stretch_names.hpp"

namespace weft {
namespace {

// Until they are divided, the times are sums over the ranks.
template <class Key>
class Parts {
 public:
  explicit Parts(size_t sizes) : sizes_(sizes) {}

  ScalingPart& operator[](const Key& key) {
    ScalingPart& part = parts_[key];
    part.time_ns.resize(sizes_);
    return part;
  }
  std::vector<ScalingPart> divided(const Scaling& scaling, int32_t ScalingSize::*count) && {
    std::vector<ScalingPart> all;
    for (auto& [key, part] : parts_) {
      for (size_t i = 0; i < sizes_; ++i) part.time_ns[i] /= scaling.runs[i].*count;
      all.push_back(std::move(part));
    }
    return all;
  }

 private:
  size_t sizes_;
  std::map<Key, ScalingPart> parts_;
};

// A part that the largest run lacks loses nothing there, so all go by that run's names.
class PartFinder {
 public:
  PartFinder(std::span<const Report* const> reports, Scaling& scaling)
      : reports_(reports), last_(*reports.back()), scaling_(scaling) {}

  void find() {
    std::vector<ScalingPart> stretches = find_stretches();
    const auto main = std::ranges::max_element(
        stretches, {}, [](const ScalingPart& part) { return part.time_ns[0]; });
    if (main != stretches.end()) {
      scaling_.main_work = main->name;
      scaling_.main_work_ns = main->time_ns;
    }
    scaling_.stretches = losing(std::move(stretches));
    add_calls();
    add_code_and_regions();
  }

 private:
  // With other rank counts, the same code lies between other calls. So the stretches that any run
  // cannot tell apart are one part.
  std::vector<ScalingPart> find_stretches() const {
    std::vector<std::vector<StretchPair>> pairs;
    DisjointSets groups(last_.stretches.size());
    for (const Report* report : reports_) {
      for (const StretchPair& pair : pairs.emplace_back(pair_stretches(*report, last_))) {
        for (const size_t member : pair.changed.members)
          groups.unite(member, pair.changed.members[0]);
      }
    }
    Parts<size_t> parts(reports_.size());
    for (size_t size = 0; size < reports_.size(); ++size) {
      for (const StretchPair& pair : pairs[size]) {
        if (pair.changed.lead == nullptr || pair.changed.lead->kind == "mpi") continue;
        const size_t root = groups.root_of(pair.changed.members[0]);
        const Stretch& longest = last_.stretches[root];
        ScalingPart& part = parts[root];
        part.time_ns[size] += pair.base.time + pair.base.blocked;
        if (!part.name.empty()) continue;
        part.name = describe(last_, longest);
        if (longest.call >= 0) part.call_path = last_.sites[longest.call].call_path;
      }
    }
    return std::move(parts).divided(scaling_, &ScalingSize::threads);
  }

  void add_calls() {
    Parts<std::string> functions(reports_.size());
    Parts<int32_t> paths(reports_.size());
    Parts<std::pair<std::string, int32_t>> waits(reports_.size());
    for (size_t size = 0; size < reports_.size(); ++size) {
      const Report& report = *reports_[size];
      const std::vector<int32_t> partners = align_sites(report, last_);
      const auto add = [&](ScalingPart& part, int32_t call, const std::string& prefix,
                           int64_t time) {
        part.time_ns[size] += time;
        part.name = prefix + describe(last_.sites[call]);
        part.call_path = last_.sites[call].call_path;
      };
      for (const Stretch& stretch : report.stretches) {
        if (stretch.kind != "mpi" || stretch.call < 0) continue;
        const std::string& function = report.sites[stretch.call].function;
        functions[function].name = function;
        functions[function].time_ns[size] += stretch.time_ns + stretch.blocked_ns;
        if (const int32_t call = partners[stretch.call]; call >= 0)
          add(paths[call], call, "", stretch.time_ns + stretch.blocked_ns);
      }
      for (const WaitUsage& wait : report.waits) {
        if (wait.call < 0 || wait.call >= std::ssize(partners) || partners[wait.call] < 0) continue;
        add(waits[{wait.kind, partners[wait.call]}], partners[wait.call],
            fmt::format("{} in ", title_of_wait(wait.kind)), wait.time_ns);
      }
    }
    scaling_.functions = losing(std::move(functions).divided(scaling_, &ScalingSize::ranks));
    scaling_.call_paths = losing(std::move(paths).divided(scaling_, &ScalingSize::ranks));
    scaling_.waits = losing(std::move(waits).divided(scaling_, &ScalingSize::ranks));
  }

  void add_code_and_regions() {
    Parts<std::string> code(reports_.size()), regions(reports_.size());
    for (size_t size = 0; size < reports_.size(); ++size) {
      for (const CodeUsage& usage : reports_[size]->code) {
        ScalingPart& part = code[usage.function];
        part = {usage.function, usage.call_path, std::move(part.time_ns)};
        part.time_ns[size] = usage.time_ns;
      }
      for (const auto& [name, usage] : reports_[size]->regions) {
        regions[name].name = name;
        regions[name].time_ns[size] = usage.time_ns;
      }
    }
    scaling_.regions = losing(std::move(regions).divided(scaling_, &ScalingSize::ranks));
    const auto is_sampled = [](const Report* report) { return is_sampled_whole(*report); };
    if (!std::ranges::all_of(reports_, is_sampled)) return;
    scaling_.code = losing(std::move(code).divided(scaling_, &ScalingSize::threads));
    std::erase_if(scaling_.code, [&](const ScalingPart& part) {
      return part.lost_ns.back() < 3 * sampling_error(part.name);
    });
  }

  // Of what a function loses at the last size.
  int64_t sampling_error(const std::string& function) const {
    const auto error_at = [&](size_t size) {
      const std::vector<CodeUsage>& code = reports_[size]->code;
      const auto found = std::ranges::find(code, function, &CodeUsage::function);
      return found != code.end() ? found->error_ns / scaling_.runs[size].threads : 0;
    };
    const size_t last = reports_.size() - 1;
    return std::llround(std::hypot(error_at(last), ideal_of(error_at(0), last)));
  }

  int64_t ideal_of(int64_t first, size_t size) const {
    return scaling_.weak
               ? first
               : std::llround(static_cast<double>(first) / scaling_.runs[size].ideal_speedup);
  }

  // The first size from which on it holds, but for the very first.
  std::optional<int32_t> ranks_from_which(const auto& holds) const {
    size_t size = reports_.size();
    while (size > 0 && holds(size - 1)) --size;
    if (size == 0 || size == reports_.size()) return std::nullopt;
    return scaling_.runs[size].ranks;
  }

  std::vector<ScalingPart> losing(std::vector<ScalingPart> parts) const {
    std::vector<ScalingPart> found;
    for (ScalingPart& part : parts) {
      for (size_t size = 0; size < reports_.size(); ++size)
        part.lost_ns.push_back(part.time_ns[size] - ideal_of(part.time_ns[0], size));
      const auto stop = ranks_from_which([&](size_t size) {
        const int64_t lost = part.lost_ns[size];
        return lost > 0 && lost * 10 >= part.time_ns[size] &&
               lost * 50 >= reports_[size]->elapsed_ns;
      });
      if (!stop) continue;
      part.stops_at = *stop;
      if (!scaling_.main_work_ns.empty())
        part.takes_over_at = ranks_from_which(
            [&](size_t size) { return part.time_ns[size] > scaling_.main_work_ns[size]; });
      found.push_back(std::move(part));
    }
    std::ranges::stable_sort(found, std::greater(),
                             [](const ScalingPart& part) { return part.lost_ns.back(); });
    return found;
  }

  std::span<const Report* const> reports_;
  const Report& last_;
  Scaling& scaling_;
};

}  // namespace

void add_scaling_parts(std::span<const Report* const> reports, Scaling& scaling) {
  const auto is_comparable = [&](const Report* report) {
    return are_paths_comparable(*report, *reports.back());
  };
  if (std::ranges::all_of(reports, is_comparable)) return PartFinder(reports, scaling).find();
  std::vector<Report> cut;
  std::vector<const Report*> pointers;
  cut.reserve(reports.size());
  for (const Report* report : reports)
    pointers.push_back(&cut.emplace_back(without_paths(*report)));
  PartFinder(pointers, scaling).find();
}

}  // namespace weft
