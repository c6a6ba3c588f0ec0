#include "emulator/write/paraver/task_views.hpp"

#include <absl/strings/str_replace.h>
#include <fmt/ranges.h>

#include "emulator/analysis/replay/lanes.hpp"
#include "emulator/files/output_file.hpp"
#include "emulator/text/text.hpp"
#include "emulator/write/paraver/cfg_text.hpp"
#include "emulator/write/paraver/mpi_labels.hpp"
#include "emulator/write/paraver/paraver_files.hpp"
#include "emulator/write/paraver/prv_text.hpp"

namespace weft {
namespace {

using replay::ActorId;
constexpr int64_t type_event = 50200006, task_event = 50200007;

}  // namespace

// A process is one of Paraver's tasks, and a lane one of its threads.
fs::path write_task_timeline(const replay::Replay& replay, const ViewFolder& folder) {
  const Trace& trace = replay.run.trace;
  const replay::Lanes lanes(replay);
  const auto threads = static_cast<ActorId>(trace.threads.size());
  const auto object = [&](ActorId actor) {
    return fmt::format(":0:1:{}:{}", lanes.of_actor[actor].process + 1,
                       lanes.of_actor[actor].number + 1);
  };
  std::vector<std::pair<int64_t, std::string>> records;
  const auto add_state = [&](ActorId actor, int64_t begin, int64_t end, int64_t state) {
    if (begin < end)
      records.emplace_back(begin, fmt::format("1{}:{}:{}:{}\n", object(actor), begin, end, state));
  };
  std::vector<int64_t> reached;
  for (ActorId actor = 0; actor < lanes.of_actor.size(); ++actor)
    reached.push_back(std::max<int64_t>(std::llround(replay.lives[actor].start), 0));
  int64_t duration = 0;
  for (const replay::Piece& piece : replay.pieces) {
    const int64_t begin = std::llround(piece.begin), end = std::llround(piece.end);
    add_state(piece.actor, std::exchange(reached[piece.actor], end), begin, extrae::blocked);
    add_state(piece.actor, begin, end, piece.is_work ? extrae::running : extrae::others);
    duration = std::max(duration, end);
  }
  std::map<int64_t, std::string> labels = {{0, "No task"}};
  // Ends come first, for the task that starts on the same lane at that instant.
  for (const bool begins : {false, true}) {
    for (ActorId actor = threads; actor < lanes.of_actor.size(); ++actor) {
      const replay::Task task = replay.program.task(actor);
      const int64_t start = std::llround(replay.lives[actor].start),
                    end = std::llround(replay.lives[actor].end);
      if (start < end)
        records.emplace_back(
            begins ? start : end,
            fmt::format("2{}:{}:{}:{}:{}:{}\n", object(actor), begins ? start : end, type_event,
                        begins ? task.type : no_label, task_event,
                        begins ? actor - threads + 1 : 0));
      if (!begins) continue;
      labels[task.type] = replay.task_types[task.type];
      add_state(actor, reached[actor], end, extrae::blocked);
      duration = std::max(duration, end);
      for (const ActorId earlier : replay.program.needs_of(actor).predecessors) {
        const int64_t done = std::llround(replay.lives[earlier].end);
        records.emplace_back(done, fmt::format("3{0}:{1}:{1}{2}:{3}:{3}:0:0\n", object(earlier),
                                               done, object(actor), start));
      }
    }
  }
  std::ranges::stable_sort(records, {}, [](const auto& record) { return record.first; });

  std::vector<std::string> shapes, rows;
  for (const ProcessId process : trace.processes.ids()) {
    shapes.push_back(fmt::format("{}:1", lanes.actors[process].size()));
    const size_t own = trace.threads_of(process).size();
    for (size_t lane = 0; lane < lanes.actors[process].size(); ++lane)
      rows.push_back(fmt::format("{} {}", trace.process_name(process),
                                 lane == 0    ? "main"
                                 : lane < own ? fmt::format("thread {}", lane)
                                              : fmt::format("tasks {}", lane - own + 1)));
  }
  OutputFile prv(folder.path() / "tasks.prv");
  prv.append(fmt::format("{}:0:1:{}({})\n", prv_header(trace.start_date, duration), shapes.size(),
                         fmt::join(shapes, ",")));
  for (const auto& [time, line] : records) prv.append(line);
  folder.write_pcf("tasks", state_sections() + pcf_event_type(type_event, "Task type", labels) +
                                pcf_event_type(task_event, "Task"));
  write_file(folder.path() / "tasks.row", row_section("THREAD", rows));
  constexpr auto last = CfgWindow::Reads::last;
  folder.write_cfg(
      "tasks/types",
      timeline_cfg(
          {"Task types and dependences", {type_event}, labels.rbegin()->first, last, true}));
  folder.write_cfg(
      "tasks/states",
      timeline_cfg({"Running and blocked", {}, std::ssize(extrae::states) - 1, last, true}));
  prv.commit();
  return prv.path();
}

fs::path write_task_graph(const replay::Replay& replay, const ViewFolder& folder) {
  const Trace& trace = replay.run.trace;
  const auto threads = static_cast<ActorId>(trace.threads.size());
  std::vector<double> work(replay.program.actors());
  for (const replay::Piece& piece : replay.pieces) work[piece.actor] += piece.end - piece.begin;
  std::string text = "digraph tasks {\n  node [shape=box, style=filled, colorscheme=set312];\n";
  for (ActorId actor = threads; actor < work.size(); ++actor) {
    const replay::Task task = replay.program.task(actor);
    const std::string name = absl::StrReplaceAll(printable(replay.task_types[task.type]),
                                                 {{"\\", "\\\\"}, {"\"", "\\\""}, {"&", "&amp;"}});
    const std::string owner =
        trace.processes.size() > 1 ? ", " + trace.process_name(trace.owner_of(task.thread)) : "";
    const ActorId number = actor - threads + 1;
    text += fmt::format("  t{0} [label=\"{1}\\ntask {0}{2}\\n{3}\", fillcolor={4}];\n", number,
                        name, owner, duration_text(std::llround(work[actor])), task.type % 12 + 1);
    for (const ActorId earlier : replay.program.needs_of(actor).predecessors)
      text += fmt::format("  t{} -> t{};\n", earlier - threads + 1, number);
    if (task.parent >= threads)
      text += fmt::format("  t{} -> t{} [style=dashed];\n", task.parent - threads + 1, number);
  }
  write_file(folder.path() / "tasks.dot", text + "}\n");
  return folder.path() / "tasks.dot";
}

}  // namespace weft
