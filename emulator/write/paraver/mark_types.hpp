// The event types of the mpi view beyond MPI's: regions, OpenMP, and this run's values and
// counters.
#pragma once

#include "emulator/trace/trace.hpp"

namespace weft {

struct MarkType {
  enum class Holds : uint8_t {
    for_an_instant,
    until_next,
    until_zero,  // Values nest, and a 0 ends the innermost.
    since_last,  // It counts the time since the last event of its type.
  };
  std::string title;
  Holds holds;
};

struct MarkTypes {
  explicit MarkTypes(const Trace& trace);

  std::map<int64_t, MarkType> all;
  std::vector<int64_t> of_counters;                       // As in Trace::counters.
  std::map<std::string, int64_t, std::less<>> of_values;  // By name.
};

}  // namespace weft
