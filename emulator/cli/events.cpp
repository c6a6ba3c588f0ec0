// weft events
#include "emulator/cli/commands.hpp"
#include "emulator/write/event_manual.hpp"

namespace weft::cli {

void events() { fmt::print("{}", event_manual()); }

}  // namespace weft::cli
