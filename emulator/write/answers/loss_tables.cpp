#include "emulator/write/answers/loss_tables.hpp"

#include "emulator/analysis/report/budget.hpp"
#include "emulator/analysis/report/step_findings.hpp"
#include "emulator/analysis/report/stretch_names.hpp"
#include "emulator/write/answers/cells.hpp"

namespace weft {

void add_advice_and_budget(const Report& report, Page& page) {
  std::vector<Page::Row> rows;
  for (const Advice& advice : report.advice) rows.push_back({advice.text});
  page.whole_table("Advice, with what each change alone would save", {""}, std::exchange(rows, {}));
  for (const BudgetPart& part : budget_parts) {
    if (report.budget.*part.share >= least_listed_share)
      rows.push_back({std::string(part.title), percent_text(report.budget.*part.share)});
  }
  if (report.elapsed_ns > 0)
    page.whole_table("Budget of all threads' time", {"part", ">share"}, rows);
}

void add_step_tables(const Report& report, Page& page) {
  const Steps& steps = report.steps;
  if (steps.count == 0) return;
  std::vector<Page::Row> rows = {{std::to_string(steps.count), duration_text(steps.median_ns),
                                  "all, counted by " + describe(report.sites[steps.call])}};
  for (const StepKind& kind : steps.kinds)
    rows.push_back({std::to_string(kind.count), duration_text(kind.median_ns),
                    "those with " + describe(report.sites[kind.call])});
  const std::string ends =
      report.partial
          ? ""
          : fmt::format(", between {} of start-up and {} of shut-down",
                        duration_text(steps.startup_ns), duration_text(steps.shutdown_ns));
  page.table(fmt::format("Steps of rank {}{}", steps.rank, ends), {">steps", ">median", "which"},
             rows.size(), [&](size_t i) { return rows[i]; });
  page.table("Slow steps", {">step", ">time", "what is different"}, steps.outliers.size(),
             [&](size_t i) {
               const StepOutlier& outlier = steps.outliers[i];
               return Page::Row{std::to_string(outlier.index), duration_text(outlier.time_ns),
                                describe_excess(report, outlier)};
             });
}

void add_openmp_tables(const Report& report, Page& page) {
  page.table("Parallel regions",
             {"at", ">runs", ">threads", ">time", ">idle at barriers", ">waiting for locks"},
             report.parallel_regions.size(), [&](size_t i) {
               const ParallelRegion& region = report.parallel_regions[i];
               return Page::Row{region.site,
                                std::to_string(region.count),
                                std::to_string(region.threads),
                                duration_text(region.time_ns),
                                time_cell(region.imbalance_ns),
                                time_cell(region.lock_ns)};
             });
  page.table("Serial parts", {"from .. to", ">time", ">other threads idle"},
             report.serial_parts.size(), [&](size_t i) {
               const SerialPart& part = report.serial_parts[i];
               return Page::Row{label_of(report, report.stretches[part.stretch]),
                                duration_text(part.time_ns), duration_text(part.idle_ns)};
             });
}

void add_file_tables(const Report& report, Page& page) {
  const auto row_of = [](const std::string& name, const Usage& usage) {
    return Page::Row{name,
                     std::to_string(usage.calls),
                     duration_text(usage.time_ns),
                     size_cell(usage.bytes_sent),
                     size_cell(usage.bytes_received),
                     at_rank(usage.spread.max_ns, usage.spread.max_rank)};
  };
  std::vector<std::pair<std::string, Usage>> files(report.files.begin(), report.files.end());
  std::ranges::stable_sort(files, std::greater(),
                           [](const auto& file) { return file.second.time_ns; });
  page.table("Files", {"file", ">calls", ">time", ">written", ">read", ">most [rank]"},
             files.size(), [&](size_t i) { return row_of(files[i].first, files[i].second); });
  page.table("File I/O outside MPI, by site",
             {"site", ">calls", ">time", ">written", ">read", ">most [rank]", "file"},
             report.file_sites.size(), [&](size_t i) {
               const FileSite& site = report.file_sites[i];
               Page::Row row = row_of(site.name, site);
               row.push_back(site.file + (site.has_other_files ? " and others" : ""));
               return row;
             });
}

}  // namespace weft
