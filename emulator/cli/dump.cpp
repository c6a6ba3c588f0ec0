// weft dump
#include "emulator/cli/options.hpp"
#include "emulator/write/dump/clog2_text.hpp"
#include "emulator/write/dump/event_text.hpp"
#include "emulator/write/dump/mpi_tables.hpp"

namespace weft::cli {
namespace {

struct DumpArguments {
  std::string trace;
  bool summary = false, messages = false, collectives = false, communicators = false,
       datatypes = false;
};

CLI::App* add_dump(CLI::App& app, DumpArguments& arguments) {
  CLI::App* command = app.add_subcommand("dump", "Print a trace's events as text");
  add_trace(command, arguments.trace);
  CLI::App* tables = command->add_option_group("Instead of the events")->require_option(0, 1);
  tables->add_flag("--summary", arguments.summary, "Count the events by code");
  tables->add_flag("--messages", arguments.messages, "List the messages, matched or not");
  tables->add_flag("--collectives", arguments.collectives,
                   "List each member's part in each collective operation");
  tables->add_flag("--communicators", arguments.communicators,
                   "List the communicators and their members");
  tables->add_flag("--datatypes", arguments.datatypes,
                   "List the datatypes and how they were built");
  command->footer(
      "Each line has the time in ns, the rank and thread id, the code, its meaning and its "
      "fields.\n\n"
      "Example:\n  weft dump weft-trace | grep MPI_Send");
  return command;
}

void print_dump(const DumpArguments& arguments, Context& context) {
  Anomalies& anomalies = context.anomalies;
  const bool wants_table =
      arguments.messages || arguments.collectives || arguments.communicators || arguments.datatypes;
  if (!wants_table && is_clog2(arguments.trace))
    return write_clog2_records(clog2::File(arguments.trace), arguments.summary, stdout, anomalies);
  const mpi::Run run = open_argument(arguments.trace, {}, context);
  if (arguments.messages) return write_mpi_table(run, MpiTable::messages, stdout, anomalies);
  if (arguments.collectives) return write_mpi_table(run, MpiTable::collectives, stdout, anomalies);
  if (arguments.communicators)
    return write_mpi_table(run, MpiTable::communicators, stdout, anomalies);
  if (arguments.datatypes) return write_mpi_table(run, MpiTable::datatypes, stdout, anomalies);
  Merge merge(run.trace, anomalies);
  if (arguments.summary) return write_event_counts(merge, stdout);
  write_events(run.trace, merge, stdout);
}

int dump(const DumpArguments& arguments, Context& context) {
  print_dump(arguments, context);
  return 0;
}

}  // namespace

Command dump_command(CLI::App& app) { return make_command(app, add_dump, dump); }

}  // namespace weft::cli
