// What the members of communicators have done before the checkpoints at which their events begin.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <tuple>
#include <vector>

#include "emulator/trace/ids.hpp"
#include "tracer/events/tag_counts.hpp"

namespace weft::mpi {

struct Dropped {
  struct Route {
    CommId comm;
    int32_t source, destination;
    uint32_t lane;
    auto operator<=>(const Route&) const = default;
  };

  // How many collectives the member has begun on the communicator, or with an operation's number,
  // how many starts of that.
  uint64_t count_of(CommId comm, uint64_t operation, int32_t slot) const {
    const auto found = collectives.find({comm, operation, slot});
    return found != collectives.end() ? found->second : 0;
  }

  // Whether the member has had its part in that collective, and no event shows it.
  bool has_passed(CommId comm, uint64_t operation, uint64_t start, int32_t slot) const {
    if (count_of(comm, 0, slot) < operation || carried.contains({comm, operation, start, slot}))
      return false;
    const auto starts = collectives.find({comm, operation, slot});
    return starts == collectives.end() || starts->second >= start;  // Else it is freed.
  }

  // Of a communicator with this many slots.
  uint32_t count_passed(CommId comm, uint64_t operation, uint64_t start, size_t slots) const {
    const auto most = max_collectives.find(comm);
    uint32_t count = 0;
    for (size_t slot = 0;
         most != max_collectives.end() && operation <= most->second && slot < slots; ++slot)
      count += has_passed(comm, operation, start, static_cast<int32_t>(slot)) ? 1 : 0;
    return count;
  }

  std::vector<TagCount<Route>> balances;  // Sends less receives.
  // Members whose messages there could not be counted, so that none can be paired.
  absl::flat_hash_set<std::pair<CommId, int32_t>> uncounted;
  absl::flat_hash_map<std::tuple<CommId, uint64_t, int32_t>, uint64_t> collectives;
  absl::flat_hash_map<CommId, uint64_t> max_collectives;
  absl::flat_hash_set<std::tuple<CommId, uint64_t, uint64_t, int32_t>> carried;
};

}  // namespace weft::mpi
