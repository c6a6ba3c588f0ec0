#include "emulator/analysis/report/report_code.hpp"

#include <cmath>

#include "emulator/sites/packages.hpp"
#include "emulator/text/text.hpp"

namespace weft {
namespace {

// Signed times of one function, by stack.
class StackTimes {
 public:
  void add(StackId stack, int64_t time) {
    times_[stack] += time;
    total += time;
  }

  // Of the line with the most time, the stack with the most. Names settle a tie, since the numbers
  // of stacks depend on the workers.
  const Site& hottest(const Outline& outline) const {
    std::map<std::string_view, int64_t> lines;
    for (const auto& [stack, time] : times_) lines[outline.stacks[stack].place] += time;
    const auto weight = [&](const auto& entry) {
      return std::pair(lines[outline.stacks[entry.first].place], entry.second);
    };
    const auto text = [&](const auto& entry) {
      return path_text(call_path_of(outline.stacks[entry.first]));
    };
    const auto best = std::ranges::max_element(times_, [&](const auto& a, const auto& b) {
      return weight(a) != weight(b) ? weight(a) < weight(b) : text(a) > text(b);
    });
    return outline.stacks[best->first];
  }

  int64_t total = 0;

 private:
  std::map<StackId, int64_t> times_;
};

// The same samples of a late rank count for each that waits, so errors add up, not their squares.
struct Excess {
  StackTimes stacks;
  double error = 0;

  bool is_proven() const { return static_cast<double>(stacks.total) > 3 * error; }
};

// The waiting that one rank causes directly, in one stretch.
struct Lateness {
  int64_t time = 0;
  double error = 0;  // That samples of so much time would have.
  std::map<std::string_view, Excess> functions;
};

class CodeTables {
 public:
  CodeTables(const Measurement& measured, std::span<const int32_t> stretches, Report& report)
      : measured_(measured), outline_(measured.outline), stretches_(stretches), report_(report) {
    for (const Site& stack : outline_.stacks) functions_.push_back(sampled_function(stack));
    for (size_t id = 0; const Activity& activity : outline_.activities.all())
      stretch_of_[activity] = stretches_[id++];
  }

  void add_own_times() {
    std::map<std::string_view, std::pair<StackTimes, double>> times;
    for (uint32_t stack = 0; const CodeTimes::OfStack& own : measured_.code.stacks) {
      if (const std::string& function = functions_[stack++]; own.samples > 0) {
        times[function].first.add(StackId{stack - 1}, own.time);
        times[function].second += own.variance;
        rows_[function].samples += own.samples;
        report_.sampling.samples += own.samples;
      }
    }
    for (const auto& [function, own] : times) {
      const Site& line = own.first.hottest(outline_);
      rows_[function] = {std::string(function),
                         line.place,
                         call_path_of(line),
                         own.first.total,
                         std::llround(std::sqrt(own.second)),
                         rows_[function].samples};
    }
  }

  void add_hottest_of_stretches(std::span<const ProcessId> processes) {
    std::map<std::pair<int32_t, std::string_view>, int64_t> times;
    for (const ProcessId process : processes) {
      for (const auto& [key, time] : measured_.code.processes[process]) {
        if (const int32_t stretch = stretch_of(key.first); stretch >= 0)
          times[{stretch, functions_[key.second]}] += time;
      }
    }
    int64_t all = 0;
    for (const auto& [function, row] : rows_) all += row.time_ns;
    const int64_t ten_samples = 10 * all / std::max<int64_t>(report_.sampling.samples, 1);
    for (const auto& [key, time] : times) {
      Stretch& stretch = report_.stretches[key.first];
      if (time < ten_samples || time <= stretch.hottest_ns) continue;
      stretch.hottest = key.second;
      stretch.hottest_ns = time;
    }
  }

  // A function has the same share of the path as the stretch that it is in, on its rank.
  void add_critical_times(std::span<const ProcessId> processes) {
    absl::flat_hash_map<std::pair<int32_t, int32_t>, int64_t> critical;
    for (const Portion& part : report_.critical_path)
      critical[{part.rank, part.stretch}] = part.time_ns;
    for (size_t row = 0; row < processes.size(); ++row) {
      for (const auto& [key, time] : measured_.code.processes[processes[row]]) {
        const int32_t stretch = stretch_of(key.first);
        const auto part = critical.find({report_.by_rank[row].rank, stretch});
        if (part == critical.end()) continue;
        const int64_t whole = report_.stretches[stretch].time_ns_by_rank[row];
        rows_[functions_[key.second]].critical_ns +=
            scaled(time, std::min(part->second, whole), whole);
      }
    }
  }

  void add_causes() {
    std::map<int32_t, int64_t> caused;  // With what passes on through chains of waiting.
    for (const Portion& part : report_.wait_causes) caused[part.rank] += part.time_ns;
    for (const auto& [rank, stretches] : find_lateness()) {
      int64_t direct = 0;
      std::map<std::string_view, Excess> overall;
      for (const auto& [stretch, late] : stretches) {
        direct += late.time;
        for (const auto& [function, excess] : late.functions) {
          overall[function].stacks.total += excess.stacks.total;
          overall[function].error = std::hypot(overall[function].error, excess.error);
        }
      }
      for (const auto& [stretch, late] : stretches)
        add_causes({rank, stretch}, late, overall, ratio(caused[rank], direct));
    }
    std::ranges::stable_sort(report_.code_causes, std::greater(), &CodeCause::time_ns);
  }

  void finish() {
    for (auto& [function, row] : rows_) {
      if (row.samples > 0) report_.code.push_back(std::move(row));
    }
    std::ranges::stable_sort(report_.code, std::greater(), &CodeUsage::time_ns);
  }

 private:
  int32_t stretch_of(const Activity& activity) const {
    const auto found = stretch_of_.find(activity);
    return found != stretch_of_.end() ? found->second : -1;
  }

  // By rank and stretch. Sums of fractions depend on their order, which is therefore fixed.
  std::map<int32_t, std::map<int32_t, Lateness>> find_lateness() const {
    std::map<int32_t, std::map<int32_t, Lateness>> all;
    for (const WaitCosts::Excesses& of_waiter : measured_.waits.excesses) {
      std::map<std::tuple<Rank, int32_t, std::string_view>, double> variances;
      for (const auto& [key, excess] : std::map(of_waiter.begin(), of_waiter.end())) {
        const auto& [rank, activity, stack] = key;
        if (stretches_[activity] < 0) continue;
        Lateness& late = all[rank][stretches_[activity]];
        if (stack == WaitCosts::waiting) {
          late.time += excess.time;
          late.error += std::sqrt(excess.variance);
          continue;
        }
        late.functions[functions_[stack]].stacks.add(stack, excess.time);
        variances[{rank, stretches_[activity], functions_[stack]}] += excess.variance;
      }
      for (const auto& [key, variance] : variances) {
        const auto& [rank, stretch, function] = key;
        all[rank][stretch].functions[function].error += std::sqrt(variance);
      }
    }
    return all;
  }

  void add_causes(CodeCause cause, const Lateness& late,
                  const std::map<std::string_view, Excess>& overall, double chain_factor) {
    const auto counts = [&](std::string_view function, const Excess& excess) {
      return excess.stacks.total > 0 && (excess.is_proven() || overall.at(function).is_proven());
    };
    int64_t proven = 0, unsampled = late.time;
    double error = late.error;
    for (const auto& [function, excess] : late.functions) {
      proven += counts(function, excess) ? excess.stacks.total : 0;
      unsampled -= excess.stacks.total;
      error = std::hypot(error, excess.error);
    }
    if (static_cast<double>(unsampled) <= 3 * error || !report_.sampling.missing.empty() ||
        report_.stretches[cause.stretch].kind != "compute")
      unsampled = 0;
    // A late rank may make up time in other functions, so the excesses can exceed the waiting.
    const double factor = chain_factor * ratio(late.time, std::max(late.time, proven + unsampled));
    cause.time_ns = std::llround(factor * static_cast<double>(unsampled));
    if (cause.time_ns > 0) report_.code_causes.push_back(cause);
    for (const auto& [function, excess] : late.functions) {
      cause.time_ns = std::llround(factor * static_cast<double>(excess.stacks.total));
      if (!counts(function, excess) || cause.time_ns == 0) continue;
      cause.function = function;
      cause.call_path = call_path_of(excess.stacks.hottest(outline_));
      report_.code_causes.push_back(cause);
      rows_[function].caused_ns += cause.time_ns;
    }
  }

  const Measurement& measured_;
  const Outline& outline_;
  std::span<const int32_t> stretches_;
  absl::flat_hash_map<Activity, int32_t> stretch_of_;
  Report& report_;
  std::vector<std::string> functions_;  // By stack.
  std::map<std::string_view, CodeUsage> rows_;
};

}  // namespace

void add_code(const Measurement& measured, std::span<const ProcessId> processes,
              std::span<const int32_t> stretches, Report& report) {
  report.sampling = {measured.run.trace.sample_rate, 0, measured.run.trace.unsampled};
  CodeTables tables(measured, stretches, report);
  tables.add_own_times();
  tables.add_hottest_of_stretches(processes);
  tables.add_critical_times(processes);
  tables.add_causes();
  tables.finish();
}

std::string advice_on_lines(const Measurement& measured, const Report& report) {
  std::map<std::string, int64_t> times;  // By binary.
  for (uint32_t id = 0; const CodeTimes::OfStack& own : measured.code.stacks) {
    if (const Site& stack = measured.outline.stacks[StackId{id++}]; stack.lacks_lines)
      times[stack.path] += own.time;
  }
  // The binary that makes the calls matters whatever its time.
  for (const Site& site : measured.outline.sites) {
    if (site.lacks_lines && site.path.find("/mpi4py/") == std::string::npos)
      times[site.path] += report.elapsed_ns / std::ssize(measured.outline.sites) + 1;
  }
  const auto most =
      std::ranges::max_element(times, {}, [](const auto& entry) { return entry.second; });
  if (most == times.end() || most->second < report.elapsed_ns / 5) return "";
  const std::string name = fs::path(most->first).filename(), package = package_of(most->first);
  if (package.empty())
    return fmt::format("{} has no line numbers. Build it with -g, or install its debug file.",
                       name);
  return fmt::format("{} has no line numbers. Debian has them in {}-dbgsym or {}-dbg.", name,
                     package, package);
}

}  // namespace weft
