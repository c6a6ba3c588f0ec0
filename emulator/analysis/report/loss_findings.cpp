#include "emulator/analysis/report/loss_findings.hpp"

#include <fmt/ranges.h>

#include "emulator/analysis/report/budget.hpp"
#include "emulator/analysis/report/stretch_names.hpp"
#include "emulator/text/text.hpp"
#include "emulator/timeline/things.hpp"

namespace weft {
namespace {

constexpr double worth_a_sentence = 0.05;

const BudgetPart& largest_recorded_loss(const Budget& budget) {
  return *std::ranges::max_element(std::span(budget_parts).subspan(1, budget_parts.size() - 2), {},
                                   [&](const BudgetPart& part) { return budget.*part.share; });
}

// The shares are of the recorded time. `subject` is the pronoun that "loses" needs, if any.
std::string describe_loss(const Report& report, std::string_view subject) {
  const BudgetPart& largest = largest_recorded_loss(report.budget);
  const double share = report.budget.*largest.share / (1 - report.budget.unrecorded);
  if (share < least_loss) return fmt::format("no loss reaches {:g}%", 100 * least_loss);
  std::string loss(largest.loss);
  if (largest.share == &Budget::no_cpu && !report.no_cpu_cause.empty())
    loss += ", because " + report.no_cpu_cause;
  if (share < worth_a_sentence)
    return fmt::format("its largest loss is small: {} to {}", percent_text(share), loss);
  return fmt::format("{}loses most to {}", subject, loss);
}

Finding finding_at(const Stretch& stretch, std::string text) {
  return {std::move(text), stretch.spread.max_rank, stretch.begin_ns, stretch.end_ns};
}

std::string describe_bytes(const Usage& usage) {
  if (usage.bytes == 0) return counted(usage.calls, "call");
  return fmt::format("{} of {} on average", counted(usage.calls, "call"),
                     size_text(usage.bytes / std::max<int64_t>(usage.calls, 1)));
}

void add_io_finding(const Report& report, std::vector<Finding>& found) {
  const auto longest = std::ranges::find_if(
      report.stretches, [&](const Stretch& own) { return is_file_io(report, own); });
  if (longest == report.stretches.end()) return;
  Usage all;
  for (const auto& [name, usage] : report.files) {
    all.bytes_sent += usage.bytes_sent;
    all.bytes_received += usage.bytes_received;
  }
  const auto file = std::ranges::max_element(report.files, {},
                                             [](const auto& own) { return own.second.time_ns; });
  const auto site = std::ranges::find(report.file_sites, longest->file_call, &FileSite::name);
  std::string text = fmt::format("File I/O and the waiting for it take {} of the time.",
                                 percent_text(report.budget.io));
  if (file != report.files.end())
    text += fmt::format(" The ranks write {} and read {} in {}, of which {} takes longest.",
                        size_text(all.bytes_sent), size_text(all.bytes_received),
                        counted(report.files.size(), "file"), file->first);
  text += fmt::format(" Most time, {}, is in {}", duration_text(longest->time_ns),
                      describe(report, *longest));
  if (site != report.file_sites.end()) text += ", which makes " + describe_bytes(*site);
  if (longest->kind == "mpi")
    text += ", which makes " + describe_bytes(report.sites[longest->call]);
  found.push_back(finding_at(*longest, text + "."));
}

bool is_under_lock(const Report& report, const Stretch& stretch) {
  if (stretch.from_call < 0) return false;
  const std::string& from = report.sites[stretch.from_call].function;
  return from == name_of(function_of(Construct::critical)) ||
         from == name_of(function_of(Construct::lock));
}

// The waits of one kind, by the stretch that causes most of them.
std::optional<Finding> describe_openmp_waits(const Report& report, std::string_view kind,
                                             const char* format) {
  std::map<int32_t, int64_t> by_site;
  for (const WaitUsage& wait : report.waits)
    by_site[wait.call] += wait.kind == kind ? wait.time_ns : 0;
  const auto site =
      std::ranges::max_element(by_site, {}, [](const auto& own) { return own.second; });
  if (site == by_site.end() || site->second == 0) return std::nullopt;
  const WaitUsage& wait = *std::ranges::find_if(report.waits, [&](const WaitUsage& own) {
    return own.kind == kind && own.call == site->first;
  });
  const Stretch& cause = report.stretches[wait.cause];
  // Threads that take turns also come to the next barrier one by one.
  if (kind == "omp_barrier" && is_under_lock(report, cause) &&
      report.wait_kinds.at("omp_lock") * 4 > site->second)
    return std::nullopt;
  return Finding{fmt::format(fmt::runtime(format), duration_text(site->second),
                             describe(report.sites[wait.call]), describe(report, cause)) +
                     describe_hottest(cause),
                 wait.rank, wait.begin_ns, wait.end_ns};
}

void add_openmp_finding(const Report& report, std::vector<Finding>& found) {
  std::multimap<int64_t, Finding, std::greater<>> parts;
  const auto add_waits = [&](const std::string& kind, const char* format) {
    if (const auto finding = describe_openmp_waits(report, kind, format))
      parts.emplace(report.wait_kinds.at(kind), *finding);
  };
  add_waits("omp_barrier",
            "OpenMP's threads have uneven work: they wait for {} in all at {}, for one that takes "
            "longer in {}.");
  add_waits("omp_lock",
            "OpenMP's threads take turns: they wait for {} in all at {}, while another is in {}.");
  if (!report.serial_parts.empty()) {
    int64_t idle = 0;
    for (const SerialPart& part : report.serial_parts) idle += part.idle_ns;
    const SerialPart& longest = report.serial_parts[0];
    const Stretch& stretch = report.stretches[longest.stretch];
    parts.emplace(
        idle,
        finding_at(
            stretch,
            fmt::format("A serial part leaves OpenMP's other threads idle for {} in all: {}.{}",
                        duration_text(longest.idle_ns), describe(report, stretch),
                        describe_hottest(stretch))));
  }
  int64_t explained = report.wait_kinds.at("omp_barrier") + report.wait_kinds.at("omp_lock"),
          threads = 0;
  for (const SerialPart& part : report.serial_parts) explained += part.idle_ns;
  for (const auto& [time, finding] : parts) {
    if (time * 4 >= parts.begin()->first) found.push_back(finding);
  }
  for (const ParallelRegion& region : report.parallel_regions)
    threads = std::max(threads, region.threads);
  if (ratio(explained, threads * report.ranks * report.elapsed_ns) < report.budget.openmp / 2)
    found.push_back({fmt::format(
        "OpenMP loses {} of the threads' time, most of it in the runtime itself or in small teams.",
        percent_text(report.budget.openmp))});
}

void add_no_cpu_finding(const Report& report, std::vector<Finding>& found) {
  const bool is_explained = largest_recorded_loss(report.budget).share == &Budget::no_cpu;
  found.push_back({fmt::format(
      "Waiting for a CPU costs {} of the time{}. The other times in this report include that.",
      percent_text(report.budget.no_cpu), is_explained ? "" : ", because " + report.no_cpu_cause)});
}

}  // namespace

// The ranks' different times in starting and ending MPI are recorded even then.
bool is_unrecorded(const Report& report) {
  return report.budget.unrecorded >= 0.5 && report.budget.useful + report.budget.io < 0.001 &&
         std::ranges::all_of(report.sites, [](const SiteUsage& site) {
           return site.calls == 0 || site.function.starts_with("MPI_Init") ||
                  site.function == "MPI_Finalize";
         });
}

std::string describe_run(const Report& report, const Trace& trace) {
  const bool are_several = report.programs.size() > 1;
  const Budget& budget = report.budget;
  std::string subject = report.program.empty() ? "The program" : report.program;
  if (are_several) subject = list_programs(report);
  const std::string run = fmt::format(
      "{}{} {} for {} on {}", report.kept_from_ns > 0 ? "In the part that is kept, " : "", subject,
      are_several ? "run" : "runs", duration_text(report.elapsed_ns),
      counted(report.ranks, "rank"));
  if (is_unrecorded(report))
    return run + ", but nothing was recorded: the recording was paused all the time.";
  std::vector<std::string> unseen;
  if (budget.unrecorded >= least_loss)
    unseen.push_back(
        fmt::format("only {} of that was recorded", percent_text(1 - budget.unrecorded)));
  if (trace.has_unseen_openmp)
    unseen.emplace_back("its OpenMP threads were not recorded (`weft run --openmp` does that)");
  if (!trace.gpu_library.empty())
    unseen.push_back(
        fmt::format("it has loaded {}, and weft does not see work on a GPU", trace.gpu_library));
  const bool is_blind = trace.has_unseen_openmp || !trace.gpu_library.empty();
  return fmt::format(
      "{}{}{}. {} for {} of {} time, and {}.", run, unseen.empty() ? "" : ", but ",
      fmt::join(unseen, ", and "),
      is_blind      ? "Its main threads are outside MPI and file I/O"
      : are_several ? "The launch computes"
                    : "It computes",
      percent_text(budget.useful / (1 - budget.unrecorded)),
      budget.unrecorded >= least_loss ? "the recorded" : "that",
      is_blind ? "of what weft sees, " + describe_loss(report, "it ") : describe_loss(report, ""));
}

std::vector<Finding> find_losses_outside_mpi(const Report& report) {
  std::array losses = {std::pair(report.budget.io, &add_io_finding),
                       std::pair(report.budget.openmp, &add_openmp_finding),
                       std::pair(report.budget.no_cpu, &add_no_cpu_finding)};
  std::ranges::stable_sort(losses, std::greater(), [](const auto& loss) { return loss.first; });
  std::vector<Finding> found;
  for (const auto& [share, add] : losses) {
    if (share >= worth_a_sentence) add(report, found);
  }
  return found;
}

}  // namespace weft
