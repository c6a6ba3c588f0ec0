#include "emulator/write/paraver/mpi_cfgs.hpp"

#include "emulator/write/paraver/cfg_text.hpp"

namespace weft {

void write_mpi_cfgs(const ViewFolder& folder, const MpiLabels& of) {
  using enum CfgWindow::Reads;
  using Sums = CfgTable::Sums;
  const auto write = [&](const std::string& name, const std::string& text) {
    folder.write_cfg("mpi/" + name, text);
  };
  std::set<int64_t> call_types;
  for (size_t id = 1; id < mpi::function_limit; ++id) {
    if (of.usage.calls.functions[id]) call_types.insert(extrae::type_of(mpi::function_specs[id]));
  }
  if (call_types.empty()) call_types.insert(extrae::other);
  const CfgWindow calls{"MPI calls and messages",
                        {call_types.begin(), call_types.end()},
                        1000 + static_cast<int64_t>(mpi::function_limit),
                        last,
                        true};
  const CfgWindow states{"States and messages", {}, std::ssize(extrae::states) - 1, last, true};
  write("calls", timeline_cfg(calls));
  write("states", timeline_cfg(states));
  const auto weight = [&](const char* title, int64_t type, double scale) {
    return CfgWindow{.title = title, .event_types = {type}, .scale = scale, .offset = 1};
  };
  write("call-count", table_cfg({"MPI calls", calls, Sums::bursts,
                                 weight("Calls that each stands for", extrae::more_calls, 1)}));
  write("call-time", table_cfg({"Time in MPI calls", calls, Sums::time,
                                weight("Share of each in calls", extrae::poll_gaps, -1e-9)}));
  // Paraver takes a row without a state for idle: after its thread, and in the other views.
  write("state-time", table_cfg({"Time in states", states, Sums::time,
                                 CfgWindow{"Thread lives", {extrae::run_identity}, 1, sign}}));
  write("call-sites", timeline_cfg({"Line of the last MPI call",
                                    {extrae::caller_line + 1},
                                    of.numbers.calls.lines.highest()}));

  std::vector<CfgWindow> overview = {calls};
  const auto add = [&](const std::string& name, const CfgWindow& window, bool is_in_overview) {
    if (!of.usage.types.contains(window.event_types[0])) return;
    write(name, timeline_cfg(window));
    if (is_in_overview) overview.push_back(window);
    if (window.reads == stacked)
      write(name + "-time", table_cfg({"Time in " + window.title, window, Sums::time}));
  };
  add("communicators",
      {"Communicator of the last collective",
       {extrae::communicator},
       std::ssize(of.run.definitions.communicators.all)},
      false);
  add("message-notes",
      {"Last message without a plain arrow",
       {extrae::message_note},
       std::ssize(extrae::message_notes) - 1},
      false);
  const int64_t constructs = of.names.constructs.highest();
  add("regions", {"Regions", {extrae::user_function}, of.names.regions.highest(), stacked}, true);
  add("parallel", {"OpenMP parallel regions", {extrae::parallel_function}, constructs, stacked},
      true);
  add("tasks", {"OpenMP tasks", {extrae::task_function}, constructs, stacked}, false);
  add("samples",
      {"Function of the last sample",
       {extrae::sampled_function},
       of.numbers.samples.functions.highest()},
      false);
  add("instants", {"Last instant", {extrae::instant}, of.names.instants.highest()}, false);
  const MarkTypes& types = of.types;
  for (const int64_t type : types.of_counters)
    add(fmt::format("counter-{}", type), {types.all.at(type).title, {type}, 0, next},
        type == types.of_counters[0]);
  for (const auto& [name, type] : types.of_values)
    add(fmt::format("value-{}", type), {types.all.at(type).title, {type}}, false);
  overview.emplace_back(CfgWindow{"States", {}, states.highest_value});
  write("overview", timelines_cfg(overview));
}

}  // namespace weft
