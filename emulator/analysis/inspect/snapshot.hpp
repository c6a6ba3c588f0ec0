// A job at one instant.
#pragma once

#include "emulator/sites/site.hpp"
#include "emulator/trace/identity.hpp"

namespace weft {

class Instant;
class Anomalies;

#define WEFT_ANSWER "emulator/analysis/inspect/snapshot.def"
#include "emulator/text/declare_answer.inc"

Snapshot take_snapshot(const Instant& instant, bool lists_all, const Anomalies& anomalies);

}  // namespace weft
