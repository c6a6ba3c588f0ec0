#include "tracer/record/launch.hpp"

#include <sys/socket.h>

#include <cstdlib>
#include <initializer_list>
#include <optional>

#include "tracer/format/variables.hpp"
#include "tracer/record/small_file.hpp"

namespace weft::record {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

int number(const std::string& text) { return static_cast<int>(std::strtoul(text.c_str(), {}, 10)); }

int first_number(std::initializer_list<const char*> names, int otherwise) {
  for (const char* name : names) {
    if (const std::string value = variable(name); !value.empty()) return number(value);
  }
  return otherwise;
}

// Hydra exports no job id, but the command line of the proxy at the other end of PMI_FD holds
// mpiexec's address and the number of the process group.
std::optional<Launch> hydra_launch() {
  ucred proxy{};
  socklen_t size = sizeof proxy;
  if (getsockopt(first_number({"PMI_FD"}, -1), SOL_SOCKET, SO_PEERCRED, &proxy, &size) != 0) {
    return std::nullopt;
  }
  const std::string words = read_small_file("/proc/" + std::to_string(proxy.pid) + "/cmdline");
  const auto value_of = [&](const std::string& option) -> std::string {
    const size_t at = words.find(option + '\0');
    return at == std::string::npos ? "" : words.c_str() + at + option.size() + 1;
  };
  const std::string address = value_of("--control-port");
  if (address.empty()) return std::nullopt;
  return Launch{address, number(value_of("--pgid"))};
}

Launch identify() {
  if (const auto launch = hydra_launch()) return *launch;
  const std::string space = variable("PMIX_NAMESPACE");
  // Open MPI 4 numbers its jobs from 1 in the low half of the namespace, Open MPI 5 after an "@".
  if (!space.empty() && space.find_first_not_of("0123456789") == std::string::npos) {
    const auto id = static_cast<uint32_t>(number(space));
    const std::string family = std::to_string(id >> 16);
    return {family + variable("OMPI_MCA_orte_hnp_uri"),
            std::max(static_cast<int>(id & 0xffff) - 1, 0), family};
  }
  if (const size_t at = space.rfind('@'); at != std::string::npos) {
    const int job = number(space.substr(at + 1));
    const std::string spawner = variable(weft::variable::spawner);
    if (!spawner.empty() && space.starts_with("prte-")) return {spawner, job};
    return {space.substr(0, at), std::max(job - 1, 0)};
  }
  for (const char* name : {"PMIX_NAMESPACE", "PALS_APID", "FLUX_JOB_ID", "ALPS_APP_ID"}) {
    if (const std::string id = variable(name); !id.empty()) return {id};
  }
  // Empty under an unknown launcher: its runs are then told apart by their repeated ranks alone.
  return {variable("SLURM_JOB_ID") + "." + variable("SLURM_STEP_ID")};
}

}  // namespace

std::string key_without_launcher(int pid) { return host_name() + "." + std::to_string(pid); }

Launch this_launch() {
  Launch launch = identify();
  launch.rank = first_number({"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "PALS_RANKID",
                              "FLUX_TASK_RANK", "ALPS_APP_PE", "SLURM_PROCID"},
                             -1);
  launch.ranks = first_number(
      {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "FLUX_JOB_SIZE", "SLURM_STEP_NUM_TASKS"}, 0);
  if (launch.rank < 0) launch.key = key_without_launcher(getpid());
  return launch;
}

}  // namespace weft::record
