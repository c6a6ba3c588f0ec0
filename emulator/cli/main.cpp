// Runs the command that the arguments name, and turns its end into messages and an exit status.
#include <malloc.h>
#include <unistd.h>

#include <csignal>

#include "emulator/cli/commands.hpp"
#include "emulator/cli/standard_streams.hpp"
#include "emulator/files/drafts.hpp"
#include "emulator/text/text.hpp"

namespace weft::cli {
namespace {

void warn_of(const Anomalies& anomalies) {
  for (const std::string& message : anomalies.messages())
    print_notice("weft: warning: {}\n", printable(message));
}

bool flush_output() { return std::fflush(stdout) == 0 && std::ferror(stdout) == 0; }

int execute(const Command& command) {
  Context context;
  const auto fail = [&](std::string_view cause) {
    if (!context.workers->fail()) return refused;
    warn_of(context.anomalies);
    print_notice("weft: error: {}\n", printable(cause));
    return command.failure_status;
  };
  try {
    if (!command.starts_programs) {
      std::signal(SIGXFSZ, SIG_IGN);  // The failed write then gets a message.
      remove_drafts_on_interrupt();
      unsetenv("DEBUGINFOD_URLS");  // libdw would tell a server of each binary, and wait for it.
    }
    const int status = command.run(context);
    if (!flush_output()) throw Refusal("cannot write the output: {}", std::strerror(errno));
    context.workers->meet();
    if (!context.workers->is_first()) return status;
    // Open MPI 5's mpirun can lose part of a line of stdout if stderr comes while it forwards that.
    if (!context.workers->is_alone()) usleep(100'000);
    warn_of(context.anomalies);
    return status;
  } catch (const Dismissed&) {
    return refused;
  } catch (const std::bad_alloc&) {
    const CLI::Option* trace = command.options->get_option_no_throw("TRACE");
    return fail(
        fmt::format("{} needs more memory than there is",
                    trace != nullptr && trace->count() == 1 ? trace->results()[0] : "this"));
  } catch (const std::system_error& error) {
    if (std::ferror(stdout) == 0) return fail(error.what());
    return fail("cannot write the output: " + error.code().message());
  } catch (const std::exception& error) {
    return fail(error.what());
  }
}

int run_command_line(int argc, char** argv) {
  reserve_standard_descriptors();
  // Left alone, glibc raises the first limit, and then keeps the room of each table that has grown.
  mallopt(M_MMAP_THRESHOLD, 2 << 20);
  mallopt(M_TRIM_THRESHOLD, 4 << 20);
  CLI::App app("weft traces MPI programs and explains them, in words and as Paraver timelines.",
               "weft");
  app.set_version_flag("--version", "weft " WEFT_VERSION);
  app.require_subcommand(0, 1);
  app.footer(
      "Example:\n  weft run -- mpirun -n 4 ./app\n  weft report weft-trace\n  weft convert "
      "weft-trace");
  const std::vector<Command> commands = define_commands(app);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    if (app.exit(error) != 0) return wrong_call;
    if (flush_output()) return 0;
    print_notice("weft: error: cannot write the output: {}\n", std::strerror(errno));
    return refused;
  }
  for (const Command& command : commands) {
    if (command.options->parsed()) return execute(command);
  }
  print_notice("{}", app.help());
  return wrong_call;
}

}  // namespace
}  // namespace weft::cli

// NOLINTNEXTLINE(bugprone-exception-escape): only a mistake in the options can escape.
int main(int argc, char** argv) { return weft::cli::run_command_line(argc, argv); }
