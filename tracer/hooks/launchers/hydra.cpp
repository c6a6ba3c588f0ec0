// Hydra, the mpiexec of MPICH, MVAPICH and Intel MPI. Options, variables and configuration files
// can all restrict what it exports, but a variable that is given with -genv always arrives.
#include <algorithm>
#include <cstdlib>

#include "tracer/format/variables.hpp"
#include "tracer/hooks/launchers/command_line.hpp"
#include "tracer/hooks/launchers/exports.hpp"
#include "tracer/hooks/launchers/launchers.hpp"
#include "tracer/hooks/launchers/singleton.hpp"
#include "tracer/record/launch.hpp"

namespace weft::launchers {
namespace {

// From mpiexec/options.c of MPICH 5.0, and the help of Intel MPI 2021.17.
constexpr Syntax syntax{
    .one_value =
        "bind-to binding bootstrap bootstrap-exec configfile cpu-bind demux envlist errfile "
        "errfile-pattern f g gdb-args genvlist gpu-subdevs-per-proc gpus-per-proc gtool gtoolfile "
        "host hostfile hostlist hosts hosts-group iface launcher launcher-exec localhost machine "
        "machinefile machinelist machines map-by membind memory-alloc-kinds n nameserver np "
        "order-nodes outfile outfile-pattern output-from ppn prepend-pattern rankmap rmk s topolib "
        "usize wdir",
    .assignment = "env genv",
    .no_value =
        "disable-auto-cleanup disable-x enable-x envall envnone genvall genvnone l pmi-port "
        "prepend-rank print-all-exitcodes print-rank-map v verbose"};

void adjust_assignments(CommandLine& line) {
  for (const Option& option : line.options()) {
    if (!is_among(option.name, syntax.assignment)) continue;
    if (option.values.size() == 1)
      line.set_last_value(option, assignment_for_ranks(option.values[0]));
    if (option.values.size() == 2)
      line.set_last_value(option, value_for_ranks(option.values[0], option.values[1]));
  }
}

}  // namespace

bool has_hydras_options(const Invocation& launcher) {
  const CommandLine line(launcher.words, syntax);
  // Other launchers have some of these, with two dashes.
  return std::ranges::any_of(line.options(), [](const Option& option) {
    return option.has_one_dash &&
           is_among(option.name, "genv genvnone genvlist envnone envlist pmi-port");
  });
}

void prepare_hydra(const Invocation& launcher) {
  CommandLine line(launcher.words, syntax);
  const auto is_for_singleton = [](const Option& option) { return option.name == "pmi_args"; };
  if (std::ranges::any_of(line.options(), is_for_singleton)) {
    follow_singleton(variable::hydra_key);
    return;
  }
  make_trace_folder_absolute();
  adjust_assignments(line);
  // The user's own -genv comes later, and so wins.
  std::vector<std::string> options = {"-genv", variable::hydra_key, record::key_of_this_process()};
  for (const std::string& name : names_to_export())
    options.insert(options.end(), {"-genv", name, std::getenv(name.c_str())});
  line.restart_with(launcher.name, {options});
}

}  // namespace weft::launchers
