// Sums up buffers that hold nothing but polls in vain and samples, as those of a hung rank do.
#pragma once

#include <optional>

#include "tracer/events/mpi_functions.hpp"
#include "tracer/ledger/records.hpp"

namespace weft::ledger {

class Fold {
 public:
  // What it takes to tell whether the gaps between polls are waiting or work.
  struct Machine {
    double nanoseconds_a_tick, event_cost, sample_cost;
    bool is_in_python;
  };

  // Of one buffer, from one flush to the next. Null if that holds anything else.
  static std::optional<Fold> of(const format::BufferContent& content, const Machine& machine,
                                bool was_asleep);
  // Adds the next one, unless waiting and work would be mixed by that.
  bool add(const Fold& next, size_t max_samples);
  bool is_asleep() const { return asleep_ > 0; }
  // As the emulator folds them: polls that wait are one call, and others lie at the start.
  void write(Content& out, double nanoseconds_a_tick) const;

 private:
  struct Polls {
    uint64_t count = 0;
    int64_t ticks = 0;
  };
  using Site = std::pair<uint64_t, mpi::Function>;
  using Place = std::pair<uint32_t, uint64_t>;  // A sample's caller and address.

  uint64_t begin_ = 0, end_ = 0, first_entry_ = 0, last_exit_ = 0;
  Map<Site, Polls> polls_;
  Map<Place, uint64_t> samples_;  // In microseconds, as are the next two.
  uint64_t ready_ = 0, asleep_ = 0;
  Place last_sample_;
  bool waits_ = false;
  uint64_t odd_ticks_ = 0;  // In buffers that seemed to work while it waits, or the reverse.
};

}  // namespace weft::ledger
