// Has threads make the mpi view side by side, each a period of time between checkpoints.
//
// A checkpoint does not hold all of the past, so each period is a guess. It is written only if it
// begins in the state in which the one before has ended. A pass over the whole run does the rest.
#pragma once

#include "emulator/write/paraver/mpi_period.hpp"
#include "emulator/write/paraver/period_plan.hpp"

namespace weft {

// Gets each period's size and the share of the view that ends with it, and then its text.
struct PeriodSink {
  std::function<void(size_t bytes, double fraction)> announce;
  std::function<void(std::string_view)> append;
};

struct WrittenPeriods {
  int64_t until = 0;  // `never` if they are the whole view. The totals below are of use only then.
  MpiUsage usage;
  Anomalies anomalies = Anomalies();
  uint64_t events = 0, messages = 0, collectives = 0;
  int64_t duration = 0;
};

// Writes none for a run that does not suit.
WrittenPeriods write_periods(const MpiSource& source, const PeriodPlan& plan,
                             const PeriodSink& sink);

}  // namespace weft
