// Notices that the tracer has been preloaded into a launcher, before the launcher's main.
#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "tracer/hooks/launchers/command_line.hpp"
#include "tracer/hooks/launchers/exports.hpp"
#include "tracer/hooks/launchers/launchers.hpp"
#include "tracer/record/small_file.hpp"

namespace weft::launchers {
namespace {

// Debian and others add a suffix after a dot, as in mpirun.openmpi.
constexpr std::array launcher_names = {"mpirun",   "mpiexec", "orterun", "oshrun",
                                       "shmemrun", "orted",   "prterun", "prun",
                                       "prte",     "srun",    "aprun",   "jsrun"};

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

bool is_launcher_name(std::string_view name) {
  const std::string_view stem = name.substr(0, name.find_first_of(".-_"));
  return std::ranges::find(launcher_names, stem) != launcher_names.end();
}

// A script's interpreter, and perhaps its options, come before the script.
Invocation invocation(std::span<char*> arguments) {
  size_t name = 0;
  if (!is_launcher_name(file_name(arguments[0]))) {
    while (name < arguments.size() && std::strcmp(arguments[name], started_file()) != 0) ++name;
    if (name == arguments.size()) name = 0;
  }
  return {arguments[name], arguments.subspan(name + 1)};
}

// A name such as mpirun or prun does not say whose launcher it is; the file that it leads to does.
void prepare(const Invocation& launcher) {
  const std::string path = record::read_link("/proc/self/exe");
  const std::string_view program = file_name(path), name = file_name(launcher.name);
  make_preload_absolute();
  if (program == "orted" || (program == "prte" && name == "prte")) {
    prepare_open_mpi_daemon(launcher);
  } else if (program == "prte" || program == "prterun" || program == "prun") {
    prepare_prrte(launcher);
  } else if (program == "orterun") {
    prepare_orterun(launcher);
  } else if (program == "srun" || name == "srun") {
    prepare_srun(launcher);
  } else if (program == "mpiexec.hydra" ||
             (name.starts_with("mpi") && has_hydras_options(launcher))) {
    prepare_hydra(launcher);
  } else if (is_among(name, "mpirun mpiexec mpiexec.gforker aprun jsrun")) {
    make_trace_folder_absolute();
  }
}

// glibc passes a constructor the arguments of main. In any other program this only compares names.
[[gnu::constructor]] void notice_launcher(int count, char** arguments) noexcept {
  if (count < 1 || arguments == nullptr) return;
  if (!is_launcher_name(file_name(arguments[0])) && !is_launcher_name(file_name(started_file())))
    return;
  if (std::getenv("LD_PRELOAD") == nullptr) return;
  const int saved_errno = errno;
  prepare(invocation({arguments, static_cast<size_t>(count)}));
  errno = saved_errno;
}

}  // namespace
}  // namespace weft::launchers
