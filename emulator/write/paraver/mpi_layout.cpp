#include "emulator/write/paraver/mpi_layout.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "emulator/write/paraver/paraver_files.hpp"

namespace weft {

MpiLayout::MpiLayout(const mpi::Run& run) : run_(run), objects_(run.trace.threads.size()) {
  const Trace& trace = run.trace;
  for (const ThreadId thread : trace.threads.ids()) {
    const Process& process = trace.process_of(thread);
    if (process.rank < 0) continue;
    jobs_[process.job].resize(process.ranks);
    jobs_[process.job][process.rank].threads.push_back(thread);
  }
  for (const auto& [job, tasks] : jobs_) {
    const size_t application = application_of_job_.size() + 1;
    application_of_job_[job] = application;
    for (size_t task = 0; task < tasks.size(); ++task) {
      for (size_t number = 0; const ThreadId thread : tasks[task].threads) {
        objects_[thread] = fmt::format(":{}:{}:{}:{}", thread + 1, application, task + 1, ++number);
      }
    }
  }
}

// Paraver keeps a communicator inside one application, so one that spans jobs has a line in each.
// An intercommunicator's groups get numbers of their own, after all others.
void MpiLayout::list_communicators(const std::function<void(std::string_view)>& take) const {
  constexpr size_t block_bytes = 1 << 20;
  const mpi::Communicators& communicators = run_.definitions.communicators;
  std::string lines;
  const auto add_group = [&](size_t id, std::span<const ProcessId> members, bool is_world) {
    std::map<int32_t, std::vector<int32_t>> tasks;
    for (const ProcessId member : members) {
      if (member != no_process)
        tasks[run_.trace.processes[member].job].push_back(run_.trace.processes[member].rank + 1);
    }
    for (auto& [job, list] : tasks) {
      if (is_world) {
        list.resize(members.size());
        std::iota(list.begin(), list.end(), 1);
      }
      lines += fmt::format("c:{}:{}:{}:{}\n", application_of_job_.at(job), id, list.size(),
                           fmt::join(list, ":"));
    }
    return tasks;
  };
  size_t last_id = communicators.all.size();
  for (size_t id = 1; id <= communicators.all.size(); ++id) {
    if (lines.size() > block_bytes) take(std::exchange(lines, {}));
    const mpi::Groups& comm = communicators.groups_of(static_cast<CommId>(id - 1));
    const std::span<const ProcessId> members = comm.members;
    if (!comm.is_inter()) {
      add_group(id, members, comm.is_world);
      continue;
    }
    const auto first = add_group(++last_id, members.first(comm.sizes[0]), false);
    const auto second = add_group(++last_id, members.last(comm.sizes[1]), false);
    if (first.empty() || second.empty()) continue;
    const auto& [job, tasks] = *first.begin();
    lines += fmt::format("i:{}:{}:{}:{}:{}:{}\n", application_of_job_.at(job), id, last_id - 1,
                         tasks[0], last_id, second.begin()->second[0]);
  }
  take(lines);
}

void MpiLayout::write_communicators(PrvFile& file, Workers& workers) const {
  std::string room;
  list_communicators([&](std::string_view lines) {
    file.append(workers.is_first() ? file.encode(lines, room) : "");
  });
}

std::string MpiLayout::header() const {
  const Trace& trace = run_.trace;
  std::vector<int> cpus(trace.looms.size());
  for (const ThreadId thread : trace.threads.ids()) ++cpus[trace.process_of(thread).loom];
  std::string text = fmt::format(":{}({}):{}", cpus.size(), fmt::join(cpus, ","), jobs_.size());
  for (const auto& [job, tasks] : jobs_) {
    std::vector<std::string> shapes;
    for (const Task& task : tasks) {
      shapes.push_back(task.threads.empty()
                           ? "1:1"
                           : fmt::format("{}:{}", task.threads.size(),
                                         trace.process_of(task.threads[0]).loom + 1));
    }
    text += fmt::format(":{}({})", tasks.size(), fmt::join(shapes, ","));
  }
  size_t count = 0;
  list_communicators([&](std::string_view lines) { count += std::ranges::count(lines, '\n'); });
  return fmt::format("{},{}\n", text, count);
}

std::string MpiLayout::row_file() const {
  const Trace& trace = run_.trace;
  std::vector<std::string> cpus, nodes, threads;
  for (const ThreadId thread : trace.threads.ids())
    cpus.push_back(fmt::format("{}.{}", thread + 1, trace.loom_of(thread).name));
  for (const Loom& loom : trace.looms) nodes.push_back(loom.name);
  for (const auto& [job, tasks] : jobs_) {
    for (size_t task = 0; task < tasks.size(); ++task) {
      const std::string stem = fmt::format("THREAD {}.{}.", application_of_job_.at(job), task + 1);
      if (tasks[task].threads.empty()) threads.push_back(stem + "1 (not traced)");
      for (size_t number = 1; number <= tasks[task].threads.size(); ++number)
        threads.push_back(stem + std::to_string(number));
    }
  }
  return row_section("CPU", cpus) + row_section("NODE", nodes) + row_section("THREAD", threads);
}

}  // namespace weft
