#include "tracer/record/launch.hpp"

#include <sys/socket.h>

#include <cstdint>
#include <cstdlib>
#include <initializer_list>
#include <optional>

#include "tracer/format/checksum.hpp"
#include "tracer/format/variables.hpp"
#include "tracer/record/small_file.hpp"
#include "tracer/record/words.hpp"

namespace weft::record {
namespace {

// The value of the first of these variables that has one.
std::string first_value(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const char* value = std::getenv(name);
    if (value != nullptr && *value != '\0') return value;
  }
  return {};
}

bool is_set(const char* name) { return !first_value({name}).empty(); }

int number(const std::string& text) { return static_cast<int>(std::strtoul(text.c_str(), {}, 10)); }

int first_number(std::initializer_list<const char*> names, int otherwise) {
  const std::string value = first_value(names);
  return value.empty() ? otherwise : number(value);
}

// The fields of /proc/PID/stat that matter here; empty if the process cannot be seen.
struct ProcessStatus {
  std::string pid, parent, start_time;
};

ProcessStatus status_of(const std::string& process) {
  const std::string line = read_small_file("/proc/" + process + "/stat");
  // The program's name comes second, and may hold spaces and brackets.
  const auto fields = split(line.substr(line.rfind(')') + 1), " ");
  if (fields.size() < 20) return {};
  return {line.substr(0, line.find(' ')), fields[1], fields[19]};
}

// Containers repeat pids and host names. The key has nothing that a shell would read as syntax.
std::string key_of_process(pid_t pid, const ProcessStatus& status) {
  const std::string boot = read_small_file("/proc/sys/kernel/random/boot_id");
  const std::string pid_space = read_link("/proc/thread-self/ns/pid");
  return join(split(host_name() + " " + boot + " " + pid_space + " " + std::to_string(pid) + " " +
                        status.start_time,
                    " \n:[]()"),
              '.');
}

// The process that started this rank and serves its PMI.
struct PmiServer {
  std::string pid;
  std::vector<std::string> words;

  explicit PmiServer(const std::string& process)
      : pid(process), words(split(read_small_file("/proc/" + process + "/cmdline"), {"\0", 1})) {}

  bool is(std::string_view program) const { return !words.empty() && words[0].ends_with(program); }

  std::string value_of(std::string_view option) const {
    const auto found = std::ranges::find(words, option);
    return words.end() - found >= 2 ? found[1] : "";
  }
};

constexpr std::string_view hydra_proxy = "hydra_pmi_proxy";

// This process, its parent and so on. Scripts may stand between a rank and its launcher.
std::vector<std::string> lineage() {
  std::vector<std::string> pids;
  for (auto status = status_of("self"); !status.pid.empty(); status = status_of(status.parent))
    pids.push_back(status.pid);
  return pids;
}

std::optional<PmiServer> find_pmi_server() {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(first_number({"PMI_FD"}, -1), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0)
    return PmiServer(std::to_string(peer.pid));
  // Under -pmi-port a rank has no socket until MPI starts.
  if (!is_set("PMI_PORT")) return std::nullopt;
  for (const std::string& pid : lineage()) {
    if (PmiServer ancestor(pid); ancestor.is(hydra_proxy)) return ancestor;
  }
  return std::nullopt;
}

// Since MPICH 4.1 one proxy starts all jobs, and tells them no number. But it forks a job's ranks
// one after the other, so the pid of the first names the job on this host.
int first_pid_of_job(const PmiServer& proxy) {
  const auto children =
      split(read_small_file("/proc/" + proxy.pid + "/task/" + proxy.pid + "/children"), " \n");
  const auto own = std::ranges::find_first_of(children, lineage());
  const int place = first_number({"MPI_LOCALRANKID"}, 0);
  if (own == children.end() || place < 0 || own - children.begin() < place) return getpid();
  return number(own[-place]);
}

// Hydra exports no job id. Unless the tracer was in mpiexec to give one, Intel's has a variable,
// and MPICH's has mpiexec's address on the command line of its proxy.
Launch hydra_launch(const std::optional<PmiServer>& proxy) {
  Launch launch{first_value({variable::hydra_key})};
  if (launch.key.empty() && proxy) launch.key = proxy->value_of("--control-port");
  if (launch.key.empty()) launch.key = first_value({"I_MPI_HYDRA_UUID"});
  if (is_set("PMI_SPAWNED")) {
    launch.job = first_number({"HYDRA_BSTRAP_PGID"}, proxy ? number(proxy->value_of("--pgid")) : 0);
    if (launch.job == 0) launch.job = proxy ? first_pid_of_job(*proxy) : getpid();
  }
  launch.rank = first_number({"PMI_RANK", "PMI_ID"}, -1);
  launch.ranks = first_number({"PMI_SIZE"}, 0);
  return launch;
}

// Open MPI's daemons number their jobs from 1: version 4 in the low half of the namespace, version
// 5 after an "@". Those of mpirun serve one launch; those of a persistent DVM serve many.
std::optional<Launch> open_mpi_launch() {
  const std::string space = first_value({"PMIX_NAMESPACE"});
  const size_t at = space.rfind('@');
  const bool has_parent = is_set("OMPI_PARENT_PORT");
  Launch launch{space};
  if (!space.empty() && space.find_first_not_of("0123456789") == std::string::npos) {
    const auto id = static_cast<uint32_t>(number(space));
    const int ordinal = static_cast<int>(id & 0xffff);
    if (has_parent || ordinal == 1) {
      launch.family = std::to_string(id >> 16);
      launch.key = launch.family + first_value({"OMPI_MCA_orte_hnp_uri"});
      launch.job = std::max(ordinal - 1, 0);
    }
  } else if (at == std::string::npos) {
    return std::nullopt;
  } else if (!space.starts_with("prte-")) {
    launch.key = space.substr(0, at);
    launch.job = std::max(number(space.substr(at + 1)) - 1, 0);
  } else if (has_parent) {
    launch.job = number(space.substr(at + 1));
  }
  if (is_set(variable::open_mpi_key)) {
    launch.key = first_value({variable::open_mpi_key});
    launch.family.clear();
  }
  launch.rank = first_number({"OMPI_COMM_WORLD_RANK", "PMIX_RANK"}, -1);
  launch.ranks = first_number({"OMPI_COMM_WORLD_SIZE"}, 0);
  return launch;
}

// A batch script and salloc's shell have SLURM_PROCID too, though they launch nothing. The one has
// no step, and the other one of the reserved numbers.
bool is_in_slurm_step() {
  constexpr uint32_t first_reserved_step = 0xfffffff0;
  return static_cast<uint32_t>(first_number({"SLURM_STEP_ID"}, -1)) < first_reserved_step;
}

// Any other launcher. The key of one that gives no job id is the same for all its launches, whose
// runs are then told apart by their repeated ranks alone.
Launch launch_by_variables() {
  Launch launch{first_value({"PMIX_NAMESPACE", "PALS_APID", "FLUX_JOB_ID", "ALPS_APP_ID"})};
  launch.rank = first_number({"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "PALS_RANKID",
                              "FLUX_TASK_RANK", "ALPS_APP_PE", "PMI_ID"},
                             -1);
  launch.ranks = first_number({"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "FLUX_JOB_SIZE"}, 0);
  const bool is_by_srun = launch.key.empty() || launch.key.starts_with("slurm.");
  if (!is_by_srun || !is_in_slurm_step()) return launch;
  // A requeued job keeps its id, and numbers its steps from 0 again.
  for (const char* name :
       {"SLURM_CLUSTER_NAME", "SLURM_JOB_ID", "SLURM_RESTART_COUNT", "SLURM_STEP_ID"})
    launch.key += "." + first_value({name});
  if (launch.rank < 0) launch.rank = first_number({"SLURM_PROCID"}, -1);
  if (launch.ranks == 0) launch.ranks = first_number({"SLURM_STEP_NUM_TASKS"}, 0);
  return launch;
}

// Launchers nest, as mpirun does in a Slurm job, and a rank has the variables of them all. So those
// that tend to be innermost come first, and the key and the rank come from the same one.
Launch identify() {
  const std::optional<PmiServer> server = find_pmi_server();
  if (server && server->is(hydra_proxy)) return hydra_launch(server);
  if (const auto launch = open_mpi_launch()) return *launch;
  // A container can hide the proxy.
  const bool has_hydras_key = is_set(variable::hydra_key) || is_set("I_MPI_HYDRA_UUID");
  if (has_hydras_key && is_set("MPI_LOCALRANKID") && !is_set("FLUX_JOB_ID"))
    return hydra_launch(std::nullopt);
  Launch launch = launch_by_variables();
  // This launcher of MPICH's serves all its ranks itself.
  if (server && server->is("mpiexec.gforker"))
    launch.key = key_of_process(number(server->pid), status_of(server->pid));
  return launch;
}

}  // namespace

std::string Launch::family_id() const {
  return std::to_string(format::checksum(bytes_of(family.empty() ? key : family)));
}

Launch this_launch() {
  const Launch launch = identify();
  return launch.rank >= 0 ? launch : Launch{key_of_this_process()};
}

std::string key_of_this_process() { return key_of_process(getpid(), status_of("self")); }

std::string key_of_parents_launch() {
  // The daemon has its parent's variables, so it finds the same launcher, if there is one.
  const Launch launch = identify();
  if (launch.rank >= 0) return launch.key;
  return key_of_process(getppid(), status_of(status_of("self").parent));
}

}  // namespace weft::record
