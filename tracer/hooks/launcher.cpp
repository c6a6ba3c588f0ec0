// Has Open MPI's mpirun take the tracer and its settings to other hosts. Hydra and srun pass the
// whole environment on by themselves.
#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <span>

#include "tracer/format/variables.hpp"
#include "tracer/record/launch.hpp"
#include "tracer/record/small_file.hpp"

namespace weft {
namespace {

constexpr const char* list_parameter = "mca_base_env_list";
constexpr const char* list_variable = "OMPI_MCA_mca_base_env_list";

// The other hosts have neither this one's working directory nor its LD_LIBRARY_PATH.
void make_preload_absolute(const char* preload) {
  Dl_info self{};
  char absolute[PATH_MAX];
  dladdr(reinterpret_cast<void*>(make_preload_absolute), &self);
  if (realpath(self.dli_fname, absolute) == nullptr || std::strpbrk(absolute, " :;") != nullptr)
    return;
  const std::string_view loaded = self.dli_fname, name = loaded.substr(loaded.rfind('/') + 1);
  std::string result;
  for (std::string_view rest = preload; !rest.empty();) {
    const std::string_view item = rest.substr(0, rest.find_first_of(" :"));
    rest.remove_prefix(std::min(item.size() + 1, rest.size()));
    if (!item.empty())
      result.append(result.empty() ? "" : ":")
          .append(item == loaded || item == name ? absolute : item);
  }
  setenv("LD_PRELOAD", result.c_str(), 1);
}

// A spawned job may start in another working directory.
void make_folder_absolute() {
  const char* setting = std::getenv(variable::dir.name);
  const std::string folder(setting != nullptr ? setting : variable::dir.fallback);
  char here[PATH_MAX];
  if (folder.empty() || folder[0] == '/' || std::isspace(folder[0]) != 0 ||
      getcwd(here, sizeof here) == nullptr)
    return;
  setenv(variable::dir.name, (here + ("/" + folder)).c_str(), 1);
}

std::string with_our_names(const char* list) {
  std::string names = list != nullptr ? list : "";
  for (const std::string& name : variable::names_to_export())
    names.append(names.empty() ? "" : ";").append(name);
  return names;
}

bool a_file_sets_the_list(const std::string& program) {
  const char* home = std::getenv("HOME");
  for (const std::string& path :
       {std::string(home != nullptr ? home : "") + "/.openmpi/mca-params.conf",
        std::string("/etc/openmpi/openmpi-mca-params.conf"),
        program.substr(0, program.rfind('/')) + "/../etc/openmpi-mca-params.conf"}) {
    if (("\n" + record::read_small_file(path)).find(std::string("\n") + list_parameter) !=
        std::string::npos)
      return true;
  }
  return false;
}

// mpirun refuses to start if it gets the list of variables in two ways, so this adds to the way
// that the user chose. Only the hidden list of Open MPI 4, and PMIx's in 5, go together with -x.
void forward_variables(std::span<char*> arguments, const std::string& program, bool is_version_4) {
  bool exports = false;
  for (size_t i = 1; i + 1 < arguments.size(); ++i) {
    const std::string_view argument = arguments[i];
    exports = exports || argument == "-x";
    if (argument == "-tune" || argument == "--tune" || argument.starts_with("mca_base_env_list_"))
      return;
    if (argument != list_parameter) continue;
    arguments[i + 1] = strdup(with_our_names(arguments[i + 1]).c_str());
    return;
  }
  if (std::getenv("OMPI_MCA_mca_base_env_list_delimiter") != nullptr) return;
  const char* list = std::getenv(list_variable);
  if (list == nullptr && a_file_sets_the_list(program)) return;
  if (list == nullptr && is_version_4) {
    setenv("OMPI_MCA_mca_base_env_list_internal", with_our_names(nullptr).c_str(), 0);
  } else if (!exports) {
    setenv(list_variable, with_our_names(list).c_str(), 1);
  } else {
    std::string patterns = with_our_names("OMPI_*;OPAL_*");  // What PMIx takes along by default.
    std::ranges::replace(patterns, ';', ',');
    setenv("PMIX_MCA_pmdl_ompi_include_envars", patterns.c_str(), 0);
  }
}

// glibc passes a constructor the arguments of main.
[[gnu::constructor]] void prepare_launcher(int count, char** arguments) {
  const std::string_view name = program_invocation_short_name;
  // Open MPI 5 starts this daemon for a program that spawns without a launcher.
  if (name == "prte" &&
      std::count(arguments, arguments + count, std::string_view("--singleton")) > 0)
    setenv(variable::spawner, record::key_without_launcher(getppid()).c_str(), 1);
  const char* preload = std::getenv("LD_PRELOAD");
  if (preload == nullptr || !(name.starts_with("mpirun") || name.starts_with("mpiexec") ||
                              name == "orterun" || name == "prterun"))
    return;
  const std::string program = record::read_link("/proc/self/exe");
  make_preload_absolute(preload);
  if (program.ends_with("/orterun") || program.ends_with("/prte") ||
      program.ends_with("/prterun")) {
    make_folder_absolute();
    forward_variables({arguments, static_cast<size_t>(count)}, program,
                      program.ends_with("/orterun"));
  }
}

}  // namespace
}  // namespace weft
