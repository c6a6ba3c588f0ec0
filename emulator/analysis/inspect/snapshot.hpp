// A job at one instant.
#pragma once

#include "emulator/sites/site.hpp"
#include "emulator/trace/identity.hpp"

namespace weft {

class Instant;
class Anomalies;
namespace mpi {
struct Run;
}

#define WEFT_ANSWER "emulator/analysis/inspect/problem.def"
#include "emulator/text/declare_answer.inc"
#define WEFT_ANSWER "emulator/analysis/inspect/snapshot.def"
#include "emulator/text/declare_answer.inc"

inline bool has_ended(const RankStatus& rank) {
  return rank.state == "finished" || rank.state == "exited" || rank.state == "dead" ||
         rank.state == "aborted";
}

// Without a time, or with a later one, it is the trace's last.
Snapshot take_snapshot(const mpi::Run& run, std::optional<int64_t> at, bool lists_all,
                       Anomalies& anomalies);
// Of one that has been followed. It gets the problems that only the whole instant shows.
Snapshot take_snapshot(Instant& instant, bool lists_all, const Anomalies& anomalies);

}  // namespace weft
