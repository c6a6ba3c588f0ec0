#include "emulator/write/html/html_page.hpp"

#include "emulator/analysis/inspect/snapshot.hpp"
#include "emulator/files/output_file.hpp"
#include "emulator/write/answers/path_tree.hpp"
#include "emulator/write/html/flame.hpp"
#include "emulator/write/html/markup.hpp"
#include "emulator/write/html/packed_data.hpp"
#include "emulator/write/html/source_lines.hpp"

namespace weft {
namespace {

void keep_first(auto& items, size_t most) { items.resize(std::min(items.size(), most)); }

void add_end_of_run(const ShownRun& shown, PageRun& run) {
  Anomalies reported_by_the_measurement;
  Snapshot& snapshot =
      run.snapshot.emplace(shown.checked.end ? *shown.checked.end
                                             : take_snapshot(*shown.run, std::nullopt, false,
                                                             reported_by_the_measurement));
  constexpr size_t max_branches = 40;
  for (const PathTreeFrame& frame : path_tree_of(snapshot, shown.measurement->window, max_branches))
    run.path_tree.push_back({frame.ranks, frame.indented_function, frame.site});
  snapshot.queued = {};
  snapshot.communicators = {};
  for (RankStatus& rank : snapshot.ranks) {
    rank.requests = {};
    rank.call_path = {};
    rank.other_threads = {};
  }
}

// What does not depend on the page's size.
PageRun analyse(const ShownRun& shown, bool is_alone) {
  PageRun run;
  if (shown.measurement == nullptr) return run;
  const Measurement& measured = *shown.measurement;
  if (!shown.report->complete && measured.window.to >= measured.outline.reached)
    add_end_of_run(shown, run);
  if (!is_alone) return run;
  run.flame = flame_of(measured, *shown.report);
  if (shown.shows_source) run.sources = sources_of(measured, *shown.report);
  run.verdict = shown.checked.verdict;
  return run;
}

// For a reader without scripts.
std::string plain_text(const PageData& data) {
  std::string text;
  for (const ShownFinding& finding : data.findings)
    text += "<p>" + html::escaped(finding.text) + "</p>";
  if (data.comparison) return text;
  for (const Advice& advice : data.runs[0].report.advice)
    text += "<p>" + html::escaped(advice.text) + "</p>";
  return text;
}

}  // namespace

void CheckOfPage::check(const mpi::Run& run, const Selection& selection, Anomalies of_opening) {
  constexpr size_t max_problems = 200;
  if (!can_check(run.trace) || selection.from > run.trace.kept_from || selection.to != never ||
      !selection.ranks.empty())
    return;
  Snapshot snapshot;
  Verdict& found = verdict.emplace(check_run(run, of_opening, &snapshot));
  if (!snapshot.complete) end = std::move(snapshot);
  if (found.problems.size() > max_problems)
    found.findings.push_back(
        fmt::format("These are the first {}; weft check lists all.", max_problems));
  keep_first(found.problems, max_problems);
}

void write_html_page(const fs::path& path, std::span<const ShownRun> runs,
                     const Comparison* comparison) {
  constexpr size_t max_bytes = 9'500'000;
  OutputFile file(path);
  std::vector<PageRun> analysed;
  for (const ShownRun& run : runs) analysed.push_back(analyse(run, runs.size() == 1));
  for (size_t budget = picture_budget(runs.size()).items; budget >= 1000; budget /= 2) {
    const size_t max_rows = budget / 80;
    PageData data{.version = WEFT_VERSION, .runs = analysed};
    for (size_t i = 0; i < runs.size(); ++i) {
      add_tables(*runs[i].report, max_rows, data.runs[i]);
      if (runs[i].measurement != nullptr)
        data.runs[i].picture =
            take_picture(*runs[i].run, *runs[i].measurement, *runs[i].report, {budget});
    }
    if (comparison != nullptr) {
      Comparison& shown = data.comparison.emplace(*comparison);
      for (auto* rows : {&shown.stretches, &shown.sites, &shown.regions}) {
        if (rows->size() > max_rows)
          data.runs[1].notes["comparison"] = fmt::format(
              "A table has at most the {} largest changes; weft diff --json has all.", max_rows);
        keep_first(*rows, max_rows);
      }
    }
    data.findings = findings_of(data, *runs.back().report);
    const std::string page =
        absl::StrReplaceAll(html::page, {{"/*STYLE*/", html::style},
                                         {"/*SCRIPT*/", html::script},
                                         {"<!--FINDINGS-->", plain_text(data)},
                                         {"<!--DATA-->", pack_page_data(data)}});
    if (page.size() > max_bytes) continue;
    file.append(page);
    return file.commit();
  }
  throw Refusal("{} cannot hold this run in 10 MB; choose fewer ranks with --ranks", path.string());
}

}  // namespace weft
