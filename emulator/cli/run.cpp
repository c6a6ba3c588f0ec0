// weft run
#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <random>

#include "emulator/cli/commands.hpp"
#include "emulator/cli/installation.hpp"
#include "tracer/format/variables.hpp"

namespace weft::cli {
namespace {

namespace fs = std::filesystem;

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

void prepend(const char* name, const std::string& item, char separator) {
  const std::string others = environment(name);
  setenv(name, (others.empty() ? item : item + separator + others).c_str(), 1);
}

void preload_tracer() {
  const fs::path library = installed("lib/libtrace.so");
  // LD_PRELOAD splits at spaces, and LD_LIBRARY_PATH does not.
  const bool has_space = library.string().find(' ') != std::string::npos;
  if (has_space) prepend("LD_LIBRARY_PATH", library.parent_path(), ':');
  prepend("LD_PRELOAD", has_space ? library.filename() : library, ':');
}

// LLVM's runtime also has GCC's entry points.
void preload_llvm_openmp() {
  for (const char* name : {"libomp.so.5", "libomp.so"}) {
    if (dlopen(name, RTLD_LAZY) == nullptr) continue;
    setenv(variable::openmp.name, "on", 0);
    return prepend("LD_PRELOAD", name, ':');
  }
  throw Refusal("--openmp needs LLVM's libomp (Debian's libomp-dev), and the loader finds none");
}

// Launchers pass the environment on, and the library sees to Open MPI's. But Hydra's and srun's
// options can restrict it, and then the tracer's variables are named outright.
void widen_exports(std::vector<std::string>& words) {
  const std::vector<std::string> names = variable::names_to_export();
  const std::string launcher = fs::path(words[0]).filename();
  const auto restricts_hydra = [](const std::string& word) {
    return word == "-genvnone" || word == "-envnone" || word == "-genvlist" || word == "-envlist";
  };
  if ((launcher.starts_with("mpirun") || launcher.starts_with("mpiexec")) &&
      std::ranges::any_of(words, restricts_hydra)) {
    for (const std::string& name : names)
      words.insert(words.begin() + 1, {"-genv", name, environment(name.c_str())});
  } else if (launcher == "srun") {
    const auto list = std::ranges::find_if(
        words, [](const std::string& word) { return word.starts_with("--export="); });
    if (list == words.end() || list->starts_with("--export=ALL")) return;
    *list = fmt::format("{}{}", *list == "--export=NONE" ? "--export=" : *list + ",",
                        fmt::join(names, ","));
  }
}

}  // namespace

int run(const RunArguments& arguments) {
  for (const auto& [name, value] : arguments.settings) setenv(name.c_str(), value.c_str(), 1);
  // Ranks may start in another folder.
  std::string folder = environment(variable::dir.name);
  if (folder.empty()) folder = environment("OVNI_TRACEDIR");
  setenv(variable::dir.name, fs::absolute(folder.empty() ? variable::dir.fallback : folder).c_str(),
         1);
  setenv(variable::run_key, fmt::format("{}.{}", getpid(), std::random_device()()).c_str(), 1);
  if (arguments.uses_llvm_openmp) preload_llvm_openmp();
  preload_tracer();

  std::vector<std::string> words = arguments.command;
  widen_exports(words);
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  execvp(pointers[0], pointers.data());
  const int error = errno;
  fmt::print(stderr, "weft: cannot run {}: {}\n", words[0], std::strerror(error));
  return error == ENOENT ? 127 : 126;
}

}  // namespace weft::cli
