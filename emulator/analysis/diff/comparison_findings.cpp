#include "emulator/analysis/diff/comparison_findings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "emulator/analysis/diff/code_changes.hpp"
#include "emulator/analysis/diff/gates.hpp"
#include "emulator/analysis/diff/likeness.hpp"
#include "emulator/analysis/diff/reasons.hpp"
#include "emulator/analysis/diff/significance.hpp"
#include "emulator/text/text.hpp"

namespace weft {
namespace {

std::string verdict_text(const Judgement& own) {
  if (own.verdict == verdict::unfair) return "no fair comparison";
  if (own.verdict == verdict::regression) return "a regression";
  if (own.verdict == verdict::improvement) return "an improvement";
  if (own.verdict == verdict::inconclusive) return own.verdict;
  return own.noise && *own.noise > 0 && std::abs(own.change) <= *own.noise ? "within the noise"
                                                                           : "within the threshold";
}

std::string doubt_text(const Judgement& own) {
  if (own.verdict != verdict::inconclusive) return "";
  return fmt::format(" So it may be no change, or a regression of over {}; {}.",
                     percent_text(own.threshold), describe_runs_needed(own));
}

class ComparisonTeller {
 public:
  ComparisonTeller(Comparison& comparison, const Both<const Report*>& reports)
      : all_(comparison), base_(*reports.base), changed_(*reports.changed) {}

  void tell(const std::vector<std::string>& causes) {
    add_verdict();
    if (!all_.obstacle.empty()) add_obstacle();
    for (const GateResult& gate : all_.gates) add_gate(gate);
    add_differences();
    if (!all_.obstacle.empty()) return;
    if (!share_code(base_, changed_))
      return add("The two runs share almost no code, so none of it is compared.");
    if (base_.ranks != changed_.ranks) add_scaling();
    if (all_.verdict == verdict::within_threshold || std::abs(all_.change) <= all_.threshold)
      return;
    for (int32_t cause = 0; cause < std::ssize(causes); ++cause)
      add_finding({causes[cause]}, cause);
    if (base_.ranks == changed_.ranks) {
      for (const Finding& finding : describe_code_changes(all_, base_, changed_))
        add_finding(finding);
    }
    add_changed_sites();
    if (const Both<double>& parallel = all_.efficiency.at("parallel");
        std::abs(parallel.delta()) >= 0.02)
      add("Parallel efficiency goes from {} to {}.", percent_text(parallel.base),
          percent_text(parallel.changed));
    if (has_repeats())
      add("These details are of the run nearest to each side's mean. Those two take {} against {}.",
          duration_text(all_.typical_ns.changed), duration_text(all_.typical_ns.base));
  }

 private:
  template <class... Values>
  void add(fmt::format_string<Values...> pattern, Values&&... values) {
    add_finding({fmt::format(pattern, std::forward<Values>(values)...)});
  }
  void add_finding(const Finding& finding, int32_t cause = -1) {
    all_.findings.push_back(finding.text);
    all_.finding_causes.push_back(cause);
    all_.finding_functions.push_back(finding.function);
  }

  bool has_repeats() const { return all_.runs_ns.base.size() + all_.runs_ns.changed.size() > 2; }

  std::string noise_text() const {
    if (!all_.obstacle.empty()) return "";
    if (!all_.noise) return " One run of each cannot show how much of that is noise.";
    const std::string noise = percent_text(*all_.noise);
    if (all_.samples == "steps")
      return fmt::format(
          " By their {} time steps the noise is {}. Only more runs can show the noise between "
          "runs.",
          base_.steps.count, noise);
    return fmt::format(
        " The noise between {} and {} runs is {}{}.", all_.runs_ns.base.size(),
        all_.runs_ns.changed.size(), noise,
        all_.samples == "runs" ? "" : " in their median time steps, which are slower beyond doubt");
  }

  void add_verdict() {
    add("The new {} {} against {}{}: {} ({}), which is {}.{}{}",
        all_.runs_ns.changed.size() > 1 ? "runs take" : "run takes",
        duration_text(all_.elapsed_ns.changed), duration_text(all_.elapsed_ns.base),
        has_repeats() ? ", in the mean" : "", signed_duration(all_.elapsed_ns.delta()),
        percent_text(std::abs(all_.change)), verdict_text(all_), noise_text(), doubt_text(all_));
  }

  void add_obstacle() {
    if (base_.kept_from_ns == 0 && changed_.kept_from_ns == 0)
      return add("The {} trace is incomplete, so its time is only what it reached.",
                 changed_.complete ? "base" : "new");
    add("--keep has dropped events, and the parts that are kept need not hold the same work. From "
        "its start, the new run takes {} against {}.",
        duration_text(changed_.kept_from_ns + changed_.elapsed_ns),
        duration_text(base_.kept_from_ns + base_.elapsed_ns));
  }

  void add_gate(const GateResult& gate) {
    add("The gate on {}, which is {}.{}{}", describe_values(gate), verdict_text(gate),
        gate.noise.value_or(0) > 0
            ? fmt::format(" The noise is {}.", percent_text(gate.noise.value_or(0)))
            : "",
        doubt_text(gate));
  }

  void add_differences() {
    constexpr std::pair<const char*, const char*> subjects[] = {
        {"command", "The command line differs"},
        {"hosts", "The hosts differ"},
        {"mpi", "The MPI differs"},
        {"binding", "The binding differs"},
        {"work", "The runs differ in their work, or in how they send it"}};
    for (const auto& [name, subject] : subjects) {
      if (const auto found = all_.differences.find(name); found != all_.differences.end())
        add("{}: {} against {}.", subject, found->second.changed, found->second.base);
    }
  }

  void add_scaling() {
    const double speedup = all_.speedup.value_or(0);
    add("From {} to {} the speed-up is {:.2f}: a scaling efficiency of {} for the same problem, or "
        "{} if it grew with the ranks.",
        base_.ranks, counted(changed_.ranks, "rank"), speedup,
        percent_text(all_.scaling_efficiency.value_or(0)), percent_text(speedup));
    // What the mean rank would take, were it to scale perfectly.
    const auto ideal_of = [&](const Difference& row) {
      return row.time_ns.base * base_.ranks / changed_.ranks;
    };
    const auto loss_of = [&](const Difference& row) {
      return (row.time_ns.changed - ideal_of(row)) * (changed_.ranks > base_.ranks ? 1 : -1);
    };
    const auto worst = std::ranges::max_element(all_.stretches, {}, loss_of);
    if (worst == all_.stretches.end() || loss_of(*worst) * 100 < changed_.elapsed_ns) return;
    add("What scales worst is {}: the mean rank spends {} in it against {}, where perfect scaling "
        "would give {}.",
        worst->name, duration_text(worst->time_ns.changed), duration_text(worst->time_ns.base),
        duration_text(ideal_of(*worst)));
  }

  // Of those that take a hundredth of either run, the longest of each kind.
  void add_changed_sites() {
    const auto time_of = [](const Difference& site) {
      return std::abs(site.delta_ns + site.waiting_delta_ns);
    };
    const Difference *gone = nullptr, *added = nullptr;
    for (const Difference& site : all_.sites) {
      if ((site.calls.base == 0) == (site.calls.changed == 0)) continue;
      const bool is_new = site.calls.base == 0;
      const Difference*& longest = is_new ? added : gone;
      if (time_of(site) * 100 >= (is_new ? changed_ : base_).elapsed_ns &&
          (longest == nullptr || time_of(site) > time_of(*longest)))
        longest = &site;
    }
    if (gone != nullptr)
      add("{} is gone: all ranks made {} there.", gone->name, counted(gone->calls.base, "call"));
    if (added != nullptr)
      add("{} is new, with {} by all ranks.", added->name, counted(added->calls.changed, "call"));
  }

  Comparison& all_;
  const Report &base_, &changed_;
};

}  // namespace

void add_findings(Comparison& comparison, const Both<const Report*>& reports,
                  const std::vector<std::string>& causes) {
  ComparisonTeller(comparison, reports).tell(causes);
}

std::string describe_runs_needed(const Judgement& judgement) {
  return judgement.runs_needed
             ? fmt::format("about {} runs of each version would settle it", *judgement.runs_needed)
             : "even 1,000 runs of each version would not settle it";
}

}  // namespace weft
