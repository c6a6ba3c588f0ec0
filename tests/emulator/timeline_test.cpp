// Waits that depend on when a partner is in MPI, ends that are far away, and runtimes' tasks.
#include <gmock/gmock.h>

#include "emulator/analysis/report/measurement.hpp"
#include "emulator/analysis/report/report.hpp"
#include "tests/support/ovni_folder.hpp"
#include "tests/support/script.hpp"

namespace weft::test {
namespace {

using enum mpi::Function;
using testing::ElementsAre;

class Timeline : public testing::Test {
 protected:
  std::vector<std::string> waits(Script& run) {
    const mpi::Run opened = run.open(run.anomalies);
    report = make_report(*measure(opened, {}, run.anomalies), run.anomalies);
    std::vector<std::string> found;
    for (const WaitUsage& wait : report.waits)
      found.push_back(fmt::format("{} on {} by {}: {}", wait.kind, wait.rank, wait.caused_by_rank,
                                  wait.time_ns));
    return found;
  }

  static constexpr int64_t large = 25'600;
  Report report;
};

TEST_F(Timeline, AScanWaitsForTheLowerRanksWhoeverComesLast) {
  Script run(3);
  run.collective(MPI_Scan_, {200, 0, 205}, 400, mpi::no_peer, 8);
  run.finalize({400, 400, 400});
  EXPECT_THAT(waits(run), ElementsAre("early_scan on 1 by 0: 200"));
}

// As in PETSc's halo exchange.
TEST_F(Timeline, ALargeSendEndsInAnyCallOfItsReceiver) {
  Script run(2);
  for (const int rank : {0, 1}) {
    const int64_t ready = rank == 0 ? 31'000 : 1000;
    run.ranks[rank].call(MPI_Irecv_, 0, 0, run.from(1 - rank), event::NewRequest{7});
    run.ranks[rank].call(MPI_Isend_, ready, ready + 10, run.to(1 - rank, large),
                         event::NewRequest{8});
    run.ranks[rank].call(MPI_Wait_, ready + 11, 31'050 + rank, event::Completed{8});
    run.ranks[rank].call(MPI_Wait_, 31'060, 31'070, event::Completed{7, 1 - rank, 0, large});
  }
  run.finalize({31'080, 31'081});
  EXPECT_THAT(waits(run), ElementsAre("late_receiver on 1 by 0: 29989"));
  EXPECT_EQ(report.by_rank[0].critical_ns, 31'000);
}

TEST_F(Timeline, ALargeSendHasWaitedThoughItsReceiverIsDoneFirst) {
  Script run(2);
  run.ranks[1].call(MPI_Irecv_, 0, 0, run.from(0), event::NewRequest{7});
  run.send(0, 1, 1000, 31'080, large);
  run.ranks[1].call(MPI_Iprobe_, 31'000, 31'050, event::Probe{world, 0, 5});
  run.ranks[1].call(MPI_Wait_, 31'060, 31'070, event::Completed{7, 0, 0, large});
  run.finalize({31'080, 31'081});
  EXPECT_THAT(waits(run), ElementsAre("late_receiver on 0 by 1: 30000"));
}

TEST_F(Timeline, CallsThatMoveNothingDoNotEndTheWait) {
  Script run(2);
  run.ranks[1].call(MPI_Irecv_, 0, 0, run.from(0), event::NewRequest{7});
  run.send(0, 1, 0, 30'020, large);
  for (const int64_t time : {10'000, 20'000}) run.ranks[1].call(MPI_Comm_rank_, time, time);
  run.ranks[1].call(MPI_Iprobe_, 30'000, 30'030, event::Probe{world, 0, 5});
  run.ranks[1].call(MPI_Wait_, 90'000, 90'010, event::Completed{7, 0, 0, large});
  run.finalize({90'010, 90'010});
  EXPECT_THAT(waits(run), ElementsAre("late_receiver on 0 by 1: 30000"));
}

TEST_F(Timeline, ASendThatEndsWhileItsReceiverIsAwayHasNotWaitedForIt) {
  Script run(2);
  run.ranks[1].call(MPI_Irecv_, 0, 0, run.from(0), event::NewRequest{7});
  run.send(0, 1, 0, 30'000, large);
  run.ranks[1].call(MPI_Comm_rank_, 20'000, 20'001);
  run.ranks[1].call(MPI_Wait_, 90'000, 90'010, event::Completed{7, 0, 0, large});
  run.finalize({90'010, 90'010});
  EXPECT_THAT(waits(run), ElementsAre());
}

TEST_F(Timeline, ALargeReceiveEndsInAnyCallOfItsSender) {
  Script run(2);
  run.ranks[0].call(MPI_Isend_, 0, 0, run.to(1, large), event::NewRequest{7});
  run.ranks[0].call(MPI_Iprobe_, 30'000, 30'030, event::Probe{world, 1, 5});
  run.ranks[0].call(MPI_Wait_, 90'000, 90'010, event::Completed{7});
  run.receive(1, 0, 0, 30'020, large);
  run.finalize({90'010, 90'010});
  EXPECT_THAT(waits(run), ElementsAre("late_sender on 1 by 0: 30000"));
}

// Rank 2 sits in one receive, and rank 1 never receives one message, while both others go on.
TEST_F(Timeline, FarEndsAreKnownAtTheirStarts) {
  constexpr int64_t end = 4'000'000;
  Script run(3);
  run.ranks[0].call(MPI_Send_, 1, 2, run.to(1, 8, 99));
  for (int64_t time = 100; time < end; time += 100) {
    run.send(0, 1, time, time + 10);
    run.receive(1, 0, time, time + 10);
  }
  run.ranks[0].call(MPI_Ssend_, end, end + 10, run.to(2, 77));
  run.receive(2, 0, 5, end + 10, 77);
  run.finalize({end + 10, end + 10, end + 10});
  EXPECT_THAT(waits(run), ElementsAre("late_sender on 2 by 0: 3999995"));
  EXPECT_EQ(report.messages.unmatched_sends, 1);
  EXPECT_EQ(report.by_rank[2].bytes, 77);

  run.convert(run.anomalies);
  EXPECT_THAT(run.records('1'), testing::Contains(ElementsAre(1, 3, 1, 3, 1, 5, end + 10, 3)));
  EXPECT_EQ(run.records('3').size(), 40'000);
}

TEST(RuntimeTasks, AreRegionsWhileTheyRun) {
  OvniFolder trace;
  trace.add_thread(1, {{0, "OHx", {0, -1, 0, 0}},
                       {0, "VYc", {1}, "solve"},
                       {0, "VYc", {2}, "pack"},
                       {0, "VTc", {1, 1}},
                       {0, "VTc", {2, 2}},
                       {100, "VTx", {1, 0}},
                       {150, "VTp", {1, 0}},
                       {200, "VTx", {2, 0}},
                       {230, "VTe", {2, 0}},
                       {300, "VTr", {1, 0}},
                       {320, "VTe", {1, 0}},
                       {400, "OHe"}});
  Anomalies anomalies;
  const mpi::Run run = open_run(trace.path(), {}, anomalies);
  const Report report = make_report(*measure(run, {}, anomalies), anomalies);
  const auto usage = [&](const char* type) {
    return std::pair(report.regions.at(type).calls, report.regions.at(type).time_ns);
  };
  EXPECT_THAT(usage("solve"), testing::Pair(1, 70));
  EXPECT_THAT(usage("pack"), testing::Pair(1, 30));
}

}  // namespace
}  // namespace weft::test
