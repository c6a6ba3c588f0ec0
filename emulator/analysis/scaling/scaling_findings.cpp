#include "emulator/analysis/scaling/scaling_findings.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "emulator/analysis/diff/likeness.hpp"
#include "emulator/text/text.hpp"

namespace weft {
namespace {

using Sentences = std::vector<std::string>;

std::string name_size(const ScalingSize& size) {
  return counted(size.ranks, "rank") +
         (size.threads != size.ranks ? fmt::format(" with {} threads", size.threads) : "");
}

void tell_speedup(const Scaling& scaling, Sentences& sentences) {
  const ScalingSize &first = scaling.runs[0], &last = scaling.runs.back();
  sentences.push_back(fmt::format(
      "From {} to {} the elapsed time goes from {} to {}: a speed-up of {:.2f}, where {:.3g} would "
      "be perfect for a problem that {}.",
      name_size(first), name_size(last), duration_text(first.elapsed_ns),
      duration_text(last.elapsed_ns), last.speedup, last.ideal_speedup,
      scaling.weak ? "grows with the ranks" : "stays the same"));
  const auto fastest = std::ranges::min_element(scaling.runs, {}, &ScalingSize::elapsed_ns);
  if (!scaling.weak && &*fastest != &last)
    sentences.push_back(fmt::format("It is fastest on {}, with {}.", name_size(*fastest),
                                    duration_text(fastest->elapsed_ns)));
}

// Of the factors that have no parts of their own.
void tell_factors(const Scaling& scaling, Sentences& sentences) {
  const ScalingEfficiency& last = scaling.runs.back().efficiency;
  std::vector<ScalingFactor> factors = factors_of(scaling);
  std::erase_if(factors, [&](const ScalingFactor& own) { return !(last.*own.value); });
  std::vector<std::pair<double, const char*>> leaves;
  for (size_t i = 0; i < factors.size(); ++i) {
    const double value = (last.*factors[i].value).value_or(1);
    if (value < 0.9 && (i + 1 == factors.size() || factors[i + 1].depth <= factors[i].depth))
      leaves.emplace_back(value, factors[i].title);
  }
  std::ranges::stable_sort(leaves, {}, &std::pair<double, const char*>::first);
  std::vector<std::string> named;
  for (const auto& [value, title] : std::span(leaves).first(std::min<size_t>(leaves.size(), 3)))
    named.push_back(fmt::format("{} ({})", title, percent_text(value)));
  sentences.push_back(fmt::format(
      "On {}{} {}{}.", name_size(scaling.runs.back()),
      last.global ? fmt::format(" the global efficiency is {}, and", percent_text(*last.global))
                  : "",
      named.empty()       ? "no single factor is below 90%"
      : named.size() == 1 ? "the lowest factor is "
                          : "the lowest factors are ",
      fmt::join(named, ", ")));
}

std::string tell_part(const Scaling& scaling, const std::string& subject, const ScalingPart& part) {
  const ScalingSize& last = scaling.runs.back();
  std::string text = fmt::format(
      "{} stops scaling at {}. On {} the mean {} spends {} in it, {} more than perfect scaling "
      "would give.",
      subject, counted(part.stops_at, "rank"), name_size(last),
      last.threads != last.ranks ? "rank or thread" : "rank", duration_text(part.time_ns.back()),
      duration_text(part.lost_ns.back()));
  if (part.takes_over_at)
    text += fmt::format(" It takes over at {}: from there on it takes longer than the main work.",
                        counted(*part.takes_over_at, "rank"));
  return text;
}

// The worst of the program's own code, of its calls and of its waits.
void tell_parts(const Scaling& scaling, Sentences& sentences) {
  std::vector<std::pair<std::string, const ScalingPart*>> worst;
  if (!scaling.code.empty()) {
    worst.emplace_back(fmt::format("The function `{}`", scaling.code[0].name), scaling.code.data());
  } else if (!scaling.stretches.empty()) {
    const std::string& name = scaling.stretches[0].name;
    worst.emplace_back(name.starts_with("the ") ? capitalised(name) : name,
                       scaling.stretches.data());
  }
  if (!scaling.call_paths.empty()) {
    worst.emplace_back(scaling.call_paths[0].name, scaling.call_paths.data());
  } else if (!scaling.functions.empty()) {
    worst.emplace_back(scaling.functions[0].name + ", over all its sites,",
                       scaling.functions.data());
  }
  std::ranges::stable_sort(worst, std::greater(),
                           [](const auto& own) { return own.second->lost_ns.back(); });
  for (const auto& [subject, part] : worst) sentences.push_back(tell_part(scaling, subject, *part));
  if (!scaling.waits.empty())
    sentences.push_back(
        fmt::format("The wait that loses most there is {}, with {} for the mean rank.",
                    scaling.waits[0].name, duration_text(scaling.waits[0].time_ns.back())));
  if (std::ranges::any_of(worst,
                          [](const auto& own) { return own.second->takes_over_at.has_value(); }))
    sentences.push_back(fmt::format("The main work, which takes longest on {}, is {}.",
                                    name_size(scaling.runs[0]), scaling.main_work));
}

// The work grows as the threads do, or not at all; which it is nearer to says which it was.
void tell_other_kind(const Scaling& scaling, Sentences& sentences) {
  const ScalingSize& last = scaling.runs.back();
  const std::optional<double> scalability =
      last.efficiency.instructions ? last.efficiency.instructions : last.efficiency.computation;
  if (!scalability || last.ideal_speedup < 1.5) return;
  const double growth = (scaling.weak ? last.ideal_speedup : 1) / *scalability;
  const double exponent = std::log(growth) / std::log(last.ideal_speedup);
  if (scaling.weak ? exponent > 0.25 : exponent < 0.75) return;
  sentences.push_back(
      fmt::format("With {:.3g} times the threads, there {} {:.2f} times the useful {}. If the "
                  "problem {} --weak.",
                  last.ideal_speedup, last.efficiency.instructions ? "are" : "is", growth,
                  last.efficiency.instructions ? "instructions" : "time",
                  scaling.weak ? "stays the same, leave out" : "grows with the ranks, give"));
}

void tell_differences(const Scaling& scaling, std::span<const std::vector<const Report*>> reports,
                      Sentences& sentences) {
  std::optional<std::string> mpi;
  for (size_t size = 0; size < reports.size(); ++size) {
    std::optional<std::string> command;
    for (const Report* report : reports[size]) {
      if (const auto own = differences_in_setup(*reports[size][0], *report);
          own.contains("command"))
        command = fmt::format(
            "The runs on {} have different command lines, and are averaged: {} and {}.",
            name_size(scaling.runs[size]), own.at("command").base, own.at("command").changed);
      if (const auto own = differences_in_setup(*reports[0][0], *report); own.contains("mpi"))
        mpi = fmt::format("The MPI differs: {} has {}, and {} has {}.", reports[0][0]->trace,
                          own.at("mpi").base, report->trace, own.at("mpi").changed);
    }
    if (command) sentences.push_back(*command);
    const auto is_crowded = [](const Report* report) { return report->budget.no_cpu >= 0.1; };
    if (const auto crowded = std::ranges::find_if(reports[size], is_crowded);
        crowded != reports[size].end())
      sentences.push_back(fmt::format(
          "On {}, {} of the time is lost waiting for a CPU, which lowers the factors there: {}.",
          name_size(scaling.runs[size]), percent_text((*crowded)->budget.no_cpu),
          (*crowded)->no_cpu_cause));
  }
  if (mpi) sentences.push_back(*mpi);
}

}  // namespace

Sentences tell_scaling(const Scaling& scaling,
                       std::span<const std::vector<const Report*>> reports) {
  Sentences sentences;
  if (scaling.runs.size() == 1) {
    sentences.push_back(fmt::format("There are only runs on {}; scaling takes at least two sizes.",
                                    name_size(scaling.runs[0])));
  } else {
    tell_speedup(scaling, sentences);
    tell_other_kind(scaling, sentences);
  }
  tell_factors(scaling, sentences);
  tell_parts(scaling, sentences);
  tell_differences(scaling, reports, sentences);
  return sentences;
}

}  // namespace weft
