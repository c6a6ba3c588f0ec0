#include "emulator/analysis/inspect/problems.hpp"

#include "emulator/text/text.hpp"

namespace weft {

void Problems::add(const Case& found, Words words) {
  std::vector<Place> places;
  for (const mpi::Call& call : found.calls) {
    if (std::ranges::count(places, Place{call.function, call.site}) == 0)
      places.emplace_back(call.function, call.site);
  }
  std::vector<Place> sorted = places;
  std::ranges::sort(sorted);
  Entry*& entry = by_calls_[{found.kind, found.variant, std::move(sorted)}];
  if (entry == nullptr) {
    entry = &entries_.emplace_back(Entry{found, std::move(words), 0, {}, std::move(places)});
  } else {
    if (found.is_error && !entry->first.is_error) entry->words = std::move(words);
    entry->first.is_error = entry->first.is_error || found.is_error;
    entry->first.can_stop_job = entry->first.can_stop_job || found.can_stop_job;
    entry->first.count += found.count;
  }
  ++entry->cases;
  entry->ranks.insert(found.ranks.begin(), found.ranks.end());
  for (const mpi::Call& call : found.calls) {
    const int32_t rank = wording_.rank_of(call);
    entry->ranks_at[{call.function, call.site}].insert(rank);
    if (found.ranks.empty()) entry->ranks.insert(rank);
  }
}

void Problems::doubt_all_but_failures() {
  for (Entry& entry : entries_) {
    const ProblemKind kind = entry.first.kind;
    if (kind != ProblemKind::failed_call && kind != ProblemKind::died_first)
      entry.first.is_error = false;
  }
}

Problem Problems::problem_of(const Entry& entry) const {
#define WEFT_ROW(name) #name,
  constexpr std::array names = {WEFT_PROBLEM_KINDS(WEFT_ROW)};
#undef WEFT_ROW
  const Case& first = entry.first;
  Problem problem{names[static_cast<size_t>(first.kind)], first.is_error ? "error" : "warning"};
  // One case keeps its order, as that of a cycle.
  const bool keeps_order = entry.cases == 1 && first.ranks.size() == entry.ranks.size();
  problem.ranks = keeps_order ? first.ranks : std::vector(entry.ranks.begin(), entry.ranks.end());
  problem.count = static_cast<int64_t>(first.count);
  problem.text = capitalised(entry.words());
  if (first.count > 1)
    problem.text +=
        fmt::format(" This happens {} times, on {}.", first.count, name_ranks(problem.ranks));
  for (const Place& place : entry.places) {
    const Site& site = wording_.model.sites()[place.second];
    const auto& ranks = entry.ranks_at.at(place);
    problem.calls.push_back({std::string(mpi::spec_of(place.first).name()),
                             site.place,
                             {ranks.begin(), ranks.end()},
                             call_path_of(site)});
    if (place.second != no_site && std::ranges::count(problem.sites, site.place) == 0)
      problem.sites.push_back(site.place);
  }
  return problem;
}

std::vector<Problem> Problems::list(Audience audience) const {
  // In a job that is cut short, a rank may only not have come yet.
  const auto is_passing = [](const Case& found) {
    return !found.is_error && (found.kind == ProblemKind::absent_from_collective ||
                               found.kind == ProblemKind::near_miss);
  };
  const bool is_check = audience == Audience::check;
  std::vector<const Entry*> chosen;
  for (const Entry& entry : entries_) {
    if (is_check ? !is_passing(entry.first) : entry.first.can_stop_job) chosen.push_back(&entry);
  }
  std::ranges::stable_sort(chosen, {}, [&](const Entry* entry) {
    return std::pair(is_check && !entry->first.is_error, entry->first.kind);
  });
  std::vector<Problem> problems;
  problems.reserve(chosen.size());
  for (const Entry* entry : chosen) problems.push_back(problem_of(*entry));
  return problems;
}

}  // namespace weft
