#include "emulator/write/html/html_page.hpp"

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <zlib.h>

#include <nlohmann/json.hpp>

#include "emulator/analysis/inspect/snapshot.hpp"
#include "emulator/analysis/picture/picture.hpp"
#include "emulator/analysis/report/budget.hpp"
#include "emulator/analysis/report/step_findings.hpp"
#include "emulator/analysis/report/stretch_names.hpp"
#include "emulator/files/output_file.hpp"
#include "emulator/text/text.hpp"
#include "emulator/write/answers/answer_json.hpp"
#include "emulator/write/html/markup.hpp"

namespace weft {

namespace {

using nlohmann::json;

// html/data.js has the types of what this file writes.

json page_data(const Track& track) { return {track.lengths, track.values}; }

json page_data(const Picture& picture, const mpi::Run& run) {
  const Trace& trace = run.trace;
  std::vector<int32_t> row_of(trace.threads.size(), -1);
  json rows = json::array(), cells = json::array(), codes = json::array(), comms = json::object();
  for (const Picture::Row& row : picture.rows) {
    row_of[row.thread] = static_cast<int32_t>(rows.size());
    std::vector<int64_t> parts;  // In ten thousandths.
    for (const auto& times : row.parts) {
      for (const int64_t time : std::span(times.times).first(3))
        parts.push_back(std::llround(1e4 * static_cast<double>(time) /
                                     static_cast<double>(picture.part_length)));
    }
    rows.push_back({trace.rank_of(row.thread), trace.threads[row.thread].tid, page_data(row.cells),
                    page_data(row.tasks), page_data(row.idle), row.last_cell, parts});
  }
  for (const auto& [activity, state, envelope] : picture.cells) {
    const char* kind =
        std::array{"", "send", "receive", "collective"}[static_cast<size_t>(envelope.kind)];
    cells.push_back({activity, state, kind, envelope.peer, envelope.tag, envelope.bytes,
                     envelope.comm, envelope.more});
    if (*kind != 0)
      comms[std::to_string(envelope.comm)] = run.definitions.communicators.label(envelope.comm);
  }
  for (const Picture::Code& code : picture.codes) {
    const bool is_call = code.kind == Activity::Kind::call && code.function != mpi::Function::none;
    const mpi::FunctionSpec& spec = mpi::spec_of(is_call ? code.function : mpi::Function::none);
    codes.push_back({code.name, code.region, is_call ? spec.name() : "",
                     is_call ? mpi::spec_of(spec.family).title : ""});
  }
  Track path = picture.path;
  for (uint32_t& value : path.values) value = value > 0 ? row_of[value - 1] + 1 : 0;
  std::array<std::vector<int64_t>, 6> arrows;
  for (int64_t last = picture.grid.begin; const Picture::Arrow& arrow : picture.arrows) {
    const std::array<int64_t, 6> fields = {
        arrow.sent - std::exchange(last, arrow.sent),
        arrow.received == never ? -1 : std::max<int64_t>(arrow.received - arrow.sent, 0),
        row_of[arrow.sender],
        row_of[arrow.receiver] - row_of[arrow.sender],
        arrow.bytes,
        arrow.tag};
    for (size_t i = 0; i < fields.size(); ++i) arrows[i].push_back(fields[i]);
  }
  return {{"tick", picture.grid.tick},
          {"rows", std::move(rows)},
          {"cells", std::move(cells)},
          {"codes", std::move(codes)},
          {"comms", std::move(comms)},
          {"taskTypes", picture.task_types},
          {"path", page_data(path)},
          {"arrows", arrows},
          {"shortestArrow", picture.shortest_arrow},
          {"partLength", picture.part_length}};
}

void keep_first(auto& items, size_t most) { items.resize(std::min(items.size(), most)); }

template <class Row>
void keep_longest(ByName<Row>& rows, size_t most) {
  std::vector<std::pair<std::string, Row>> all(rows.begin(), rows.end());
  std::ranges::stable_sort(all, std::greater(), [](const auto& row) { return row.second.time_ns; });
  keep_first(all, most);
  rows = {all.begin(), all.end()};
}

// More ranks than a matrix has pixels for are summed in blocks. Returns the ranks in a block.
int32_t sum_in_blocks(std::vector<Traffic>& traffic) {
  constexpr int32_t most_blocks = 256;
  int32_t highest = 0;
  for (const Traffic& flow : traffic) highest = std::max({highest, flow.from, flow.to});
  const int32_t block = highest / most_blocks + 1;
  std::map<std::pair<int32_t, int32_t>, std::pair<int64_t, int64_t>> sums;
  for (const Traffic& flow : std::exchange(traffic, {})) {
    auto& [messages, bytes] = sums[{flow.from / block, flow.to / block}];
    messages += flow.messages;
    bytes += flow.bytes;
  }
  for (const auto& [pair, sum] : sums)
    traffic.push_back({pair.first * block, pair.second * block, sum.first, sum.second});
  return block;
}

json page_data(const ShownRun& run, size_t budget) {
  Report report = *run.report;
  const size_t most_rows = budget / 100;
  json shown = {{"block", sum_in_blocks(report.messages.traffic)},
                {"isCut", std::max({report.sites.size(), report.regions.size(),
                                    report.by_rank.size() / 4}) > most_rows}};
  keep_first(report.waits, most_rows / 8);
  for (WaitUsage& wait : report.waits) {
    wait.call_path = {};
    wait.kind = title_of_wait(wait.kind);
    wait.site = describe(report.sites[wait.call]);
    wait.cause_site = label_of(report, report.stretches[wait.cause]);
  }
  shown["factors"] = json::array();
  for (const auto& [name, value] : factors_of(report.efficiency))
    shown["factors"].push_back({title_of_factor(name), value});
  shown["budget"] = json::array();
  for (const BudgetPart& part : budget_parts) {
    if (report.budget.*part.share >= 0.0005)
      shown["budget"].push_back({part.title, report.budget.*part.share});
  }
  keep_first(report.steps.outliers, most_rows / 8);
  shown["slowSteps"] = json::array();
  for (const StepOutlier& outlier : report.steps.outliers)
    shown["slowSteps"].push_back(describe_excess(report, outlier));
  keep_first(report.file_sites, most_rows / 8);
  for (FileSite& site : report.file_sites) site.call_path = {};
  keep_first(report.parallel_regions, most_rows / 8);
  report.serial_parts = {};
  report.stretches = {};
  report.wait_causes = report.critical_path = {};
  std::ranges::stable_sort(report.sites, std::greater(), &SiteUsage::time_ns);
  keep_first(report.sites, most_rows);
  for (SiteUsage& site : report.sites) {
    site.name = describe(site);
    site.call_path = {};
  }
  report.code_causes = {};
  keep_first(report.code, most_rows / 8);
  for (CodeUsage& code : report.code) keep_first(code.call_path, 2);
  keep_first(report.by_rank, 4 * most_rows);
  keep_longest(report.regions, most_rows);
  keep_longest(report.files, most_rows);
  shown["report"] = json::parse(json_of(report));
  if (run.measurement == nullptr) return shown;

  const Measurement& measured = *run.measurement;
  shown["picture"] = page_data(take_picture(measured, budget), measured.run);
  if (report.complete || measured.window.to < measured.outline.reached) return shown;
  Anomalies reported_by_the_measurement;
  Snapshot snapshot = take_snapshot(measured.run, std::nullopt, false, reported_by_the_measurement);
  snapshot.queued = {};
  snapshot.communicators = {};
  for (RankStatus& rank : snapshot.ranks) {
    rank.requests = {};
    rank.call_path = {};
    rank.other_threads = {};
  }
  keep_first(snapshot.ranks, 4 * most_rows);
  shown["snapshot"] = json::parse(json_of(snapshot));
  return shown;
}

// In base 64, no name from a trace can end the element that holds it.
std::string packed(const json& data) {
  const std::string text = data.dump(-1, ' ', false, json::error_handler_t::replace);
  uLongf size = compressBound(text.size());
  std::string bytes(size, '\0');
  if (compress2(reinterpret_cast<Bytef*>(bytes.data()), &size,
                reinterpret_cast<const Bytef*>(text.data()), text.size(), 5) != Z_OK)
    throw std::bad_alloc();
  bytes.resize(size);
  return absl::Base64Escape(bytes);
}

}  // namespace

void write_html_page(const fs::path& path, std::span<const ShownRun> runs,
                     const Comparison* comparison) {
  constexpr size_t most_bytes = 9'500'000;
  OutputFile file(path);
  std::string findings;
  if (comparison != nullptr) {
    for (const std::string& finding : comparison->findings)
      findings += "<p>" + html::escaped(finding) + "</p>";
  } else {
    for (const Finding& finding : runs[0].report->findings)
      findings += "<p>" + html::escaped(finding.text) + "</p>";
  }
  for (size_t budget = 800'000 / runs.size(); budget >= 1000; budget /= 2) {
    json data = {{"runs", json::array()}, {"version", WEFT_VERSION}};
    for (const ShownRun& run : runs) data["runs"].push_back(page_data(run, budget));
    if (comparison != nullptr) {
      Comparison shown = *comparison;
      for (auto* rows : {&shown.stretches, &shown.sites, &shown.regions})
        keep_first(*rows, budget / 100);
      keep_first(shown.code, budget / 100);
      data["comparison"] = json::parse(json_of(shown));
    }
    const std::string page = absl::StrReplaceAll(html::page, {{"/*STYLE*/", html::style},
                                                              {"/*SCRIPT*/", html::script},
                                                              {"<!--FINDINGS-->", findings},
                                                              {"<!--DATA-->", packed(data)}});
    if (page.size() > most_bytes) continue;
    file.append(page);
    return file.commit();
  }
  throw Refusal("{} cannot hold this run in 10 MB; choose fewer ranks with --ranks", path.string());
}

}  // namespace weft
