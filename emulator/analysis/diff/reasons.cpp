#include "emulator/analysis/diff/reasons.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "emulator/analysis/report/stretch_names.hpp"
#include "emulator/text/text.hpp"

namespace weft {
namespace {

struct Found {
  Reason reason;
  const StretchPair* pair;
  std::vector<const Stretch*> alike;
};

int64_t at_rank(const std::map<int32_t, int64_t>& times, int32_t rank) {
  return times.contains(rank) ? times.at(rank) : 0;
}

// A rank's change counts as far as its time there is on the slower run's critical path.
void weigh_ranks(const Report& report, const StretchPair& pair, int64_t sign, Reason& reason) {
  const StretchSum& slower = sign > 0 ? pair.changed : pair.base;
  const auto change_at = [&](size_t i) {
    return sign * (pair.changed.by_rank[i] - pair.base.by_rank[i]);
  };
  int64_t largest = 0;
  for (size_t i = 0; i < report.by_rank.size(); ++i) {
    const int32_t rank = report.by_rank[i].rank;
    const double share = std::min(ratio(at_rank(slower.critical_on, rank), slower.by_rank[i]), 1.0);
    const int64_t effect = std::llround(share * static_cast<double>(change_at(i)));
    reason.delta_ns += std::max<int64_t>(effect, 0);
    if (effect <= largest) continue;
    largest = effect;
    reason.rank = rank;
    reason.time_ns = {pair.base.by_rank[i], pair.changed.by_rank[i]};
  }
  reason.ranks = 0;
  for (size_t i = 0; i < report.by_rank.size(); ++i) {
    if (2 * change_at(i) <= sign * reason.time_ns.delta()) continue;
    const int32_t rank = report.by_rank[i].rank;
    ++reason.ranks;
    reason.induced_wait_ns +=
        at_rank(pair.changed.caused_by, rank) - at_rank(pair.base.caused_by, rank);
  }
}

void weigh_slowest(const Report& changed, const StretchPair& pair, int64_t sign, Reason& reason) {
  const auto slowest = std::ranges::max_element(pair.changed.by_rank);
  reason.rank = changed.by_rank[slowest - pair.changed.by_rank.begin()].rank;
  reason.time_ns = {std::ranges::max(pair.base.by_rank), *slowest};
  reason.delta_ns = sign * reason.time_ns.delta();
  reason.induced_wait_ns = pair.changed.caused - pair.base.caused;
}

// The critical paths are as long as the runs, so the changes on them add up to the whole. A stretch
// gets no more of that than its own time has changed: the path may also have moved.
std::optional<Found> reason_in(const PairNames& names, const StretchPair& pair) {
  const int64_t on_path = pair.changed.critical - pair.base.critical, sign = on_path > 0 ? 1 : -1;
  const auto is_small = [&](int64_t time) { return time * 1000 <= names.base.elapsed_ns; };
  if (is_small(std::abs(on_path))) return std::nullopt;
  const Stretch& lead = PairNames::lead_of(pair);
  Reason reason{0, lead.kind, lead.site, lead.from_site, lead.region, names.name_of(pair)};
  const bool has_same_ranks = std::ranges::equal(names.base.by_rank, names.changed.by_rank, {},
                                                 &RankUsage::rank, &RankUsage::rank);
  (has_same_ranks ? weigh_ranks : weigh_slowest)(names.changed, pair, sign, reason);
  if (is_small(reason.delta_ns)) return std::nullopt;
  reason.delta_ns = sign * std::min(reason.delta_ns, std::abs(on_path));
  if (pair.base.lead != nullptr)
    reason.instances.base = instance_of(names.base, *pair.base.lead, reason.rank);
  if (pair.changed.lead != nullptr)
    reason.instances.changed = instance_of(names.changed, *pair.changed.lead, reason.rank);
  const Instance& longest = sign > 0 ? reason.instances.changed : reason.instances.base;
  reason.begin_ns = longest.begin_ns;
  reason.end_ns = longest.end_ns;
  return Found{std::move(reason), &pair};
}

void sort_by_effect(std::vector<Found>& all) {
  std::ranges::stable_sort(all, std::greater(),
                           [](const Found& own) { return std::abs(own.reason.delta_ns); });
}

// A rank's reasons that differ only in the call before them are one.
std::vector<Found> merge_alike(const PairNames& names, std::vector<Found> all) {
  std::vector<Found> merged;
  for (Found& own : all) {
    const Stretch& lead = PairNames::lead_of(*own.pair);
    const auto twin = std::ranges::find_if(merged, [&](const Found& other) {
      return other.reason.rank == own.reason.rank &&
             (other.reason.delta_ns > 0) == (own.reason.delta_ns > 0) &&
             &names.report_of(*other.pair) == &names.report_of(*own.pair) &&
             end_alike(PairNames::lead_of(*other.pair), lead);
    });
    if (twin == merged.end()) {
      merged.push_back(std::move(own));
      continue;
    }
    Reason& sum = twin->reason;
    if (twin->alike.empty()) sum.name += ", also after other calls";
    twin->alike.push_back(&lead);
    sum.delta_ns += own.reason.delta_ns;
    sum.induced_wait_ns += own.reason.induced_wait_ns;
    sum.time_ns = {sum.time_ns.base + own.reason.time_ns.base,
                   sum.time_ns.changed + own.reason.time_ns.changed};
  }
  sort_by_effect(merged);
  return merged;
}

std::string tell(const PairNames& names, const Found& found) {
  const Reason& cause = found.reason;
  const int64_t sign = cause.delta_ns > 0 ? 1 : -1;
  std::string text = fmt::format("{} spends {} in {}", name_rank(names.changed, cause.rank),
                                 signed_duration(cause.time_ns.delta()), cause.description);
  if (names.base.ranks != names.changed.ranks) text += " than the base's slowest rank";
  if (cause.ranks > 1)
    text += fmt::format(", and {} much the same", counted(cause.ranks - 1, "other rank"));
  text += fmt::format(". That {} the elapsed time by {}.", sign > 0 ? "lengthens" : "shortens",
                      duration_text(std::abs(cause.delta_ns)));
  if (cause.induced_wait_ns * sign * 20 > std::abs(cause.delta_ns))
    text += fmt::format(" Summed over the ranks, the others wait {} for it.",
                        signed_duration(cause.induced_wait_ns));
  return text + describe_hottest(PairNames::lead_of(*found.pair));
}

}  // namespace

std::string signed_duration(int64_t time) {
  return duration_text(std::abs(time)) + (time < 0 ? " less" : " more");
}

std::vector<std::string> add_reasons(const PairNames& names, std::span<const StretchPair> pairs,
                                     Comparison& comparison) {
  std::vector<Found> all;
  for (const StretchPair& pair : pairs) {
    if (auto found = reason_in(names, pair)) all.push_back(std::move(*found));
  }
  sort_by_effect(all);
  const int64_t change = comparison.elapsed_ns.delta();
  comparison.rest_ns = change;
  std::vector<std::string> sentences;
  for (Found& found : merge_alike(names, std::move(all))) {
    Reason& reason = found.reason;
    reason.description =
        describe(names.report_of(*found.pair), PairNames::lead_of(*found.pair), found.alike);
    comparison.rest_ns -= reason.delta_ns;
    const bool is_cause = (reason.delta_ns > 0) == (change >= 0);
    (is_cause ? comparison.causes : comparison.offsets).push_back(reason);
    if (is_cause && sentences.size() < 3 &&
        (sentences.empty() || std::abs(reason.delta_ns) * 10 >= std::abs(change)))
      sentences.push_back(tell(names, found));
  }
  return sentences;
}

}  // namespace weft
