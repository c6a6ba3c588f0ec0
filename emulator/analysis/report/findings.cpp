#include "emulator/analysis/report/findings.hpp"

#include <cmath>
#include <map>

#include "emulator/analysis/report/loss_findings.hpp"
#include "emulator/analysis/report/step_findings.hpp"
#include "emulator/analysis/report/stretch_names.hpp"
#include "emulator/text/text.hpp"

namespace weft {
namespace {

// With fewer, even a function that has them all may have a part of the time that is a tenth less.
constexpr int64_t enough_samples = 20;

class Findings {
 public:
  explicit Findings(const Report& report)
      : report_(report), all_time_(report.elapsed_ns * std::ssize(report.by_rank)) {}

  void add(std::string text) { found.push_back({std::move(text)}); }

  void add_causes_of_waiting() {
    std::vector<Cause> causes = find_causes();
    std::ranges::stable_sort(causes, std::greater(), &Cause::time);
    for (size_t place = 0; place < std::min<size_t>(causes.size(), 3); ++place) {
      if (share(causes[place].time) < 0.02) break;
      add_cause(causes[place]);
    }
  }

  void add_imbalance() {
    if (report_.efficiency.load_balance > 0.9 || report_.budget.imbalance < 0.05) return;
    const auto busiest = std::ranges::max_element(report_.by_rank, {}, &RankUsage::running_ns);
    const auto excess = [&](const Stretch& stretch) {
      return stretch.kind == "compute"
                 ? stretch.time_ns_by_rank[busiest - report_.by_rank.begin()] -
                       stretch.spread.mean_ns
                 : 0;
    };
    const auto worst = std::ranges::max_element(report_.stretches, {}, excess);
    if (worst == report_.stretches.end() || excess(*worst) <= 0) return;
    const int64_t mean =
        std::llround(report_.efficiency.load_balance * static_cast<double>(busiest->running_ns));
    add_at(*worst, busiest->rank,
           fmt::format(
               "Rank {} computes for {} and the mean rank for {}. Most of its extra time is in {}.",
               busiest->rank, duration_text(busiest->running_ns), duration_text(mean),
               describe(report_, *worst)));
  }

  void add_overhead(bool has_messages) {
    const auto worst = std::ranges::max_element(report_.stretches, {}, [&](const Stretch& stretch) {
      return stretch.kind == "mpi" && !is_file_io(report_, stretch) ? stretch.time_ns : 0;
    });
    if (worst == report_.stretches.end() || worst->kind != "mpi" || worst->call < 0 ||
        is_file_io(report_, *worst) || share(worst->time_ns) < 0.05 ||
        report_.budget.no_cpu > 4 * report_.budget.transfer + 0.1)
      return;
    const SiteUsage& site = report_.sites[worst->call];
    add_at(*worst, worst->spread.max_rank,
           fmt::format(
               "{} takes {} ({} of the ranks' time){}, most on rank {}. That site makes {}{}.",
               describe(report_, *worst), duration_text(worst->time_ns),
               percent_text(share(worst->time_ns)), has_messages ? " apart from any waiting" : "",
               worst->spread.max_rank, counted(site.calls, "call"),
               site.bytes > 0 && site.calls > 0
                   ? fmt::format(" of {} on average", size_text(site.bytes / site.calls))
                   : ""));
  }

  void add_critical_path() {
    const auto longest = std::ranges::max_element(report_.stretches, {}, &Stretch::critical_ns);
    if (longest == report_.stretches.end() || longest->critical_ns == 0 ||
        longest->kind == "paused")
      return;
    const Portion& lead = *std::ranges::find(
        report_.critical_path, longest - report_.stretches.begin(), &Portion::stretch);
    add_at(
        *longest, lead.rank,
        fmt::format(
            "The critical path spends {} ({} of the run) in {}, {} on rank {}.{}",
            duration_text(longest->critical_ns),
            percent_text(share(longest->critical_ns) * static_cast<double>(report_.by_rank.size())),
            describe(report_, *longest),
            lead.time_ns == longest->critical_ns ? "all" : duration_text(lead.time_ns) + " of it",
            lead.rank, describe_hottest(*longest)));
  }

  void add_hottest_code() {
    const Sampling& sampling = report_.sampling;
    if (!sampling.missing.empty())
      add(fmt::format(
          "{}: {}.",
          sampling.samples == 0 ? "There are no samples of the code" : "Some samples are missing",
          sampling.missing));
    if (sampling.samples == 0) return;
    if (sampling.samples < enough_samples)
      return add(fmt::format(
          "With {} outside MPI, there are too few to tell which function takes the time.",
          counted(sampling.samples, "sample")));
    int64_t all = 0;
    for (const CodeUsage& code : report_.code) all += code.time_ns;
    const CodeUsage& hottest = report_.code[0];
    add(fmt::format("The hottest function takes {} ({} of the CPU time outside MPI): {}.",
                    duration_text(hottest.time_ns), percent_text(ratio(hottest.time_ns, all)),
                    describe_code(hottest.function, hottest.call_path)));
    found.back().function = hottest.function;
  }

  void add_doubts() {
    if (const MessageTotals& messages = report_.messages;
        messages.unmatched_sends + messages.unmatched_receives > 0)
      add(fmt::format("{} and {} have no partner; `weft dump --messages` lists them.",
                      counted(messages.unmatched_sends, "send"),
                      counted(messages.unmatched_receives, "receive")));
    if (report_.tracer.distorts)
      add(
          fmt::format("Tracing itself takes about {} of the run, which distorts these figures. "
                      "WEFT_EXCLUDE leaves frequent calls out.",
                      percent_text(report_.tracer.fraction)));
  }

  std::vector<Finding> found;

 private:
  // Stretches that end alike, and in which one rank causes the most waiting.
  struct Cause {
    // Those that are large enough to be named, the largest first.
    std::vector<const Stretch*> stretches;
    int32_t rank = 0;
    int64_t time = 0;
  };

  std::vector<Cause> find_causes() const {
    std::map<int32_t, const Portion*> leads;  // By stretch.
    for (const Portion& portion : report_.wait_causes) leads.try_emplace(portion.stretch, &portion);
    std::vector<std::pair<const Stretch*, const Portion*>> order;
    for (const auto& [id, lead] : leads) order.emplace_back(&report_.stretches[id], lead);
    std::ranges::stable_sort(order, std::greater(),
                             [](const auto& entry) { return entry.first->caused_ns; });
    constexpr size_t max_stretches = 1000;
    order.resize(std::min(order.size(), max_stretches));
    std::vector<Cause> causes;
    for (const auto& [stretch, lead] : order) {
      auto cause = causes.begin();
      while (cause != causes.end() &&
             (cause->rank != lead->rank || !end_alike(*cause->stretches[0], *stretch)))
        ++cause;
      if (cause == causes.end()) cause = causes.insert(cause, {.rank = lead->rank});
      if (stretch->caused_ns * 50 >= cause->time) cause->stretches.push_back(stretch);
      cause->time += stretch->caused_ns;
    }
    return causes;
  }

  double share(int64_t time) const { return ratio(time, all_time_); }

  void add_at(const Stretch& stretch, int32_t rank, std::string text) {
    const Instance own = instance_of(report_, stretch, rank);
    found.push_back({std::move(text), own.rank, own.begin_ns, own.end_ns});
  }

  // By function, the largest first.
  std::vector<CodeCause> code_of(const Cause& cause, bool is_alone) const {
    std::vector<CodeCause> functions;
    for (const CodeCause& code : report_.code_causes) {
      if ((is_alone && code.rank != cause.rank) ||
          std::ranges::count(cause.stretches, &report_.stretches[code.stretch]) == 0)
        continue;
      const auto same = std::ranges::find(functions, code.function, &CodeCause::function);
      if (same == functions.end()) {
        functions.push_back(code);
      } else {
        same->time_ns += code.time_ns;
      }
    }
    std::ranges::stable_sort(functions, std::greater(), &CodeCause::time_ns);
    return functions;
  }

  // What follows "by taking longer in".
  std::string describe_cause(const Cause& cause, bool is_alone, int64_t caused) const {
    const Stretch& stretch = *cause.stretches[0];
    const std::string between = describe(report_, stretch, std::span(cause.stretches).subspan(1));
    std::vector<CodeCause> functions = code_of(cause, is_alone);
    std::erase_if(functions, [&](const CodeCause& code) { return code.time_ns * 5 < caused; });
    if (!functions.empty() && !functions[0].function.empty() &&
        functions[0].time_ns * 5 >= caused * 4)
      return fmt::format("{}. That is in {}.",
                         describe_code(functions[0].function, functions[0].call_path), between);
    std::string text = between + ".";
    for (const CodeCause& code : functions) {
      const std::string part = code.time_ns * 5 >= caused * 4
                                   ? "That"
                                   : "Of the waiting, " + duration_text(code.time_ns);
      text +=
          code.function.empty()
              ? fmt::format(" {} is time off the CPU: asleep, or waiting for a file or a core.",
                            part)
              : fmt::format(" {} is in {}.", part, describe_code(code.function, code.call_path));
    }
    if (functions.empty() && stretch.kind == "compute" && report_.sampling.rate > 0)
      text += describe_hottest(stretch) +
              " There are too few samples to tell which function is slower.";
    return text;
  }

  void add_cause(const Cause& cause) {
    const Stretch& stretch = *cause.stretches[0];
    int64_t of_rank = 0;
    for (const Portion& own : report_.wait_causes) {
      if (own.rank == cause.rank && end_alike(report_.stretches[own.stretch], stretch))
        of_rank += own.time_ns;
    }
    const bool is_alone = of_rank * 3 >= cause.time * 2;
    const int64_t caused = is_alone ? of_rank : cause.time;
    add_at(
        stretch, cause.rank,
        fmt::format("{} others wait for {} in all ({} of the ranks' time), by taking longer in {}",
                    is_alone ? name_rank(report_, cause.rank) + " makes"
                             : fmt::format("Several ranks, rank {} most, make", cause.rank),
                    duration_text(caused), percent_text(share(caused)),
                    describe_cause(cause, is_alone, caused)));
    const auto part = [&](const WaitUsage& row) {
      const bool is_of_cause = row.caused_by_rank == cause.rank && !row.kind.starts_with("omp_") &&
                               end_alike(report_.stretches[row.cause], stretch);
      return is_of_cause ? row.cause_ns : 0;
    };
    const auto wait = std::ranges::max_element(report_.waits, {}, part);
    if (wait == report_.waits.end() || part(*wait) * 20 * std::ssize(report_.by_rank) <= of_rank)
      return;
    Finding& finding = found.back();
    // With --ranks, the cause may lie on another.
    if (finding.rank != cause.rank)
      finding = {finding.text, wait->rank, wait->begin_ns, wait->end_ns};
    finding.text += fmt::format(" Rank {} loses {} to it in {} ({}{}).", wait->rank,
                                duration_text(wait->cause_ns), describe(report_.sites[wait->call]),
                                title_of_wait(wait->kind),
                                wait->waited_for_rank == cause.rank
                                    ? ""
                                    : fmt::format(", by way of rank {}", wait->waited_for_rank));
  }

  const Report& report_;
  int64_t all_time_;
};

}  // namespace

std::vector<Finding> find_findings(const Report& report, const Trace& trace) {
  if (report.elapsed_ns == 0)
    return {{fmt::format("The {} holds no time between MPI_Init and MPI_Finalize.",
                         report.partial ? "window" : "trace")}};
  const bool has_messages = trace.has_messages();
  Findings findings(report);
  const auto add_all = [&](const std::vector<Finding>& more) {
    std::ranges::copy(more, std::back_inserter(findings.found));
  };
  findings.add(describe_run(report, trace));
  if (is_unrecorded(report)) return std::move(findings.found);
  if (report.kept_from_ns > 0)
    findings.add(fmt::format(
        "--keep has dropped the events before {}. Only the totals of the whole run include them.",
        duration_text(report.kept_from_ns)));
  if (trace.is_running()) {
    findings.add("The job is still running, so the figures cover it so far.");
  } else if (!report.complete) {
    findings.add(
        "The trace is incomplete, so the figures cover only what it holds. `weft inspect` shows "
        "where each rank stopped.");
  }
  for (Finding& finding : findings.found) finding.topic = "run";
  const bool is_of_mpi =
      std::max({report.budget.imbalance, report.budget.serialisation, report.budget.transfer}) >
      std::max({report.budget.io, report.budget.openmp, report.budget.no_cpu});
  if (!is_of_mpi) add_all(find_losses_outside_mpi(report));
  findings.add_causes_of_waiting();
  findings.add_imbalance();
  if (is_of_mpi) add_all(find_losses_outside_mpi(report));
  add_all(describe_steps(report));
  findings.add_hottest_code();
  findings.add_overhead(has_messages);
  if (has_messages || report.ranks == 1) {
    findings.add_critical_path();
  } else {
    findings.add(
        "The trace records no messages, so waiting counts as MPI overhead and the critical path is "
        "unknown.");
  }
  findings.add_doubts();
  return std::move(findings.found);
}

}  // namespace weft
