#include "emulator/watch/summary.hpp"

#include <fmt/ranges.h>

#include <thread>

#include "emulator/analysis/check/verdict.hpp"
#include "emulator/analysis/report/budget.hpp"
#include "emulator/analysis/report/measurement.hpp"
#include "emulator/run/open_run.hpp"
#include "emulator/run/open_trace.hpp"
#include "emulator/text/text.hpp"

namespace weft::watch {
namespace {

// A launcher can return before the ranks that it has killed are gone. Returns whether all have
// ended in order.
bool await_ranks(const fs::path& path) {
  for (int tries = 0;; ++tries) {
    Anomalies told_later;
    const Trace trace = open_trace(path, told_later);
    if (tries == 20 || !trace.is_running()) return trace.has_ended_in_order();
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
}

std::string budget_text(const Budget& budget) {
  std::vector<BudgetPart> parts(std::begin(budget_parts), std::end(budget_parts));
  std::ranges::stable_sort(parts, std::greater(),
                           [&](const BudgetPart& part) { return budget.*part.share; });
  std::vector<std::string> shares;
  for (const BudgetPart& part : parts) {
    if (budget.*part.share >= 0.005)
      shares.push_back(fmt::format("{} {}", part.title, percent_text(budget.*part.share)));
  }
  return fmt::format("Budget of all threads' time: {}.", fmt::join(shares, "; "));
}

void say_report(const mpi::Run& run, Anomalies& anomalies) {
  const Report report = make_report(*measure(run, {.prices_changes = true}, anomalies), anomalies);
  // That there is a main loop is no news.
  for (const Finding& finding : report.findings) {
    if (finding.topic != "main_loop") say(finding.text);
    if (finding.topic.empty()) break;
  }
  if (!report.advice.empty()) say(report.advice[0].text);
  if (report.elapsed_ns > 0) say(budget_text(report.budget));
}

// Returns whether there are any.
bool say_errors(const mpi::Run& run, Anomalies& anomalies) {
  constexpr int32_t max_told = 3;
  const Verdict verdict = check_run(run, anomalies);
  for (const Problem& problem :
       std::span(verdict.problems).first(std::min(verdict.errors, max_told)))
    say("Error: " + problem.text);
  if (verdict.errors > max_told)
    say(fmt::format("And {}.", counted(verdict.errors - max_told, "more error")));
  return verdict.errors > 0;
}

}  // namespace

void summarise(const Job& job, bool has_failed) {
  const std::vector<fs::path> runs = job.runs();
  if (runs.empty())
    return say(fmt::format("The job has left no trace in {}.", job.folder().string()));
  const fs::path& path = runs.back();
  if (runs.size() > 1)
    say(fmt::format("The job has made {} runs, and this is about the last. `{}` lists them.",
                    runs.size(), command_for("runs", job.folder())));
  const bool has_finished = await_ranks(path);
  Anomalies anomalies;
  if (has_failed || !has_finished) {
    Anomalies in_the_verdict;
    const mpi::Run end = open_run(path, {.from = never}, in_the_verdict);
    say_verdict(take_snapshot(end, std::nullopt, false, in_the_verdict));
    if (!has_finished) return say("For more: " + command_for("inspect", path));
  }
  const mpi::Run run = open_run(path, {}, anomalies);
  say_report(run, anomalies);
  const bool has_errors = run.trace.has_messages() && say_errors(run, anomalies);
  say("For more: " + command_for("report", path) +
      (has_errors ? ", and " + command_for("check", path) : ""));
}

}  // namespace weft::watch
