// weft run
#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <random>

#include "emulator/cli/options.hpp"
#include "emulator/cli/standard_streams.hpp"
#include "emulator/doctor/installation.hpp"
#include "tracer/format/variables.hpp"

namespace weft::cli {
namespace {

struct RunArguments {
  std::map<std::string, std::string> settings;  // By the name of the variable.
  std::vector<std::string> command;
  bool uses_llvm_openmp = false;
};

CLI::App* add_run(CLI::App& app, RunArguments& arguments) {
  CLI::App* command = app.add_subcommand("run", "Run a command with the tracer preloaded");
  for (const variable::Spec& setting : variable::all) {
    command
        ->add_option_function<std::string>(
            std::string(setting.option),
            [&arguments, name = setting.name](const std::string& value) {
              arguments.settings[name] = value;
            },
            fmt::format("{} (sets {}; default: {})", setting.meaning, setting.name,
                        setting.fallback))
        ->type_name(std::string(setting.value));
  }
  command->add_flag("--openmp", arguments.uses_llvm_openmp,
                    "Run OpenMP on LLVM's libomp, which can be traced, and record it");
  command->add_option("COMMAND", arguments.command, "The launcher and the program, after --")
      ->required()
      ->type_name("");
  command->positionals_at_end();
  command->footer(
      "The exit status is the command's.\n\nExample:\n  weft run -o /scratch/trace -- mpirun -n 4 "
      "./app");
  return command;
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

// Returns, with a shell's exit status, only if the command cannot be started.
int become(const RunArguments& arguments, Context& /*context*/) {
  for (const auto& [name, value] : arguments.settings) setenv(name.c_str(), value.c_str(), 1);
  // Ranks may start in another folder.
  setenv(variable::dir.name, fs::absolute(trace_folder()).c_str(), 1);
  setenv(variable::run_key, fmt::format("{}.{}", getpid(), std::random_device()()).c_str(), 1);
  if (arguments.uses_llvm_openmp) preload_llvm_openmp();
  preload_tracer();

  std::vector<std::string> words = arguments.command;
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  execvp(pointers[0], pointers.data());
  const int error = errno;
  print_notice("weft: cannot run {}: {}\n", words[0], std::strerror(error));
  return error == ENOENT ? 127 : 126;
}

}  // namespace

Command run_command(CLI::App& app) {
  Command command = make_command(app, add_run, become);
  command.starts_programs = true;
  return command;
}

}  // namespace weft::cli
