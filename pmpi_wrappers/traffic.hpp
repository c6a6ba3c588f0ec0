// Counts a thread's traffic, so that a reader can find the instants at which none is under way.
#pragma once

#include <bit>
#include <cstdint>

namespace weft::pmpi {

struct Traffic {
  int64_t balance = 0;  // Sends less receives.
  int64_t open_requests = 0;
  uint64_t meetings = 0;
  uint64_t last_landmark = 0;  // A reader may start there, and know nothing of what came before.
  bool is_counted = true;      // Until something happens that these counts do not cover.

  // All ranks pick the same meetings: each of the first 128, then 64 for every doubling.
  bool is_at_landmark() const {
    return is_counted && open_requests == 0 && meetings >> std::countr_zero(meetings) < 128;
  }
};

[[gnu::tls_model("initial-exec")]] inline constinit thread_local Traffic traffic;

}  // namespace weft::pmpi
