#include "emulator/analysis/report/changes.hpp"

#include "emulator/text/text.hpp"

namespace weft {
namespace {

class Candidates {
 public:
  Candidates(const Measurement& measured, const replay::Workloads& workloads)
      : measured_(measured),
        trace_(measured.run.trace),
        outline_(measured.outline),
        workloads_(workloads),
        elapsed_(measured.end() - measured.begin()) {
    for (const ThreadId thread : workloads.ids()) {
      for (const auto& [point, load] : workloads[thread]) runners_[point].push_back(thread);
    }
    for (const auto& [cause, time] : measured.waits.by_cause) {
      if (outline_[cause.first].kind == Activity::Kind::compute)
        caused_[outline_[cause.first].to.key()] += time;
    }
  }

  void add_balances() {
    for (const auto& [point, threads] : runners_) {
      int64_t sum = 0, most = 0;
      for (const ThreadId thread : threads) {
        sum += workloads_[thread].at(point).time;
        most = std::max(most, workloads_[thread].at(point).time);
      }
      const int64_t mean = sum / std::ssize(threads),
                    turns_bound = caused_[point] / std::ssize(threads);
      if (threads.size() < 2) continue;
      // Threads that take turns to be late cause far more waiting than their totals differ by.
      const bool takes_turns = turns_bound > 2 * (most - mean);
      replay::Change change{
          takes_turns ? replay::Change::Kind::balance_turns : replay::Change::Kind::balance,
          Point::of(point)};
      for (const ThreadId thread : threads) {
        const auto [time, turns, serial] = workloads_[thread].at(point);
        const double factor = takes_turns ? 0 : time > mean ? ratio(mean, time) : 1;
        change.scales.push_back({thread, point, factor,
                                 (static_cast<double>(mean) - factor * static_cast<double>(time)) /
                                     static_cast<double>(turns)});
      }
      offer(std::move(change), takes_turns ? turns_bound : most - mean, 3);
    }
  }

  void add_serial_parts() {
    for (const auto& [point, threads] : runners_) {
      replay::Change change{replay::Change::Kind::parallelise, Point::of(point)};
      int64_t bound = 0;
      for (const ThreadId thread : threads) {
        const auto [time, turns, serial] = workloads_[thread].at(point);
        const int64_t saved = serial - serial / largest_team(trace_.owner_of(thread));
        if (saved == 0 || !outline_.bounds.is_main(thread)) continue;
        change.scales.push_back({thread, point, 1 - ratio(saved, time), 0});
        bound = std::max(bound, saved);
      }
      offer(std::move(change), bound, 2);
    }
  }

  // A function has the same share of the code before a point on all threads of a process.
  void add_hot_functions() {
    constexpr int64_t enough_samples = 20;
    std::map<std::string, int64_t> samples;
    for (uint32_t id = 0; const CodeTimes::OfStack& own : measured_.code.stacks)
      samples[sampled_function(outline_.stacks[StackId{id++}])] += own.samples;
    std::map<std::string, std::pair<replay::Change, int64_t>> functions;
    for (const ProcessId process : measured_.code.processes.ids()) {
      std::map<StackId, std::map<uint64_t, int64_t>> times;
      for (const auto& [key, time] : measured_.code.processes[process])
        times[key.second][key.first.to.key()] += time;
      for (const auto& [function, by_point] : times) {
        const std::string name = sampled_function(outline_.stacks[function]);
        if (samples[name] < enough_samples) continue;
        auto& [change, bound] = functions[name];
        change.kind = replay::Change::Kind::speed_up;
        change.function = function;
        bound = std::max(bound, halve(process, by_point, change));
      }
    }
    for (auto& [name, candidate] : functions) {
      if (candidate.second > elapsed_ / 20) offer(std::move(candidate.first), candidate.second, 2);
    }
    if (std::ranges::count(found_, replay::Change::Kind::speed_up, kind_of) == 0)
      add_long_stretch();
  }

  void add_calls() {
    std::map<uint64_t, int64_t> barriers, exchanges;
    for (const auto& of_process : measured_.times.activities) {
      std::map<uint64_t, StateTimes::OfActivity> own;
      for (uint32_t id = 0; const StateTimes::OfActivity& times : of_process) {
        if (const Activity& activity = outline_[ActivityId{id++}];
            activity.kind == Activity::Kind::call)
          own[activity.to.key()] += times;
      }
      for (const auto& [point, times] : own) {
        const mpi::Function function = Point::of(point).function;
        const mpi::Semantics& semantics = mpi::semantics_of(function);
        if (function == mpi::Function::MPI_Barrier_) {
          barriers[point] += (times.blocked + times.busy) / std::ssize(trace_.processes);
        } else if (semantics.communicates && !semantics.returns_at_once) {
          exchanges[point] += times.blocked / std::ssize(trace_.processes);
        }
      }
    }
    for (const auto& [point, time] : barriers)
      offer({replay::Change::Kind::remove_barrier, Point::of(point)}, time, 1);
    for (const auto& [point, time] : exchanges)
      offer({replay::Change::Kind::overlap, Point::of(point)}, time, 1);
  }

  void add_changes_of_the_whole() {
    int64_t io = 0, no_cpu = 0, transfer = 0;
    for (const StateTimes::OfThread& own : measured_.times.threads) {
      io = std::max(io, own.io + own.mpi_io);
      no_cpu = std::max(no_cpu, own.no_cpu + own.no_cpu_in_mpi + own.no_cpu_in_runtime);
      transfer = std::max(transfer, own.states[State::overhead] - own.mpi_io - own.no_cpu_in_mpi);
    }
    const auto waits = [&](mpi::WaitKind kind) {
      return measured_.waits.by_kind[static_cast<size_t>(kind)] / std::ssize(trace_.processes);
    };
    offer({replay::Change::Kind::io}, io, 1);
    offer({replay::Change::Kind::bind}, no_cpu, 1);
    if (trace_.rank_count > 1) offer({replay::Change::Kind::network}, transfer / 2, 1);
    offer({replay::Change::Kind::locks}, waits(mpi::WaitKind::omp_lock), 1);
    offer({replay::Change::Kind::progress}, waits(mpi::WaitKind::wait_for_progress), 1);
  }

  std::vector<replay::Change> finish() && {
    constexpr size_t max_changes = 7;
    found_.resize(std::min(found_.size(), max_changes));
    std::vector<replay::Change> changes(found_.empty() ? 0 : 1);
    for (auto& [bound, change] : found_) changes.push_back(std::move(change));
    return changes;
  }

 private:
  using Bounded = std::pair<int64_t, replay::Change>;
  static replay::Change::Kind kind_of(const Bounded& candidate) { return candidate.second.kind; }

  // Keeps the `most` of its kind that may save most, the largest first.
  void offer(replay::Change change, int64_t bound, ptrdiff_t most) {
    if (bound <= elapsed_ / 50) return;
    const replay::Change::Kind kind = change.kind;
    found_.emplace(std::ranges::upper_bound(found_, bound, std::greater(), &Bounded::first), bound,
                   std::move(change));
    if (std::ranges::count(found_, kind, kind_of) > most)
      found_.erase(std::ranges::find(found_.rbegin(), found_.rend(), kind, kind_of).base() - 1);
  }

  int64_t largest_team(ProcessId process) const {
    int64_t threads = 1;
    for (const auto& [site, region] : measured_.openmp[process].regions)
      threads = std::max(threads, region.threads);
    return threads;
  }

  // Returns the most that a thread saves.
  int64_t halve(ProcessId process, const std::map<uint64_t, int64_t>& times,
                replay::Change& change) const {
    std::map<ThreadId, int64_t> saved = {{no_thread, 0}};
    for (const auto& [point, sampled] : times) {
      std::map<ThreadId, int64_t> own;
      int64_t all = 0;
      for (const ThreadId thread : trace_.threads_of(process)) {
        if (const auto load = workloads_[thread].find(point); load != workloads_[thread].end())
          all += own[thread] = load->second.time;
      }
      const int64_t in_function = std::min(sampled, all);
      for (const auto& [thread, time] : own) {
        change.scales.push_back({thread, point, 1 - ratio(in_function, all) / 2, 0});
        saved[thread] += scaled(time, in_function, all) / 2;
      }
    }
    return std::ranges::max_element(saved, {}, [](const auto& entry) { return entry.second; })
        ->second;
  }

  void add_long_stretch() {
    for (const auto& [point, threads] : runners_) {
      replay::Change change{replay::Change::Kind::speed_up, Point::of(point)};
      int64_t most = 0;
      for (const ThreadId thread : threads) {
        change.scales.push_back({thread, point, 0.5, 0});
        most = std::max(most, workloads_[thread].at(point).time);
      }
      if (most > elapsed_ / 10) offer(std::move(change), most / 2, 1);
    }
  }

  const Measurement& measured_;
  const Trace& trace_;
  const Outline& outline_;
  const replay::Workloads& workloads_;
  const int64_t elapsed_;
  std::map<uint64_t, std::vector<ThreadId>> runners_;  // Of the code before each point.
  std::map<uint64_t, int64_t> caused_;                 // The waiting, by the same.
  std::vector<Bounded> found_;
};

}  // namespace

std::vector<replay::Change> find_changes(const Measurement& measured,
                                         const replay::Workloads& workloads) {
  Candidates candidates(measured, workloads);
  candidates.add_balances();
  candidates.add_serial_parts();
  candidates.add_hot_functions();
  candidates.add_calls();
  candidates.add_changes_of_the_whole();
  return std::move(candidates).finish();
}

}  // namespace weft
