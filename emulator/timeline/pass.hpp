// Drives one pass over a run: events, rounds, the MPI model, the tracker, the listeners.
#pragma once

#include "emulator/mpi/run.hpp"
#include "emulator/order/poll_folding.hpp"
#include "emulator/timeline/listener.hpp"
#include "emulator/timeline/outline.hpp"
#include "emulator/trace/selection.hpp"

namespace weft {

struct Pass {
  // Each batch is a stretch of time. Within it, things come by time, or process by process.
  enum class Order : uint8_t { time, process };

  Order order = Order::time;
  int64_t poll_gap = gaps_by_evidence;  // 0 keeps each poll a call of its own.
  bool has_spans = false;
  Selection window;  // With spans, it stops once every stay in it has ended.
  // After each batch, with the share of the trace that has been read; false stops the pass.
  std::function<bool(double fraction)> goes_on = [](double) { return true; };

  int threads = 0;  // 0 allows one for each CPU.

  // The listeners hear of this worker's share, and can look names up in the outline.
  void run(const mpi::Run& run, Outline& outline, const std::vector<Listener*>& listeners,
           Anomalies& anomalies, Workers& workers = Workers::alone()) const;
};

}  // namespace weft
