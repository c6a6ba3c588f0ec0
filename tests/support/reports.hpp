// Reports on scripted runs, which the tests of report and of diff share.
#pragma once

#include "emulator/analysis/report/measurement.hpp"
#include "tests/support/script.hpp"

namespace weft::test {

inline Report report_of(Script& run, const Selection& selection = {}) {
  const mpi::Run opened = run.open(run.anomalies);
  return make_report(*measure(opened, {selection}, run.anomalies), run.anomalies);
}

// The first turn of the loop follows MPI_Init, and the others follow a send.
inline Report ten_late_messages(int64_t delay) {
  Script run(2);
  for (int64_t now = 0; now < 10 * delay; now += delay) {
    run.receive(0, 1, now, now + delay);
    run.send(1, 0, now + delay, now + delay);
  }
  run.finalize({10 * delay, 10 * delay});
  return report_of(run);
}

// Each step is a region of its own, and one is longer by 5000.
inline Report named_steps(int64_t slow_step) {
  Script run(1);
  int64_t now = 0;
  for (int64_t step = 0; step < 10'500; ++step) {
    run.ranks[0].begin_region(fmt::format("step {}", step), now);
    run.ranks[0].add(event::RegionEnd{}, now += step == slow_step ? 5010 : 10);
  }
  run.finalize({now});
  return report_of(run);
}

}  // namespace weft::test
