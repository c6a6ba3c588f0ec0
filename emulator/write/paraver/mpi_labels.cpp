#include "emulator/write/paraver/mpi_labels.hpp"

#include "emulator/files/output_file.hpp"
#include "emulator/write/paraver/paraver_files.hpp"

namespace weft {
namespace {

using Labels = std::map<int64_t, std::string>;

Labels numbered(const auto& labels) {
  Labels by_number;
  for (size_t i = 1; i < labels.size(); ++i) by_number[static_cast<int64_t>(i)] = labels[i];
  return by_number;
}

Labels window_labels(std::span<const CommId> windows, const mpi::Communicators& communicators) {
  Labels labels;
  for (int64_t id = 1; id <= std::ssize(windows); ++id)
    labels[id] = fmt::format("window {} on {}", id, communicators.label(windows[id - 1]));
  return labels;
}

Labels with_end(Labels labels) {
  labels[0] = "End";
  return labels;
}

std::map<int64_t, Labels> mark_labels(const Trace& trace, const MarkNames& names) {
  Labels functions = with_end({}), lines = functions;
  for (const auto& [name, site] : names.construct_sites) {
    const bool has_site = !site.place.empty();
    functions[names.constructs[name]] = has_site ? site.function + ", " + name : name;
    lines[names.constructs[name]] = has_site ? line_label(site) : name;
  }
  const Labels span = with_end({{1, "Begin"}});
  const Labels lock = {{extrae::unlocked, "Unlocked status"},
                       {extrae::locking, "Lock"},
                       {extrae::unlocking, "Unlock"},
                       {extrae::locked, "Locked status"}};
  std::map<int64_t, Labels> labels = {
      {extrae::instant, names.instants.by_number()},
      {extrae::off_cpu, {{0, "On a CPU"}, {1, "Out of the CPU"}}},
      {extrae::parallel, {{0, "close"}, {3, "REGION (open)"}}},
      {extrae::worksharing, with_end({{4, "DO"}, {5, "SECTIONS"}, {6, "SINGLE"}})},
      {extrae::barrier, span},
      {extrae::named_lock, lock},
      {extrae::unnamed_lock, lock},
      {extrae::parallel_function, functions},
      {extrae::parallel_line, lines},
      {extrae::user_function, with_end(names.regions.by_number())},
      {extrae::taskwait, span},
      {extrae::task_function, functions},
      {extrae::task_line, lines},
      {extrae::created_function, functions},
      {extrae::created_line, lines},
      {extrae::taskgroup_call, {{0, "Outside"}, {1, "Start"}, {2, "End"}}},
      {extrae::in_taskgroup, span},
      {extrae::ordered,
       {{extrae::unlocked, "Outside ordered"},
        {extrae::locking, "Waiting to enter"},
        {extrae::locked, "Inside ordered"}}}};
  for (const auto& [number, mark] : trace.marks) labels[mark.paraver_type] = mark.labels;
  return labels;
}

}  // namespace

std::string line_label(const Site& site) {
  return fmt::format("{} [{}{}, {}]", site.place, site.path,
                     site.line > 0 ? fmt::format(":{}", site.line) : "", site.function);
}

std::string state_sections() {
  std::string labels = "STATES\n", colours = "STATES_COLOR\n";
  for (size_t state = 0; state < extrae::states.size(); ++state) {
    labels += fmt::format("{:<4} {}\n", state, extrae::states[state].label);
    colours += pcf_colour(static_cast<int64_t>(state), extrae::states[state].rgb);
  }
  return labels + "\n\n" + colours + "\n\n";
}

void write_mpi_pcf(const ViewFolder& folder, const MpiLabels& of) {
  const auto& [run, usage, types, numbers, names, reads_all] = of;
  const mpi::Communicators& communicators = run.definitions.communicators;
  std::map<int64_t, Labels> labels = {
      {extrae::application, {{0, "End"}, {1, "Begin"}}},
      {extrae::flushing, {{0, "End"}, {1, "Begin"}}},
      {extrae::tracing, {{0, "Disabled"}, {1, "Enabled"}}},
      {extrae::window, window_labels(numbers.windows, communicators)},
      {extrae::file, numbers.files.by_number()},
      {extrae::message_note, numbered(extrae::message_notes)}};
  for (size_t id = 1; id < mpi::function_limit; ++id) {
    if (!usage.calls.functions[id]) continue;
    const auto function = static_cast<mpi::Function>(id);
    const mpi::FunctionSpec& spec = mpi::spec_of(function);
    Labels& of_type = labels[extrae::type_of(spec)];
    of_type[0] = "Outside MPI";
    of_type[extrae::value_of(function)] =
        spec.extrae_value != 0 ? fmt::format("MPI_{}", mpi::base_name(function)) : spec.text;
  }

  OutputFile file(folder.path() / "mpi.pcf");
  file.append(pcf_options() + state_sections());
  const auto add = [&](int64_t type, std::string title) {
    if (type == extrae::operation && !of.reads_all) title += ", among those read for the window";
    if (type != extrae::communicator || communicators.all.empty())
      return file.append(pcf_event_type(type, title, labels[type]));
    file.append(pcf_type_title(type, title) + "VALUES\n");
    for (const CommId comm : communicators.all.ids())
      file.append(pcf_value(comm + 1, communicators.label(comm)));
    file.append("\n\n");
  };
#define WEFT_ROW(name, number, title) add(number, title);
  WEFT_EXTRAE_TYPES(WEFT_ROW)
#undef WEFT_ROW

  labels = mark_labels(run.trace, names);
  for (const auto& [type, mark] : types.all) {
    if (usage.types.contains(type)) add(type, mark.title);
  }

  const auto add_levels = [&](int64_t type, int first, int last, const char* title,
                              const Labels& values) {
    for (int level = first; level <= last; ++level)
      file.append(
          pcf_event_type(type + level, fmt::format(fmt::runtime(title), level), with_end(values)));
  };
  const FrameNumbers &calls = numbers.calls, &samples = numbers.samples;
  const int levels = std::max(calls.levels, usage.calls.deepest_caller);
  add_levels(extrae::caller_function, 1, levels, "Caller at level {}", calls.functions.by_number());
  add_levels(extrae::caller_line, 1, levels, "Caller line at level {}", calls.line_labels);
  if (usage.types.contains(extrae::sampled_function)) {
    add_levels(extrae::sampled_function, 0, samples.levels - 1, "Sampled functions (depth {})",
               samples.functions.by_number());
    add_levels(extrae::sampled_line, 0, samples.levels - 1, "Sampled line functions (depth {})",
               samples.line_labels);
  }
  file.append(folder.run_section());
  file.commit();
}

}  // namespace weft
