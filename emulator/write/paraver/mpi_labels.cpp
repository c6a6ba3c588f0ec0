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

Labels window_labels(const mpi::Model& model, const mpi::Communicators& communicators) {
  Labels labels;
  for (int64_t id = 1; id < std::ssize(model.windows().all()); ++id)
    labels[id] =
        fmt::format("window {} on {}", id, communicators.label(model.windows().all()[id].first));
  return labels;
}

}  // namespace

std::string state_sections() {
  std::string labels = "STATES\n", colours = "STATES_COLOR\n";
  for (size_t state = 0; state < extrae::states.size(); ++state) {
    labels += fmt::format("{:<4} {}\n", state, extrae::states[state].label);
    colours += pcf_colour(static_cast<int64_t>(state), extrae::states[state].rgb);
  }
  return labels + "\n\n" + colours + "\n\n";
}

void FunctionNumbers::update(const Sites& sites) {
  while (by_site_.size() < sites.all().size()) {
    by_site_.push_back(
        by_name_.try_emplace(sites.all()[by_site_.size()].function, by_name_.size() + 1)
            .first->second);
  }
}

void write_mpi_pcf(const fs::path& path, const mpi::Model& model,
                   const mpi::Communicators& communicators, const MpiRecords& records,
                   const FunctionNumbers& functions, bool reads_all) {
  std::map<int64_t, Labels> labels = {{extrae::application, {{0, "End"}, {1, "Begin"}}},
                                      {extrae::flushing, {{0, "End"}, {1, "Begin"}}},
                                      {extrae::tracing, {{0, "Disabled"}, {1, "Enabled"}}},
                                      {extrae::window, window_labels(model, communicators)},
                                      {extrae::file, numbered(model.files().all())},
                                      {extrae::message_note, numbered(extrae::message_notes)}};
  for (size_t id = 1; id < mpi::function_limit; ++id) {
    if (!records.used_functions()[id]) continue;
    const auto function = static_cast<mpi::Function>(id);
    const mpi::FunctionSpec& spec = mpi::spec_of(function);
    Labels& of_type = labels[extrae::type_of(spec)];
    of_type[0] = "Outside MPI";
    of_type[extrae::value_of(function)] =
        spec.extrae_value != 0 ? fmt::format("MPI_{}", mpi::base_name(function)) : spec.text;
  }

  OutputFile file(path);
  file.append(pcf_options() + state_sections());
  const auto add = [&](int64_t type, std::string title) {
    if (type == extrae::operation && !reads_all) title += ", among those read for the window";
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

  Labels function_names{{0, "End"}}, lines{{0, "End"}};
  for (const auto& [name, number] : functions.by_name()) function_names[number] = name;
  for (uint32_t id = 1; id < model.sites().all().size(); ++id) {
    const Site& site = model.sites().all()[id];
    lines[id] = fmt::format("{} [{}{}, {}]", site.place, site.path,
                            site.line > 0 ? fmt::format(":{}", site.line) : "", site.function);
  }
  for (int level = 1; level <= records.deepest_caller(); ++level) {
    file.append(pcf_event_type(extrae::caller_function + level,
                               fmt::format("Caller at level {}", level), function_names));
    file.append(pcf_event_type(extrae::caller_line + level,
                               fmt::format("Caller line at level {}", level), lines));
  }
  file.commit();
}

void write_mpi_cfgs(const fs::path& folder) {
  const std::vector<int64_t> calls = {extrae::point_to_point, extrae::collective, extrae::other,
                                      extrae::one_sided, extrae::io};
  const int64_t last_call = 1000 + static_cast<int64_t>(mpi::function_limit),
                last_state = std::ssize(extrae::states) - 1;
  const std::pair<const char*, Cfg> cfgs[] = {
      {"calls", {"MPI calls and messages", calls, last_call, true}},
      {"states", {"States and messages", {}, last_state, true}},
      {"call-count", {"MPI calls", calls, last_call, false, "# Bursts"}},
      {"call-time", {"Time in MPI calls", calls, last_call, false, "Time"}},
      {"state-time", {"Time in states", {}, last_state, false, "Time"}},
      {"call-sites", {"Line of the last MPI call", {extrae::caller_line + 1}}},
      {"communicators", {"Communicator of the last collective", {extrae::communicator}}},
      {"message-notes",
       {"Last message without a plain arrow",
        {extrae::message_note},
        std::ssize(extrae::message_notes) - 1}}};
  for (const auto& [name, cfg] : cfgs)
    write_file(folder / fmt::format("{}.cfg", name), cfg_text(cfg));
}

}  // namespace weft
