// weft events
#include "emulator/cli/commands.hpp"
#include "emulator/write/dump/event_manual.hpp"

namespace weft::cli {

Command events_command(CLI::App& app) {
  return {app.add_subcommand("events", "Print the list of all events, as Markdown")
              ->footer("Example:\n  weft events | grep MPI_Send"),
          [](Context& /*context*/) {
            fmt::print("{}", event_manual());
            return 0;
          }};
}

}  // namespace weft::cli
