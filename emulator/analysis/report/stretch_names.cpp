#include "emulator/analysis/report/stretch_names.hpp"

#include "emulator/mpi/dependence.hpp"
#include "emulator/text/text.hpp"

namespace weft {
namespace {

// Saved reports of weft 0.1.0 have no names.
std::string place_of(const SiteUsage& site) {
  return site.name.empty() ? site_text(site.site, site.caller) : site.name;
}

// For code that is all of one of OpenMP's constructs; else empty.
std::string construct_of(const Report& report, const Stretch& stretch) {
  if (stretch.kind != "compute" || stretch.from_call < 0 || stretch.call < 0) return "";
  const SiteUsage &from = report.sites[stretch.from_call], &to = report.sites[stretch.call];
  if (from.site != to.site) return "";
  if (from.function == "omp parallel" && to.function == "omp end parallel")
    return "parallel region at " + place_of(from);
  if (from.function == "omp critical" && to.function == "omp end critical")
    return "critical section at " + place_of(from);
  if (from.function == "omp_set_lock" && to.function == "omp_unset_lock")
    return "code under the lock at " + place_of(from);
  return "";
}

bool is_call(const Stretch& stretch) {
  return stretch.kind != "compute" && stretch.kind != "paused";
}

}  // namespace

bool is_file_io(const Report& report, const Stretch& stretch) {
  return stretch.kind == "io" || (stretch.kind == "mpi" && stretch.call >= 0 &&
                                  report.sites[stretch.call].function.starts_with("MPI_File_"));
}

std::string list_programs(const Report& report) {
  constexpr size_t max_named = 4;
  const size_t count = report.programs.size();
  std::string text;
  for (size_t i = 0; i < count; ++i) {
    if (i == max_named) return fmt::format("{} and {} more", text, count - i);
    if (i > 0) text += i + 1 == count ? " and " : ", ";
    text += fmt::format("{} ({})", report.programs[i].name, name_ranks(report.programs[i].ranks));
  }
  return text;
}

std::string name_rank(const Report& report, int32_t rank) {
  for (const ProgramUsage& program : report.programs) {
    if (report.programs.size() > 1 && std::ranges::binary_search(program.ranks, rank))
      return fmt::format("Rank {} ({})", rank, program.name);
  }
  return fmt::format("Rank {}", rank);
}

std::string describe(const SiteUsage& site) {
  return site.site == "unknown" ? site.function : site.function + " at " + place_of(site);
}

bool end_alike(const Stretch& a, const Stretch& b) {
  return a.call == b.call && a.kind == b.kind && a.region == b.region && a.file_call == b.file_call;
}

std::string describe(const Report& report, const Stretch& stretch,
                     std::span<const Stretch* const> alike) {
  const auto end = [&](int32_t call, const char* otherwise) {
    return call >= 0 ? describe(report.sites[call]) : otherwise;
  };
  const std::string region =
      stretch.region.empty() ? "" : fmt::format(" (region {})", stretch.region);
  if (stretch.kind == "io") return stretch.file_call + region;
  if (is_call(stretch))
    return end(stretch.call,
               stretch.kind == "openmp" ? "OpenMP's runtime" : "the time after its exit") +
           region;
  if (const std::string construct = construct_of(report, stretch); !construct.empty())
    return "the " + construct + region;
  std::string start = end(stretch.from_call, "the start");
  if (alike.size() == 1) start += fmt::format(" (or {})", end(alike[0]->from_call, "the start"));
  if (alike.size() > 1) start += fmt::format(" (or {} other calls)", alike.size());
  return fmt::format("the {} between {} and {}{}",
                     stretch.kind == "paused" ? "unrecorded time" : "code", start,
                     end(stretch.call, "the end"), region);
}

std::string describe_hottest(const Stretch& stretch) {
  if (stretch.hottest.empty()) return "";
  return fmt::format(" That code spends {} of its time in `{}`.",
                     percent_text(std::min(ratio(stretch.hottest_ns, stretch.time_ns), 1.0)),
                     stretch.hottest);
}

std::string label_of(const Report& report, const Stretch& stretch) {
  const auto end = [&](int32_t call, const char* otherwise) -> std::string {
    if (call < 0) return otherwise;
    // An imported site may lack both a line and an address.
    const SiteUsage& site = report.sites[call];
    if (site.site == "unknown") return site.function;
    return site.line == 0 && site.site.find("+0x") == std::string::npos ? describe(site)
                                                                        : place_of(site);
  };
  if (is_call(stretch)) return describe(report, stretch);
  if (std::string construct = construct_of(report, stretch);
      !construct.empty() && stretch.region.empty())
    return construct;
  std::string from = end(stretch.from_call, "start");
  const std::string to = end(stretch.call, "end");
  // What both end with is said once.
  if (const size_t function = from.find(" in ");
      function != std::string::npos && to.find(" in ") + from.size() - function == to.size() &&
      to.ends_with(from.substr(function)))
    from.erase(function);
  return fmt::format("{} .. {}{}{}", from, to, stretch.kind == "paused" ? " (paused)" : "",
                     stretch.region.empty() ? "" : fmt::format(" (region {})", stretch.region));
}

Instance instance_of(const Report& report, const Stretch& stretch, int32_t rank) {
  for (const std::vector<Portion>* portions : {&report.wait_causes, &report.critical_path}) {
    for (const Portion& own : *portions) {
      if (own.rank == rank && &report.stretches[own.stretch] == &stretch &&
          own.end_ns > own.begin_ns)
        return {rank, own.begin_ns, own.end_ns};
    }
  }
  return {stretch.spread.max_rank, stretch.begin_ns, stretch.end_ns};
}

std::string_view title_of_wait(std::string_view kind) {
  const auto found = std::ranges::find(mpi::wait_kinds, kind, &mpi::WaitKindSpec::name);
  return found != mpi::wait_kinds.end() ? found->title : kind;
}

}  // namespace weft
