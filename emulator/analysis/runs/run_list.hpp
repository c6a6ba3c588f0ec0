// Lists the runs of a folder, from their indexes and the few chunks that are not all calls.
#pragma once

#include "emulator/trace/identity.hpp"
#include "emulator/trace/trace.hpp"

namespace weft {

#define WEFT_ANSWER "emulator/analysis/runs/run_list.def"
#include "emulator/text/declare_answer.inc"

RunList make_run_list(const fs::path& path, Anomalies& anomalies);

}  // namespace weft
