#include "emulator/analysis/report/budget.hpp"

#include "emulator/analysis/report/cpu_sharing.hpp"
#include "emulator/analysis/report/stretch_names.hpp"
#include "emulator/text/text.hpp"

namespace weft {
namespace {

// A rank has its main thread and those of OpenMP. The others' work is unknown.
struct RankTimes {
  double threads = 0;
  // Of all of them: while the main one is in MPI, the others have nothing to do.
  double in_mpi = 0;
  double recorded = 0, overhead = 0, no_cpu_in_mpi = 0;  // Of the main one.
  double no_cpu_share = 0;                               // Of their work.
};

class Accounts {
 public:
  Accounts(const Measurement& measured, const Report& report)
      : measured_(measured), report_(report), elapsed_(static_cast<double>(report.elapsed_ns)) {}

  void add(ProcessId process) {
    const ThreadId main_thread = measured_.outline.bounds.main_thread(process);
    const StateTimes::OfThread& main = measured_.times.threads[main_thread];
    int64_t threads = 0, work = 0, io = 0, no_cpu = 0, in_runtime = 0, others_in_mpi = 0;
    for (const ThreadId thread : measured_.run.trace.threads_of(process)) {
      const StateTimes::OfThread& own = measured_.times.threads[thread];
      if (!own.uses_openmp && thread != main_thread) continue;
      ++threads;
      work += own.work;
      io += own.io;
      no_cpu += own.no_cpu;
      in_runtime += own.no_cpu_in_runtime;
      if (thread != main_thread)
        others_in_mpi += own.states[State::overhead] + own.states[State::blocked];
    }
    const int64_t recorded = report_.elapsed_ns - main.states[State::unrecorded];
    int64_t left = threads * recorded;
    const auto take = [&](int64_t time) {
      time = std::clamp<int64_t>(time, 0, left);
      left -= time;
      return static_cast<double>(time);
    };
    const int64_t mpi_io = std::max<int64_t>(main.mpi_io, 0);
    times_.unrecorded += static_cast<double>(threads * main.states[State::unrecorded]);
    times_.useful += take(work - io - no_cpu);
    times_.no_cpu += take(no_cpu + in_runtime);
    times_.io += take(io + threads * mpi_io + (threads - 1) * main.serial_io);
    const int64_t overhead = main.states[State::overhead] - mpi_io;
    const double in_mpi = take(threads * (overhead + main.states[State::blocked]) + others_in_mpi);
    // Without OpenMP, what is left is time of which a rank's stream has nothing.
    (threads > 1 || main.uses_openmp ? times_.openmp : times_.unrecorded) += take(left);
    ranks_.push_back({static_cast<double>(threads), in_mpi, static_cast<double>(recorded),
                      static_cast<double>(overhead), static_cast<double>(main.no_cpu_in_mpi),
                      ratio(no_cpu, work)});
  }

  // As in POP's model: imbalance is what a rank spends in MPI beyond the one that spends least.
  void divide_mpi_time() {
    double least = 1, threads = 0, overhead = 0, no_cpu = 0;
    for (const RankTimes& rank : ranks_) {
      if (rank.recorded > 0) least = std::min(least, rank.in_mpi / rank.threads / rank.recorded);
      threads += rank.threads;
      overhead += rank.threads * rank.overhead;
      no_cpu += rank.threads * rank.no_cpu_in_mpi;
    }
    double common = 0;
    for (const RankTimes& rank : ranks_) {
      const double own = std::min(least * rank.threads * rank.recorded, rank.in_mpi);
      common += own;
      times_.imbalance += rank.in_mpi - own;
    }
    double transfer = overhead;
    if (measured_.ideal_time && ranks_.size() > 1)
      transfer = threads * (elapsed_ - static_cast<double>(*measured_.ideal_time));
    transfer = std::clamp(transfer, 0.0, common);
    times_.serialisation = common - transfer;
    const double without_cpu = overhead > 0 ? transfer * std::min(no_cpu / overhead, 1.0) : 0;
    times_.transfer = transfer - without_cpu;
    times_.no_cpu += without_cpu;
  }

  // Waiting for a rank that writes a file, or that has no CPU, is a loss to that.
  void follow_waits_to_their_causes() {
    double io = 0, no_cpu = 0, threads = 0;
    for (const Portion& cause : report_.wait_causes) {
      const Stretch& stretch = report_.stretches[cause.stretch];
      const auto row = row_of_rank(report_, cause.rank);
      const auto time = static_cast<double>(cause.time_ns);
      if (is_file_io(report_, stretch)) {
        io += time;
      } else if (stretch.kind == "compute" && row) {
        no_cpu += time * ranks_[*row].no_cpu_share;
      }
    }
    for (const RankTimes& rank : ranks_)
      threads += rank.threads / static_cast<double>(ranks_.size());
    for (auto [loss, time] :
         {std::pair(&times_.io, io * threads), {&times_.no_cpu, no_cpu * threads}}) {
      for (double* waiting : {&times_.imbalance, &times_.serialisation}) {
        const double moved = std::min(time, *waiting);
        *waiting -= moved;
        *loss += moved;
        time -= moved;
      }
    }
  }

  Budget shares() const {
    double all = 0;
    for (const BudgetPart& part : budget_parts) all += times_.*part.share;
    Budget budget{.useful = 1};
    for (const BudgetPart& part : budget_parts) {
      if (all > 0) budget.*part.share = times_.*part.share / all;
    }
    return budget;
  }

 private:
  const Measurement& measured_;
  const Report& report_;
  const double elapsed_;
  Budget times_;
  std::vector<RankTimes> ranks_;
};

}  // namespace

void add_budget(const Measurement& measured, std::span<const ProcessId> processes, Report& report) {
  Accounts accounts(measured, report);
  for (const ProcessId process : processes) accounts.add(process);
  accounts.divide_mpi_time();
  accounts.follow_waits_to_their_causes();
  report.budget = accounts.shares();
  const BudgetPart& largest =
      *std::ranges::max_element(std::span(budget_parts).subspan(1), {},
                                [&](const BudgetPart& part) { return report.budget.*part.share; });
  if (report.budget.*largest.share >= least_loss) report.main_loss = largest.key;
  if (report.budget.no_cpu >= least_loss)
    report.no_cpu_cause = explain_lack_of_cpus(measured, processes);
}

}  // namespace weft
