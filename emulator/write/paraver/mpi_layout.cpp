#include "emulator/write/paraver/mpi_layout.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "emulator/write/paraver/paraver_files.hpp"

namespace weft {

MpiLayout::MpiLayout(const mpi::Run& run, const Selection& selection)
    : run_(run),
      selection_(selection),
      task_of_process_(run.trace.processes.size()),
      objects_(run.trace.threads.size()) {
  const Trace& trace = run.trace;
  const std::vector<bool> is_chosen = selection.threads_of(trace);
  for (const ThreadId thread : trace.threads.ids()) {
    if (!is_chosen[thread]) continue;
    const Process& process = trace.process_of(thread);
    cpus_.push_back(thread);
    node_of_loom_.try_emplace(process.loom, node_of_loom_.size() + 1);
    if (process.rank < 0) continue;
    const auto [job, is_new] = jobs_.try_emplace(process.job);
    std::vector<Task>& tasks = job->second;
    for (int32_t rank = 0; is_new && rank < process.ranks; ++rank) {
      const Rank world_rank{process.world_rank - process.rank + rank};
      if (selection.has_rank(world_rank)) tasks.push_back({rank, world_rank});
    }
    const auto task = std::ranges::lower_bound(tasks, process.rank, {}, &Task::rank_in_job);
    task->threads.push_back(thread);
    task_of_process_[trace.owner_of(thread)] = static_cast<int32_t>(task - tasks.begin()) + 1;
  }
  for (const auto& [job, tasks] : jobs_) {
    const size_t application = application_of_job_.size() + 1;
    application_of_job_[job] = application;
    for (size_t task = 0; task < tasks.size(); ++task) {
      for (size_t number = 0; const ThreadId thread : tasks[task].threads) {
        const auto cpu = std::ranges::lower_bound(cpus_, thread) - cpus_.begin();
        objects_[thread] = fmt::format(":{}:{}:{}:{}", cpu + 1, application, task + 1, ++number);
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
      if (member != no_process && task_of_process_[member] != 0)
        tasks[run_.trace.processes[member].job].push_back(task_of_process_[member]);
    }
    for (auto& [job, list] : tasks) {
      if (is_world) {
        list.resize(jobs_.at(job).size());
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
  const auto node_of = [&](ThreadId thread) {
    return node_of_loom_.at(trace.process_of(thread).loom);
  };
  std::vector<int> cpus(node_of_loom_.size());
  for (const ThreadId thread : cpus_) ++cpus[node_of(thread) - 1];
  std::string text = fmt::format(":{}({}):{}", cpus.size(), fmt::join(cpus, ","), jobs_.size());
  for (const auto& [job, tasks] : jobs_) {
    std::vector<std::string> shapes;
    for (const Task& task : tasks) {
      shapes.push_back(task.threads.empty()
                           ? "1:1"
                           : fmt::format("{}:{}", task.threads.size(), node_of(task.threads[0])));
    }
    text += fmt::format(":{}({})", tasks.size(), fmt::join(shapes, ","));
  }
  size_t count = 0;
  list_communicators([&](std::string_view lines) { count += std::ranges::count(lines, '\n'); });
  return fmt::format("{},{}\n", text, count);
}

std::string MpiLayout::row_file() const {
  const Trace& trace = run_.trace;
  const std::vector<std::string> programs = programs_by_rank(trace);
  std::vector<std::string> cpus, nodes, tasks, threads;
  for (const ThreadId thread : cpus_)
    cpus.push_back(fmt::format("{}.{}", thread + 1, trace.loom_of(thread).name));
  for (const auto& [loom, node] : node_of_loom_) nodes.push_back(trace.looms[loom].name);
  const std::map<int32_t, int32_t> all_jobs = trace.job_sizes();
  for (const auto& [job, own] : jobs_) {
    const auto application = std::distance(all_jobs.begin(), all_jobs.find(job)) + 1;
    for (const Task& task : own) {
      const std::string name = fmt::format("{}.{}", application, task.rank_in_job + 1),
                        note = rank_note(task.rank, selection_, programs);
      tasks.push_back(fmt::format("TASK {}{}", name, note));
      if (task.threads.empty()) threads.push_back(fmt::format("THREAD {}.1 (not traced)", name));
      for (size_t number = 1; number <= task.threads.size(); ++number)
        threads.push_back(fmt::format("THREAD {}.{}{}", name, number, note));
    }
  }
  const bool has_notes = !programs.empty() || !selection_.ranks.empty();
  return row_section("CPU", cpus) + row_section("NODE", nodes) +
         (has_notes ? row_section("TASK", tasks) : "") + row_section("THREAD", threads);
}

}  // namespace weft
