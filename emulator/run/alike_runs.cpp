#include "emulator/run/alike_runs.hpp"

#include <fmt/ranges.h>

#include "emulator/mpi/definitions.hpp"
#include "emulator/run/open_trace.hpp"
#include "emulator/trace/identity.hpp"

namespace weft {
namespace {

struct Launched {
  explicit Launched(const fs::path& run) {
    Anomalies anomalies;
    Trace trace = open_trace(run, anomalies);
    command = identity_of(trace).command;
    for (const Program& program : programs_of(trace)) ranks.push_back(program.ranks);
    is_whole = is_complete(trace, anomalies);
    size = {trace.rank_count, trace.models.contains(ModelId::openmp) ? trace.threads.size() : 0};
    builds = mpi::read_definitions(trace, anomalies, Workers::alone()).builds;
  }

  // Empty if it does not.
  std::string how_it_differs(const Launched& newest) const {
    if (command != newest.command) return "another command line";
    if (!is_whole) return "incomplete";
    if (ranks != newest.ranks) return "other ranks";
    return other_build(newest);
  }

  std::string other_build(const Launched& newest) const {
    for (const auto& [name, id] : builds) {
      const auto other = newest.builds.find(name);
      if (other != newest.builds.end() && other->second != id) return "another build of " + name;
    }
    return "";
  }

  std::string command;
  std::vector<std::vector<int>> ranks;  // By program.
  std::map<std::string, std::string> builds;
  std::pair<int32_t, size_t> size;
  bool is_whole = false;
};

std::string list_runs(const std::vector<fs::path>& runs) {
  constexpr size_t max_named = 6;
  std::vector<std::string> names;
  for (const fs::path& run : std::span(runs).last(std::min(runs.size(), max_named)))
    names.push_back(run.filename());
  return fmt::format(
      "{}{}", fmt::join(names, ", "),
      runs.size() > max_named ? fmt::format(" and {} older", runs.size() - max_named) : "");
}

}  // namespace

AlikeRuns find_alike_runs(const fs::path& path) {
  const std::vector<fs::path> all = runs_in(path);
  if (all.size() == 1) return {{path}};
  const Launched newest(all.back());
  AlikeRuns runs;
  for (const fs::path& run : std::span(all).first(all.size() - 1)) {
    std::string reason;
    try {
      reason = Launched(run).how_it_differs(newest);
    } catch (const Refusal&) {
      reason = "cannot be read";
    }
    (reason.empty() ? runs.taken : runs.left_out[reason]).push_back(run);
  }
  runs.taken.push_back(all.back());
  return runs;
}

AlikeRuns find_runs_of_each_size(const fs::path& path) {
  const std::vector<fs::path> all = runs_in(path);
  if (all.size() == 1) return {{path}};
  AlikeRuns runs;
  std::vector<Launched> newest;  // Of each size, and the very newest first.
  for (auto run = all.rbegin(); run != all.rend(); ++run) {
    std::string reason;
    try {
      const Launched own(*run);
      const auto peer = std::ranges::find(newest, own.size, &Launched::size);
      reason = !own.is_whole          ? "incomplete"
               : peer != newest.end() ? own.how_it_differs(*peer)
               : !newest.empty()      ? own.other_build(newest[0])
                                      : "";
      if (reason.empty() && peer == newest.end()) newest.push_back(own);
    } catch (const Refusal&) {
      reason = "cannot be read";
    }
    std::vector<fs::path>& list = reason.empty() ? runs.taken : runs.left_out[reason];
    list.insert(list.begin(), *run);
  }
  return runs;
}

std::string describe_choice(const fs::path& path, const AlikeRuns& runs) {
  size_t count = runs.taken.size();
  std::string others;
  for (const auto& [reason, left] : runs.left_out) {
    count += left.size();
    others += fmt::format("; not {} ({})", list_runs(left), reason);
  }
  return fmt::format("{} holds {} runs; taking {}: {}{}", path.string(), count, runs.taken.size(),
                     list_runs(runs.taken), others);
}

}  // namespace weft
