// Copies the user's own binaries into the trace folder, so that a run's names outlive a rebuild.
#pragma once

#include "tracer/record/process_files.hpp"

namespace weft::record {

// Those that the trace has defined so far, unless the folder has them. It fails in silence, since
// the originals serve until they change.
void copy_binaries(ProcessFiles& files);

}  // namespace weft::record
