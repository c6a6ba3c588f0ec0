// weft dump
#include "emulator/cli/commands.hpp"
#include "emulator/read/clock_offsets.hpp"
#include "emulator/write/event_text.hpp"

namespace weft::cli {

void dump(const DumpArguments& arguments, Anomalies& anomalies) {
  Trace trace = open_trace(arguments.trace, anomalies);
  set_clocks(trace, {}, anomalies);
  Merge merge(trace, anomalies);
  arguments.summary ? write_event_counts(merge, stdout) : write_events(trace, merge, stdout);
}

}  // namespace weft::cli
