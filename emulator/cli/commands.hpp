// The commands of `weft`. Each has a file with its arguments and what it does with them.
#pragma once

#include <CLI/CLI.hpp>

#include "emulator/trace/anomalies.hpp"
#include "emulator/workers/workers.hpp"

namespace weft::cli {

constexpr int refused = 1, wrong_call = 2;
// In place of `refused`, for a command whose answer may be 1. As in diff(1).
constexpr int trouble = 2;

// What outlasts a command that throws.
struct Context {
  Anomalies anomalies;
  std::unique_ptr<Workers> workers = std::make_unique<Workers>(nullptr);
};

struct Command {
  CLI::App* options;
  std::function<int(Context&)> run;  // Returns the exit status.
  int failure_status = refused;
  bool starts_programs = false;  // They would inherit the handling of signals.
};

template <class Arguments>
Command make_command(CLI::App& app, CLI::App* (*add)(CLI::App&, Arguments&),
                     int (*run)(const Arguments&, Context&)) {
  const auto arguments = std::make_shared<Arguments>();
  return {add(app, *arguments), [=](Context& context) { return run(*arguments, context); }};
}

Command run_command(CLI::App& app);
Command runs_command(CLI::App& app);
Command report_command(CLI::App& app);
Command inspect_command(CLI::App& app);
Command check_command(CLI::App& app);
Command diff_command(CLI::App& app);
Command scaling_command(CLI::App& app);
Command replay_command(CLI::App& app);
Command convert_command(CLI::App& app);
Command dump_command(CLI::App& app);
Command export_command(CLI::App& app);
Command pack_command(CLI::App& app);
Command doctor_command(CLI::App& app);
Command events_command(CLI::App& app);
Command man_command(CLI::App& app);

inline std::vector<Command> define_commands(CLI::App& app) {
  std::vector<Command> commands;
  for (const auto define :
       {run_command, runs_command, report_command, inspect_command, check_command, diff_command,
        scaling_command, replay_command, convert_command, dump_command, export_command,
        pack_command, doctor_command, events_command, man_command})
    commands.push_back(define(app));
  return commands;
}

}  // namespace weft::cli
