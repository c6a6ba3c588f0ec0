#include "emulator/watch/watchdog.hpp"

#include <fmt/ranges.h>
#include <sys/utsname.h>

#include <csignal>
#include <fstream>
#include <thread>

#include "emulator/run/open_run.hpp"
#include "emulator/run/open_trace.hpp"
#include "emulator/text/text.hpp"

namespace weft::watch {
namespace {

using std::chrono::milliseconds;
using std::chrono::nanoseconds;

// What a run that still goes on shows.
struct Sight {
  fs::path run;
  Snapshot snapshot;
  std::string blind_spot;  // Why it proves nothing; or empty.
};

// By a signal, or by a debugger.
bool is_suspended(int32_t pid) {
  std::string status;
  std::getline(std::ifstream(fmt::format("/proc/{}/stat", pid)), status, '\0');
  const std::string after_name = status.substr(status.rfind(')') + 1, 2);
  return after_name == " T" || after_name == " t";
}

bool is_here(const Trace& trace, const Process& process) {
  utsname system{};
  uname(&system);
  return process.has_local_pid && process.was_running.has_value() &&
         trace.looms[process.loom].name == system.nodename;
}

std::string find_blind_spot(const Trace& trace, const Anomalies& anomalies) {
  std::vector<int32_t> remote, suspended;
  std::set<std::string> hosts;
  bool has_stopped_recording = false;
  for (const Process& process : trace.processes) {
    if (process.world_rank < 0) continue;
    has_stopped_recording = has_stopped_recording || process.ending == Ending::unrecorded;
    if (!is_here(trace, process)) {
      remote.push_back(process.world_rank);
      hosts.insert(trace.looms[process.loom].name);
    } else if (process.was_running == true && is_suspended(process.pid)) {
      suspended.push_back(process.world_rank);
    }
  }
  std::ranges::sort(remote);
  std::ranges::sort(suspended);
  if (!remote.empty())
    return fmt::format(
        "The watchdog cannot see {} on {}: from another host or container, their newest events may "
        "be missing or out of date.",
        name_ranks(remote),
        hosts.size() == 1 ? *hosts.begin() : counted(hosts.size(), "other host"));
  if (anomalies.has_loss() || has_stopped_recording)
    return "The watchdog cannot see all ranks, since the trace lacks some of their calls.";
  if (!suspended.empty())
    return fmt::format("A signal or a debugger has stopped {}.", name_ranks(suspended));
  return "";
}

std::optional<Sight> look_at(const fs::path& path) {
  Anomalies anomalies;
  mpi::Run run = open_run(path, {.from = never}, anomalies);
  Sight sight{path, {}, find_blind_spot(run.trace, anomalies)};
  // The command still runs, so those on other hosts do.
  for (Process& process : run.trace.processes)
    process.was_running = process.was_running.value_or(true);
  if (!run.trace.has_mpi() || !run.trace.is_running()) return std::nullopt;
  sight.snapshot = take_snapshot(run, std::nullopt, false, anomalies);
  return sight;
}

// A cycle of waits; or all that are left wait for ranks that are gone.
bool is_deadlocked(const Sight& sight) {
  const std::vector<RankStatus>& ranks = sight.snapshot.ranks;
  return sight.blind_spot.empty() && (!sight.snapshot.deadlock.empty() ||
                                      (std::ranges::any_of(ranks, &RankStatus::is_stuck) &&
                                       std::ranges::all_of(ranks, [&](const RankStatus& rank) {
                                         return rank.is_stuck || has_ended(rank);
                                       })));
}

// The trace is asked anew each time, so that a pid still means the same process.
size_t signal_processes(std::span<const Sight> sights, int signal) {
  size_t count = 0;
  for (const Sight& sight : sights) {
    Anomalies told_already;
    const Trace trace = open_trace(sight.run, told_already);
    for (const Process& process : trace.processes) {
      if (is_here(trace, process) && process.was_running == true && process.pid > 1 &&
          kill(process.pid, signal) == 0)
        ++count;
    }
  }
  return count;
}

// A command that is a script would leave its launcher and the ranks behind.
void end_job(std::span<const Sight> sights, pid_t command) {
  kill(command, SIGTERM);
  if (signal_processes(sights, SIGTERM) == 0) return;
  std::this_thread::sleep_for(milliseconds(500));
  signal_processes(sights, SIGKILL);
}

void tell(std::span<const Sight> sights, Clock::duration quiet, bool ends) {
  say(fmt::format("No rank has made progress in MPI for {}.",
                  duration_text(nanoseconds(quiet).count())));
  for (const Sight& sight : sights) {
    if (!sight.blind_spot.empty()) say(sight.blind_spot + " So what follows is not certain.");
    say_verdict(sight.snapshot);
    say("For more: " + command_for("inspect", sight.run));
  }
  say(ends ? "The watchdog ends the job."
           : "The job is left running, since no deadlock is proven.");
}

}  // namespace

void look(const Job& job, pid_t command, Watch& watch) {
  const Clock::time_point start = Clock::now();
  watch.next_look = start + watch.limit;
  const std::vector<fs::path> runs = job.runs();
  if (runs.empty() && !std::exchange(watch.has_told, true))
    say(fmt::format("The watchdog finds no trace of the job in {} yet.", job.folder().string()));
  std::vector<Sight> sights;
  int64_t progress = std::ssize(runs);
  Clock::time_point quiet_since;
  for (const fs::path& run : runs) {
    const Clock::time_point read_at = Clock::now();
    std::optional<Sight> sight = look_at(run);
    if (!sight) continue;
    const Snapshot& snapshot = sights.emplace_back(std::move(*sight)).snapshot;
    progress += snapshot.progress_ns;
    // Other hosts' clocks do not tell for how long.
    const int64_t age =
        sights.back().blind_spot.empty() ? snapshot.now_ns.value_or(0) - snapshot.progress_ns : 0;
    quiet_since = std::max(quiet_since, read_at - nanoseconds(std::max<int64_t>(age, 0)));
  }
  if (sights.empty()) return;
  if (progress != watch.progress) watch = {watch.limit, {}, quiet_since, progress};
  watch.next_look = watch.quiet_since + watch.limit;
  // The ranks are read one by one, so only what held at the start held for all at once.
  if (start < watch.next_look) return;

  watch.next_look = start + watch.limit;
  const bool is_deadlock = std::ranges::all_of(sights, is_deadlocked);
  // A job that has just been resumed gets a moment to move.
  if (is_deadlock && !std::exchange(watch.suspects_deadlock, true)) {
    watch.next_look = Clock::now() + milliseconds(250);
    return;
  }
  watch.suspects_deadlock = watch.has_ended_job = is_deadlock;
  if (is_deadlock || !std::exchange(watch.has_told, true))
    tell(sights, start - watch.quiet_since, is_deadlock);
  if (is_deadlock) end_job(sights, command);
}

}  // namespace weft::watch
