// The fit of a run's clocks, kept beside the trace so that its pass is made once.
#pragma once

#include "emulator/clocks/fit.hpp"

namespace weft::mpi {

struct SavedFit {
  ClockFit::Result fit;
  int64_t origin = 0;  // Of the times that were fitted.

  // Nothing if there is none of just these streams, or it is damaged.
  static std::optional<SavedFit> load(const Trace& trace, size_t hosts);
  // Does nothing for a job that may still run, or in a folder that cannot be written.
  void save(const Trace& trace) const;
};

}  // namespace weft::mpi
