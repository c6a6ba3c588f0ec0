// weft run
#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <random>

#include "emulator/cli/options.hpp"
#include "emulator/cli/standard_streams.hpp"
#include "emulator/doctor/installation.hpp"
#include "emulator/watch/supervisor.hpp"
#include "tracer/format/variables.hpp"

namespace weft::cli {
namespace {

struct RunArguments {
  std::map<std::string, std::string> settings;  // By the name of the variable.
  std::vector<std::string> command;
  bool uses_llvm_openmp = false;
  watch::Supervision supervision;
};

CLI::App* add_run(CLI::App& app, RunArguments& arguments) {
  CLI::App* command = app.add_subcommand("run", "Run a command with the tracer preloaded");
  for (const variable::Spec& setting : variable::all) {
    command
        ->add_option_function<std::string>(
            std::string(setting.option),
            [&arguments, name = std::string(setting.name)](const std::string& value) {
              // A job that ignored it could fill the disk.
              if (name == variable::keep.name && !variable::parse_keep(value))
                throw CLI::ValidationError(
                    "--keep", fmt::format("{} is not {}", printable(value), variable::keep_form));
              arguments.settings[name] = value;
            },
            fmt::format("{} (sets {}; default: {})", setting.meaning, setting.name,
                        setting.fallback))
        ->type_name(std::string(setting.value));
  }
  command->add_flag("--openmp", arguments.uses_llvm_openmp,
                    "Run OpenMP on LLVM's libomp, which can be traced, and record it");
  const auto parse_limit = [](const std::string& text) {
    const auto time = parse_duration(text);
    return time >= 1e8 ? std::optional(std::llround(*time)) : std::nullopt;
  };
  add_parsed(command, "--hang-after", arguments.supervision.hang_after, parse_limit,
             "a time of at least 100ms, such as 30s or 10min",
             "When no rank has made progress for this long, say why, and end a proven deadlock")
      ->type_name("TIME");
  command->add_flag("--summary", arguments.supervision.has_summary,
                    "End with a few lines on where the time went, or on why the job failed");
  command->add_option("COMMAND", arguments.command, "The launcher and the program, after --")
      ->required()
      ->type_name("");
  command->positionals_at_end();
  command->footer(
      fmt::format("The exit status is the command's, or {} if the watchdog has ended "
                  "it.\n\nExample:\n  weft run -o "
                  "/scratch/trace -- mpirun -n 4 ./app",
                  watch::deadlocked));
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
int become(std::vector<std::string> words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  execvp(pointers[0], pointers.data());
  const int error = errno;
  print_notice("weft: cannot run {}: {}\n", words[0], std::strerror(error));
  return error == ENOENT ? 127 : 126;
}

int run(const RunArguments& arguments, Context& /*context*/) {
  for (const auto& [name, value] : arguments.settings) setenv(name.c_str(), value.c_str(), 1);
  // Ranks may start in another folder.
  const fs::path folder = fs::absolute(trace_folder());
  setenv(variable::dir.name, folder.c_str(), 1);
  const std::string key = fmt::format("{}.{}", getpid(), std::random_device()());
  setenv(variable::run_key, key.c_str(), 1);
  if (arguments.uses_llvm_openmp) preload_llvm_openmp();
  preload_tracer();
  const watch::Supervision& wishes = arguments.supervision;
  if (!wishes.hang_after && !wishes.has_summary) return become(arguments.command);
  return watch::supervise({folder, key}, wishes, [&] { return become(arguments.command); });
}

}  // namespace

Command run_command(CLI::App& app) {
  Command command = make_command(app, add_run, run);
  command.starts_programs = true;
  return command;
}

}  // namespace weft::cli
