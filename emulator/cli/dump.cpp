// weft dump
#include "emulator/cli/commands.hpp"
#include "emulator/write/clog2_text.hpp"
#include "emulator/write/event_text.hpp"
#include "emulator/write/message_text.hpp"

namespace weft::cli {

void dump(const DumpArguments& arguments, Anomalies& anomalies) {
  const bool wants_table =
      arguments.messages || arguments.collectives || arguments.communicators || arguments.datatypes;
  if (!wants_table && is_clog2(arguments.trace))
    return write_clog2_records(clog2::File(arguments.trace), arguments.summary, stdout, anomalies);
  const mpi::Run run = mpi::open_run(arguments.trace, {}, anomalies);
  if (arguments.messages) return write_mpi_table(run, MpiTable::messages, stdout, anomalies);
  if (arguments.collectives) return write_mpi_table(run, MpiTable::collectives, stdout, anomalies);
  if (arguments.communicators)
    return write_mpi_table(run, MpiTable::communicators, stdout, anomalies);
  if (arguments.datatypes) return write_mpi_table(run, MpiTable::datatypes, stdout, anomalies);
  Merge merge(run.trace, anomalies);
  arguments.summary ? write_event_counts(merge, stdout) : write_events(run.trace, merge, stdout);
}

}  // namespace weft::cli
