// Has threads make the mpi view side by side, each a stretch of time between checkpoints.
//
// A checkpoint does not hold all of the past, so each stretch is a guess. It is written only if it
// begins in the state in which the one before has ended. A pass over the whole run does the rest.
#pragma once

#include "emulator/write/paraver/mpi_stretch.hpp"
#include "emulator/write/paraver/stretch_plan.hpp"

namespace weft {

// Gets each stretch's size and the share of the view that ends with it, and then its text.
struct StretchSink {
  std::function<void(size_t bytes, double fraction)> announce;
  std::function<void(std::string_view)> append;
};

struct WrittenStretches {
  int64_t until = 0;  // `never` if they are the whole view. The totals below are of use only then.
  MpiUsage usage;
  uint64_t events = 0, messages = 0, collectives = 0;
  int64_t duration = 0;
};

// Writes none for a run that does not suit.
WrittenStretches write_stretches(const MpiSource& source, const StretchPlan& plan,
                                 const StretchSink& sink);

}  // namespace weft
