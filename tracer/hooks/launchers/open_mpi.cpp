// Open MPI's launchers, which take to other hosts only the variables that are named to them.
#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "tracer/format/variables.hpp"
#include "tracer/hooks/launchers/command_line.hpp"
#include "tracer/hooks/launchers/exports.hpp"
#include "tracer/hooks/launchers/launchers.hpp"
#include "tracer/hooks/launchers/orte_lists.hpp"
#include "tracer/hooks/launchers/singleton.hpp"
#include "tracer/record/launch.hpp"
#include "tracer/record/notice.hpp"
#include "tracer/record/small_file.hpp"
#include "tracer/record/words.hpp"

namespace weft::launchers {
namespace {

// From the schizo components of Open MPI 4.1 and PRRTE 3.0.
constexpr Syntax syntax{
    .one_value =
        "H N add-host add-hostfile am amca app app-pmix-prefix arch bind-to bindto c cartofile cf "
        "cpu-list cpu-set cpus-per-proc cpus-per-rank debugger default-hostfile display "
        "display-topo dvm dvm-master-uri dvm-uri exec-agent file forward-signals gpu-support hnp "
        "host hostfile initial-errhandler keepalive launch-agent machinefile map-by mapby "
        "max-restarts max-vm-size memory-alloc-kinds n namespace np npernode npersocket "
        "num-connect-retries ompi-server output output-directory output-filename parent-uri path "
        "personality pid pmix-prefix ppr prefix preload-files prte-server pset rank-by rankby "
        "rankfile report-events report-pid report-uri rf rtos runtime-options set-env singleton "
        "spawn-timeout sstore-load stdin stream-buffering timeout tmpdir tune unset-env "
        "wait-to-connect wd wdir with-ft x xml-file xterm",
    .two_values = "append-env gmca gomca gpmixmca mca omca pmixmca prepend-env prtemca",
    .no_value =
        "allow-run-as-root bind-to-core bind-to-socket bycore bynode byslot display-allocation "
        "display-map enable-recovery merge-stderr-to-stdout nolocal nooversubscribe oversubscribe "
        "pernode preload-binary q quiet report-bindings s tag-output timestamp-output "
        "use-hwthread-cpus v verbose xml"};

constexpr const char* list_variable = "OMPI_MCA_mca_base_env_list";

std::string value_of(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool sets_a_parameter(const Option& option) {
  return is_among(option.name, "mca gmca omca gomca") && option.values.size() == 2;
}

bool sets_the_list(const Option& option) {
  return sets_a_parameter(option) && option.values[0] == "mca_base_env_list";
}

bool exports_a_variable(const Option& option) {
  return option.name == "x" && !option.values.empty();
}

void begin_launch() {
  set_variable(variable::open_mpi_key, record::key_of_this_process());
  make_trace_folder_absolute();
}

// Version 4 reads a list up to the first name that is not set, so the tracer's come first. It takes
// a value with "=" in it apart, unless the list has the value too.
std::string with_tracers_names(const std::string& list, char delimiter) {
  std::vector<std::string> theirs;
  for (const std::string& item : record::split(list, {&delimiter, 1})) {
    if (!is_exported(item.substr(0, item.find('=')))) theirs.push_back(item);
    adopt_assignment(item);
  }
  std::vector<std::string> items;
  for (const std::string& name : names_to_export()) {
    const std::string value = value_of(name.c_str());
    const bool has_equals = value.find('=') != std::string::npos;
    items.push_back(has_equals && value.find(delimiter) == std::string::npos ? name + "=" + value
                                                                             : name);
  }
  items.insert(items.end(), theirs.begin(), theirs.end());
  return record::join(items, delimiter);
}

std::vector<std::pair<std::string, std::string>> parameters_of(const CommandLine& line) {
  std::vector<std::pair<std::string, std::string>> parameters;
  for (const Option& option : line.options()) {
    if (sets_a_parameter(option)) parameters.emplace_back(option.values[0], option.values[1]);
    if (option.values.empty()) continue;
    if (option.name == "tune")
      parameters.emplace_back("mca_base_envar_file_prefix", option.values[0]);
    if (option.name == "am")
      parameters.emplace_back("mca_base_param_file_prefix", option.values[0]);
  }
  return parameters;
}

// What PMIx takes along overrides version 5's lists, so their values must be in the environment.
void adopt_lists(const CommandLine& line) {
  std::vector<std::string> items = record::split(value_of(list_variable), ";");
  const auto add = [&](const std::vector<std::string>& more) {
    items.insert(items.end(), more.begin(), more.end());
  };
  for (const Option& option : line.options()) {
    if (sets_the_list(option)) add(record::split(option.values[1], ";"));
    if (option.name != "tune" || option.values.empty()) continue;
    for (const std::string& file : record::split(option.values[0], ",")) {
      for (const std::string& text : record::split(record::read_small_file(file), "\n"))
        add(record::split(text.substr(0, text.find('#')), " \t;\"'"));
    }
  }
  for (const std::string& item : items) adopt_assignment(item);
}

// Under the "ompi" personality PMIx takes along the variables that match these patterns. Unlike -x
// and the list, they go together with every other way to export.
void have_pmix_export() {
  constexpr const char* name = "PMIX_MCA_pmdl_ompi_include_envars";
  std::vector<std::string> patterns = names_to_export();
  patterns.emplace_back(variable::open_mpi_key);
  patterns.push_back(std::getenv(name) != nullptr ? value_of(name) : "OMPI_*,OPAL_*");
  set_variable(name, record::join(patterns, ','));
}

bool has_ompi_personality(const CommandLine& line) {
  for (const Option& option : line.options()) {
    if (option.name == "personality" && !option.values.empty())
      return option.values[0].starts_with("ompi");
  }
  return value_of("PRTE_MCA_schizo_proxy").starts_with("ompi");
}

// PRRTE 3.0 lets the first -x of a name win, and its prun loses the last -x of the first part. So
// the key is there twice.
std::vector<std::string> options_that_export(const CommandLine& line, int part) {
  std::vector<std::string> options = {"-x", variable::open_mpi_key};
  for (const std::string& name : names_to_export()) {
    std::string item = name;
    for (const Option& option : line.options()) {
      // The first part's -x holds for all parts.
      const bool applies = exports_a_variable(option) && (option.part == 0 || option.part == part);
      if (applies && option.values[0].starts_with(name + "="))
        item = assignment_for_ranks(option.values[0]);
    }
    options.insert(options.end(), {"-x", item});
  }
  options.insert(options.end(), {"-x", variable::open_mpi_key});
  return options;
}

void adjust_assignments(CommandLine& line) {
  for (const Option& option : line.options()) {
    if (exports_a_variable(option))
      line.set_last_value(option, assignment_for_ranks(option.values[0]));
  }
}

}  // namespace

// mpirun refuses to start with the list and another way to export, so this adds to the list only if
// there is one. Otherwise it adds to what the files' -x lines have given, which goes with -x.
void prepare_orterun(const Invocation& launcher) {
  begin_launch();
  CommandLine line(launcher.words, syntax);
  adjust_assignments(line);
  const std::optional<OrteLists> lists = ask_orte(parameters_of(line));
  if (!lists || lists->list_is_fixed) {
    record::notice("exports",
                   "cannot add to the variables that this mpirun exports; ranks on other hosts are "
                   "recorded only if it exports " +
                       record::join(names_to_export(), ' '));
    return;
  }
  if (!lists->list) {
    const std::string list = with_tracers_names(lists->from_files, ';');
    set_variable("OMPI_MCA_mca_base_env_list_internal", list);
    return;
  }
  const std::string list = with_tracers_names(*lists->list, lists->delimiter);
  if (std::ranges::none_of(line.options(), sets_the_list)) set_variable(list_variable, list);
  for (const Option& option : line.options()) {
    if (sets_the_list(option)) line.set_last_value(option, list);
  }
}

void prepare_prrte(const Invocation& launcher) {
  begin_launch();
  CommandLine line(launcher.words, syntax);
  adjust_assignments(line);
  if (has_ompi_personality(line)) {
    adopt_lists(line);
    have_pmix_export();
    return;
  }
  std::vector<std::vector<std::string>> options;
  for (int part = 0; part < line.parts(); ++part)
    options.push_back(options_that_export(line, part));
  line.restart_with(launcher.name, options);
}

void prepare_open_mpi_daemon(const Invocation& daemon) {
  const auto is_for_singleton = [](std::string_view word) {
    return word.starts_with("--singleton");
  };
  if (std::ranges::none_of(daemon.words, is_for_singleton)) return;
  follow_singleton(variable::open_mpi_key);
  if (std::string_view(daemon.name).ends_with("prte")) have_pmix_export();
}

}  // namespace weft::launchers
