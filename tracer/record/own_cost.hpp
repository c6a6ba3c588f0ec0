// Measures what recording costs on this machine.
#pragma once

#include <atomic>

#include "tracer/format/encoder.hpp"
#include "tracer/record/clock.hpp"

namespace weft::record {

struct Cost {
  std::atomic<uint64_t> nanoseconds = 0, count = 0;

  void add_since(uint64_t start) {
    nanoseconds.fetch_add(read_nanoseconds() - start, std::memory_order_relaxed);
    count.fetch_add(1, std::memory_order_relaxed);
  }
};
struct Costs {
  Cost counters, samples, unwinding;
  std::atomic<uint64_t> told_at = 0;  // The count of them all.
};
inline constinit Costs costs;

// In picoseconds, of the hot path's clock read and stores.
int64_t measure_event_cost();

// For a run that is killed, they are told early, and then ever more seldom.
bool are_costs_due();
format::Attributes describe_costs();

}  // namespace weft::record
