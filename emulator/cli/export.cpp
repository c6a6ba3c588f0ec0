// weft export
#include "emulator/cli/commands.hpp"
#include "emulator/read/text.hpp"
#include "emulator/write/ovni_export.hpp"

namespace weft::cli {

void export_trace(const ExportArguments& arguments, Anomalies& anomalies) {
  export_ovni(mpi::open_run(arguments.trace, {}, anomalies), arguments.output, anomalies);
  fmt::print("wrote {}\n", printable(arguments.output));
}

}  // namespace weft::cli
