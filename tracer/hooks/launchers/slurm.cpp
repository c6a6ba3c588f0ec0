// Slurm's srun. It exports everything, unless --export or a variable that stands for it has a list.
// `#SBATCH --export=NONE` sets such a variable.
#include <strings.h>

#include <algorithm>
#include <cstdlib>

#include "tracer/format/variables.hpp"
#include "tracer/hooks/launchers/command_line.hpp"
#include "tracer/hooks/launchers/exports.hpp"
#include "tracer/hooks/launchers/launchers.hpp"
#include "tracer/record/words.hpp"

namespace weft::launchers {
namespace {

// From src/common/slurm_opt.c of Slurm 22.05 and 26.05.
constexpr Syntax syntax{
    .one_value =
        "A B C D F G J L M N S T W b c d e i m n o p q r t w x accel-bind account acctg-freq bb "
        "bbf bcast-exclude begin chdir cluster cluster-constraint clusters comment constraint "
        "container container-id context core-spec cores-per-socket cpu-bind cpu-freq cpu_bind "
        "cpus-per-gpu cpus-per-task deadline delay-boot dependency distribution epilog error "
        "exclude exp expo expor export extra extra-node-info gid gpu-bind gpu-freq gpus "
        "gpus-per-node gpus-per-socket gpus-per-task gres gres-flags het-group hint ignore-signals "
        "input job-name jobid licenses mail-type mail-user mcs-label mem mem-bind mem-per-cpu "
        "mem-per-gpu mem-update mincpus mpi msg-timeout network nodefile nodelist nodes ntasks "
        "ntasks-per-core ntasks-per-gpu ntasks-per-node ntasks-per-socket ntasks-per-tres "
        "open-mode output pack-group partition power prefer priority profile prolog qos relative "
        "reservation resources runtime segment signal slurmd-debug sockets-per-node switches "
        "task-epilog task-prolog tasks-per-node thread-spec threads threads-per-core time time-min "
        "tmp treewidth tres-bind tres-per-task uid wait wckey",
    .no_value =
        "E H I K O Q V X Z h k l s u v bcast compress contiguous disable-status exact exclusive "
        "external-launcher immediate interactive kill-on-bad-exit label multi-prog nice "
        "no-allocate no-kill oom-kill-step overcommit overlap oversubscribe preserve-env propagate "
        "pty quiet quit-on-interrupt reboot send-libs spread-job test-only unbuffered "
        "use-min-nodes verbose wait-for-children x11",
    .groups_letters = true};

constexpr std::string_view spellings_of_export = "exp expo expor export";

// A comma within quotes belongs to its item.
std::vector<std::string> items_of(const std::string& list) {
  std::vector<std::string> items(1);
  char open_quote = '\0';
  for (const char letter : list) {
    if (letter == open_quote) {
      open_quote = '\0';
    } else if (open_quote == '\0' && (letter == '"' || letter == '\'')) {
      open_quote = letter;
    }
    if (letter == ',' && open_quote == '\0') {
      items.emplace_back();
    } else {
      items.back() += letter;
    }
  }
  return items;
}

// srun reads a list up to NONE, and a later item overrides an earlier one. With ALL, its
// environment overrides the list.
std::string widened(const std::string& list) {
  std::vector<std::string> items;
  bool has_all = false;
  for (const std::string& item : items_of(list)) {
    if (strcasecmp(item.c_str(), "NONE") == 0) break;
    has_all = has_all || strcasecmp(item.c_str(), "ALL") == 0;
    if (!item.empty()) items.push_back(item);
  }
  std::ranges::transform(items, items.begin(), has_all ? adopt_assignment : assignment_for_ranks);
  if (has_all) return record::join(items, ',');
  std::vector<std::string> missing = names_to_export();
  std::erase_if(missing,
                [&](const std::string& name) { return std::ranges::count(items, name) > 0; });
  items.insert(items.begin(), missing.begin(), missing.end());
  return record::join(items, ',');
}

}  // namespace

void prepare_srun(const Invocation& launcher) {
  // A step has a key of its own, which that of an outer launcher must not hide.
  for (const char* name : {variable::hydra_key, variable::open_mpi_key}) {
    if (std::getenv(name) != nullptr) set_variable(name, "");
  }
  make_trace_folder_absolute();
  for (const char* name : {"SLURM_EXPORT_ENV", "SRUN_EXPORT_ENV"}) {
    if (const char* list = std::getenv(name)) set_variable(name, widened(list));
  }
  CommandLine line(launcher.words, syntax);
  for (const Option& option : line.options()) {
    if (is_among(option.name, spellings_of_export) && !option.values.empty())
      line.set_last_value(option, widened(option.values[0]));
  }
}

}  // namespace weft::launchers
