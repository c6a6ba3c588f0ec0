#include "emulator/cli/launch.hpp"

#include <dlfcn.h>

#include "emulator/doctor/installation.hpp"
#include "emulator/trace/anomalies.hpp"

namespace weft::cli {
namespace {

// Slurm's srun speaks PMIx to Open MPI and PMI to MPICH.
struct Launcher {
  const char *rank, *size, *mpi;
};
constexpr Launcher launchers[] = {{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "openmpi"},
                                  {"PMI_RANK", "PMI_SIZE", "mpich"},
                                  {"PMIX_RANK", "SLURM_STEP_NUM_TASKS", "openmpi"},
                                  {"SLURM_STEP_NUM_TASKS", "SLURM_STEP_NUM_TASKS", "mpich"}};

// The tarball has a second one for MPICH, whose library has another name on Debian and Ubuntu.
void* load_plugin(const std::string& mpi) {
  constexpr int flags = RTLD_NOW | RTLD_GLOBAL;  // Open MPI's own plug-ins need its symbols.
  void* plugin = dlopen(installed("lib/weft/" + mpi + ".so").c_str(), flags);
  const fs::path second = prefix() / "lib/weft" / (mpi + "-debian.so");
  return plugin == nullptr && fs::exists(second) ? dlopen(second.c_str(), flags) : plugin;
}

}  // namespace

std::unique_ptr<Workers> join_workers(std::string mpi) {
  const auto* launcher = std::ranges::find_if(
      launchers, [](const Launcher& known) { return std::getenv(known.rank) != nullptr; });
  const bool is_launched = launcher != std::end(launchers);
  if (!is_launched && mpi.empty()) return std::make_unique<Workers>(nullptr);
  if (mpi.empty()) mpi = launcher->mpi;

  void* plugin = load_plugin(mpi);
  void* open = plugin != nullptr ? dlsym(plugin, "weft_open_transport") : nullptr;
  if (open == nullptr) throw Refusal("--distributed cannot load {}: {}", mpi, dlerror());
  auto workers = std::make_unique<Workers>(
      std::unique_ptr<Transport>(reinterpret_cast<decltype(&weft_open_transport)>(open)()));

  // Under another MPI's launcher, each process would do all the work alone.
  const char* size = is_launched ? std::getenv(launcher->size) : nullptr;
  if (size != nullptr && size != std::to_string(workers->count()))
    throw Refusal(
        "the launcher has started {} workers, and {} knows of {}; name the launcher's MPI with "
        "--mpi",
        size, mpi, workers->count());
  return workers;
}

}  // namespace weft::cli
