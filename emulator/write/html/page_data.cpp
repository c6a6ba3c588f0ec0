#include "emulator/write/html/page_data.hpp"

#include "emulator/analysis/report/budget.hpp"
#include "emulator/analysis/report/factors.hpp"
#include "emulator/analysis/report/step_findings.hpp"
#include "emulator/analysis/report/stretch_names.hpp"
#include "emulator/text/text.hpp"

namespace weft {
namespace {

class TableCutter {
 public:
  TableCutter(size_t max_rows, PageRun& run) : max_rows_(max_rows), run_(run) {}

  template <class Row>
  void cut(const char* key, std::vector<Row>& rows, auto time_of) const {
    if (rows.size() <= max_rows_) return;
    run_.notes[key] = fmt::format(
        "These are the {} longest of {} rows; weft report --json has all.", max_rows_, rows.size());
    std::ranges::stable_sort(rows, std::greater(), time_of);
    rows.resize(max_rows_);
  }
  template <class Row>
  void cut(const char* key, ByName<Row>& rows) const {
    std::vector<std::pair<std::string, Row>> all(rows.begin(), rows.end());
    cut(key, all, [](const auto& row) { return row.second.time_ns; });
    rows = {all.begin(), all.end()};
  }

 private:
  size_t max_rows_;
  PageRun& run_;
};

// Too many pairs are summed in blocks of ranks.
ShownTraffic traffic_of(const std::vector<Traffic>& flows, size_t max_pairs) {
  ShownTraffic shown;
  std::map<std::pair<int32_t, int32_t>, std::pair<int64_t, int64_t>> sums;
  for (;; shown.block *= 2) {
    sums.clear();
    for (auto flow = flows.begin(); flow != flows.end() && sums.size() <= max_pairs; ++flow) {
      auto& [messages, bytes] = sums[{flow->from / shown.block, flow->to / shown.block}];
      messages += flow->messages;
      bytes += flow->bytes;
    }
    if (sums.size() <= max_pairs) break;
  }
  for (const auto& [pair, sum] : sums) {
    shown.senders.push_back(pair.first * shown.block);
    shown.hops.push_back((pair.second - pair.first) * shown.block);
    shown.messages.push_back(sum.first);
    shown.bytes.push_back(sum.second);
  }
  return shown;
}

// As the findings sum them.
std::vector<ShownPortion> causes_of(const Report& report, std::span<const std::string> labels) {
  std::vector<ShownPortion> causes;
  std::map<std::tuple<int32_t, int32_t, std::string_view, std::string_view, std::string_view>,
           size_t>
      places;
  for (const Portion& own : report.wait_causes) {
    const Stretch& stretch = report.stretches[own.stretch];
    const auto [place, is_new] = places.try_emplace(
        {own.rank, stretch.call, stretch.kind, stretch.region, stretch.file_call}, causes.size());
    if (is_new) causes.push_back({own, labels[own.stretch]});
    ShownPortion& sum = causes[place->second];
    if (!is_new) sum.time_ns += own.time_ns;
    if (sum.labels.size() == 1) sum.label += ", also after other calls";
    sum.labels.push_back(labels[own.stretch]);
  }
  return causes;
}

void add_waits(const Report& report, std::span<const std::string> labels, size_t max_rows,
               PageRun& run) {
  int64_t listed = 0, all = 0;
  for (const WaitUsage& wait :
       std::span(report.waits).first(std::min(report.waits.size(), max_rows))) {
    run.waits.push_back({wait, std::string(title_of_wait(wait.kind)),
                         describe(report.sites[wait.call]), labels[wait.cause]});
    run.waits.back().call_path = {};
    listed += wait.time_ns;
  }
  for (const auto& [kind, time] : report.wait_kinds) all += time;
  if (listed < all - all / 1000)
    run.notes["waits"] = fmt::format(
        "These are the {} largest rows, with {} of all {} of waiting. The table of causes has the "
        "rest.",
        run.waits.size(), duration_text(listed), duration_text(all));
}

void add_shares(const Report& report, PageRun& run) {
  // POP counts a factor below 80% as worth a look.
  for (const auto& [name, value] : factors_of(report.efficiency))
    run.factors.push_back({title_of_factor(name), value, value < 0.8});
  for (const BudgetPart& part : budget_parts) {
    if (const double share = report.budget.*part.share; share >= least_listed_share)
      run.budget.push_back({std::string(part.title), share, !part.loss.empty()});
  }
}

}  // namespace

void add_tables(const Report& report, size_t max_rows, PageRun& run) {
  const TableCutter cutter(max_rows, run);
  std::vector<std::string> labels;
  for (const Stretch& stretch : report.stretches) {
    run.stretches.push_back({stretch, labels.emplace_back(label_of(report, stretch))});
    run.stretches.back().time_ns_by_rank = {};
  }
  for (const Portion& own : report.critical_path)
    run.critical_path.push_back({own, labels[own.stretch], {labels[own.stretch]}});
  run.causes = causes_of(report, labels);
  add_waits(report, labels, max_rows, run);
  add_shares(report, run);
  for (const StepOutlier& outlier : report.steps.outliers)
    run.slow_steps.push_back(describe_excess(report, outlier));
  run.traffic = traffic_of(report.messages.traffic, 20 * max_rows);

  Report& shown = run.report = report;
  shown.stretches = {};
  shown.wait_causes = shown.critical_path = {};
  shown.waits = {};
  shown.messages.traffic = {};
  shown.threads = {};
  shown.code_causes = {};
  shown.serial_parts = {};
  shown.whole_run.reset();
  for (SiteUsage& site : shown.sites) site.name = describe(site);
  cutter.cut("stretches", run.stretches, &ShownStretch::time_ns);
  cutter.cut("critical_path", run.critical_path, &ShownPortion::time_ns);
  cutter.cut("causes", run.causes, &ShownPortion::time_ns);
  cutter.cut("sites", shown.sites, &SiteUsage::time_ns);
  cutter.cut("file_sites", shown.file_sites, &FileSite::time_ns);
  cutter.cut("code", shown.code, &CodeUsage::time_ns);
  cutter.cut("parallel_regions", shown.parallel_regions, &ParallelRegion::time_ns);
  cutter.cut("regions", shown.regions);
  cutter.cut("files", shown.files);
}

// What ended a run comes before all else. The waits before a deadlock are no news beside it.
std::vector<ShownFinding> findings_of(const PageData& page, const Report& newest) {
  std::vector<ShownFinding> findings;
  if (const std::optional<Comparison>& diff = page.comparison) {
    for (size_t i = 0; i < diff->findings.size(); ++i) {
      ShownFinding& own =
          findings.emplace_back(ShownFinding{diff->findings[i], {}, diff->finding_functions[i]});
      if (const int32_t cause = diff->finding_causes[i]; cause >= 0)
        own.instances = {diff->causes[cause].instances.base, diff->causes[cause].instances.changed};
    }
    return findings;
  }
  const std::optional<Snapshot>& end = page.runs[0].snapshot;
  for (size_t i = 0; end && i < end->findings.size(); ++i) {
    ShownFinding& own = findings.emplace_back(ShownFinding{end->findings[i]});
    const auto rank = std::ranges::find(end->ranks, end->finding_ranks[i], &RankStatus::rank);
    if (rank != end->ranks.end()) own.instances = {{rank->rank, rank->since_ns, end->at_ns}};
  }
  if (end && !end->deadlock.empty()) return findings;
  for (const Finding& finding : newest.findings) {
    ShownFinding& own = findings.emplace_back(ShownFinding{finding.text, {}, finding.function});
    if (finding.rank >= 0) own.instances = {{finding.rank, finding.begin_ns, finding.end_ns}};
  }
  return findings;
}

}  // namespace weft
