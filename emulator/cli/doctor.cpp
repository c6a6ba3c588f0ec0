// weft doctor
#include "emulator/cli/commands.hpp"
#include "emulator/doctor/checkup.hpp"

namespace weft::cli {
namespace {

struct DoctorArguments {
  std::string program, launcher, token;
};

CLI::App* add_doctor(CLI::App& app, DoctorArguments& arguments) {
  CLI::App* command = app.add_subcommand(
      "doctor", "Say whether a program can be traced here, and why nothing was recorded");
  command->add_option("PROGRAM", arguments.program, "The binary; it is not run")->type_name("");
  command
      ->add_option("--launcher", arguments.launcher,
                   "An mpirun or srun with its options, to see what reaches each host")
      ->type_name("COMMAND");
  command->add_option("--as-rank", arguments.token)->group("");
  command->footer(
      "The exit status is 1 if there is a problem.\n\nExample:\n  weft doctor ./app --launcher "
      "'srun -N 2'");
  return command;
}

int doctor(const DoctorArguments& arguments, Context& /*context*/) {
  if (!arguments.token.empty()) {
    answer_as_rank(arguments.token);
    return 0;
  }
  Checkup checkup;
  checkup.check_installation();
  checkup.check_clock();
  if (!arguments.program.empty()) checkup.check_program(arguments.program);
  checkup.check_environment();
  checkup.check_trace();
  if (!arguments.launcher.empty()) checkup.check_launcher(arguments.launcher);
  return checkup.has_problems() ? 1 : 0;
}

}  // namespace

Command doctor_command(CLI::App& app) {
  Command command = make_command(app, add_doctor, doctor);
  command.starts_programs = true;
  return command;
}

}  // namespace weft::cli
