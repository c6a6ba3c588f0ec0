#include "emulator/write/html/html_page.hpp"

#include <absl/strings/escaping.h>
#include <zlib.h>

#include "emulator/analysis/inspect/snapshot.hpp"
#include "emulator/files/output_file.hpp"
#include "emulator/write/answers/path_tree.hpp"
#include "emulator/write/answers/record_json.hpp"
#include "emulator/write/html/flame.hpp"
#include "emulator/write/html/markup.hpp"
#include "emulator/write/html/source_lines.hpp"

namespace weft {
namespace {

void keep_first(auto& items, size_t most) { items.resize(std::min(items.size(), most)); }

void add_end_of_run(const Measurement& measured, PageRun& run) {
  Anomalies reported_by_the_measurement;
  Snapshot& snapshot = run.snapshot.emplace(
      take_snapshot(measured.run, std::nullopt, false, reported_by_the_measurement));
  constexpr size_t max_branches = 40;
  for (const Page::Row& row : path_tree_rows(snapshot, measured.window, max_branches))
    run.path_tree.push_back({row[1], row[2], row[3]});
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
    add_end_of_run(measured, run);
  if (!is_alone) return run;
  run.flame = flame_of(measured, *shown.report);
  if (shown.shows_source) run.sources = sources_of(measured, *shown.report);
  if (!can_check(measured.run.trace) || measured.window.from > measured.run.trace.kept_from ||
      measured.window.to != never || !measured.window.ranks.empty())
    return run;
  Anomalies anomalies = *shown.anomalies;
  constexpr size_t max_problems = 200;
  keep_first(run.verdict.emplace(check_run(measured.run, anomalies)).problems, max_problems);
  return run;
}

template <AnswerRecord Record>
void append_json(const std::optional<Record>& record, std::string& text);
template <AnswerRecord Record>
void append_json(const std::vector<Record>& records, std::string& text);

// A record at a time, since the library's tree of a whole page would take gigabytes.
template <class Value>
void append_json(const Value& value, std::string& text) {
  if constexpr (AnswerRecord<Value>) {
    char before = '{';
    visit_keys(&value, [&](AnswerKey key, auto member) {
      text += fmt::format("{}\"{}\":", std::exchange(before, ','), key.name);
      append_json(value.*member, text);
    });
    text += '}';
  } else {
    text += nlohmann::json(value).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  }
}

template <AnswerRecord Record>
void append_json(const std::optional<Record>& record, std::string& text) {
  if (record) return append_json(*record, text);
  text += "null";
}

template <AnswerRecord Record>
void append_json(const std::vector<Record>& records, std::string& text) {
  text += '[';
  for (const Record& record : records) {
    if (&record != records.data()) text += ',';
    append_json(record, text);
  }
  text += ']';
}

// In base 64, no name from a trace can end the element that holds it.
std::string packed(const PageData& data) {
  std::string text;
  append_json(data, text);
  uLongf size = compressBound(text.size());
  std::string bytes(size, '\0');
  if (compress2(reinterpret_cast<Bytef*>(bytes.data()), &size,
                reinterpret_cast<const Bytef*>(text.data()), text.size(), 3) != Z_OK)
    throw std::bad_alloc();
  bytes.resize(size);
  return absl::Base64Escape(bytes);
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

void write_html_page(const fs::path& path, std::span<const ShownRun> runs,
                     const Comparison* comparison) {
  constexpr size_t max_bytes = 9'500'000;
  OutputFile file(path);
  std::vector<PageRun> analysed;
  for (const ShownRun& run : runs) analysed.push_back(analyse(run, runs.size() == 1));
  for (size_t budget = 800'000 / runs.size(); budget >= 1000; budget /= 2) {
    const size_t max_rows = budget / 80;
    PageData data{.version = WEFT_VERSION, .runs = analysed};
    for (size_t i = 0; i < runs.size(); ++i) {
      add_tables(*runs[i].report, max_rows, data.runs[i]);
      if (runs[i].measurement != nullptr)
        data.runs[i].picture = take_picture(*runs[i].measurement, *runs[i].report, budget);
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
    const std::string page = absl::StrReplaceAll(html::page, {{"/*STYLE*/", html::style},
                                                              {"/*SCRIPT*/", html::script},
                                                              {"<!--FINDINGS-->", plain_text(data)},
                                                              {"<!--DATA-->", packed(data)}});
    if (page.size() > max_bytes) continue;
    file.append(page);
    return file.commit();
  }
  throw Refusal("{} cannot hold this run in 10 MB; choose fewer ranks with --ranks", path.string());
}

}  // namespace weft
