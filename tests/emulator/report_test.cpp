// Exact answers of the report on runs that can be worked by hand.
#include <gmock/gmock.h>

#include <random>

#include "tests/support/reports.hpp"

namespace weft::test {
namespace {

using enum mpi::Function;
using testing::ElementsAre;
using testing::UnorderedElementsAre;

std::vector<std::string> waits_of(const Report& report) {
  std::vector<std::string> waits;
  for (const WaitUsage& wait : report.waits)
    waits.push_back(
        fmt::format("{} on {} by {}: {}", wait.kind, wait.rank, wait.caused_by_rank, wait.time_ns));
  return waits;
}

std::string end_of(const Report& report, int32_t stretch) {
  return report.sites[report.stretches[stretch].call].function;
}

TEST(Report, ALateSenderGivesTheStatesEfficienciesAndPath) {
  Script run(2);
  run.receive(0, 1, 100, 520, 1000);
  run.send(1, 0, 500, 510, 1000);
  run.finalize({1000, 900});
  const Report report = report_of(run);
  EXPECT_EQ(report.elapsed_ns, 1000);
  EXPECT_THAT(waits_of(report), ElementsAre("late_sender on 0 by 1: 400"));
  const auto states = [&](int rank) {
    const RankUsage& usage = report.by_rank[rank];
    return std::vector{usage.running_ns, usage.overhead_ns, usage.blocked_ns, usage.critical_ns};
  };
  EXPECT_THAT(states(0), ElementsAre(580, 20, 400, 500));
  EXPECT_THAT(states(1), ElementsAre(890, 10, 100, 500));
  EXPECT_DOUBLE_EQ(report.efficiency.parallel, 0.735);
  EXPECT_DOUBLE_EQ(report.efficiency.communication, 0.89);
  EXPECT_DOUBLE_EQ(report.efficiency.load_balance, 0.735 / 0.89);
  const Usage& receives = report.functions.at("MPI_Recv");
  EXPECT_THAT((std::vector{receives.calls, receives.time_ns, receives.blocked_ns, receives.bytes}),
              ElementsAre(1, 420, 400, 1000));
  EXPECT_EQ(report.families.size(), 14);
  EXPECT_EQ(report.families.at("point_to_point").time_ns, 430);
  EXPECT_EQ(report.messages.sizes.at(0).min_bytes, 512);
  EXPECT_EQ(report.messages.traffic.at(0).from, 1);
}

TEST(Report, AWindowAndRanksCutEveryFigure) {
  Script run(2);
  run.receive(0, 1, 100, 520);
  run.send(1, 0, 500, 510);
  run.finalize({1000, 900});
  const Report report = report_of(run, {200, 400, {{0, 0}}});
  EXPECT_EQ(report.elapsed_ns, 200);
  EXPECT_EQ(report.ranks, 1);
  EXPECT_THAT(waits_of(report), ElementsAre("late_sender on 0 by 1: 200"));
  EXPECT_EQ(report.functions.at("MPI_Recv").calls, 0);
  EXPECT_EQ(report.functions.at("MPI_Recv").time_ns, 200);
  EXPECT_EQ(report.critical_path.at(0).rank, 1);
  EXPECT_THROW(report_of(run, {5000}), Refusal);
  EXPECT_THAT(report_of(run, {1001}).findings.at(0).text, testing::HasSubstr("holds no time"));

  run.convert(run.anomalies, {200, 505, {{0, 0}}});
  EXPECT_THAT(run.records('1'), ElementsAre(ElementsAre(1, 1, 1, 1, 1, 0, 305, 3)));
  EXPECT_THAT(run.records('3'), ElementsAre());
}

TEST(Report, AWaitallWaitsForItsLastSenderAndThenForAReceiver) {
  Script run(3);
  Rank& waiter = run.ranks[0];
  waiter.call(MPI_Irecv_, 0, 0, run.from(mpi::any_peer), event::NewRequest{7});
  waiter.call(MPI_Isend_, 0, 0, run.to(2, 9000), event::NewRequest{8});
  waiter.call(MPI_Waitall_, 10, 800, event::Completed{7, 1, 0, 8}, event::Completed{8});
  run.send(1, 0, 300, 310);
  run.receive(2, 0, 700, 800, 9000);
  run.finalize({800, 800, 800});
  EXPECT_THAT(waits_of(report_of(run)),
              ElementsAre("late_receiver on 0 by 2: 400", "late_sender on 0 by 1: 290"));
}

TEST(Report, ASendThatEndsBeforeItsReceiveBeginsHasNotWaited) {
  Script run(2);
  run.send(0, 1, 10, 20);
  run.receive(1, 0, 500, 510);
  run.finalize({600, 600});
  EXPECT_THAT(waits_of(report_of(run)), ElementsAre());
}

TEST(Report, AReceiverThatPostsEarlyButStaysOutOfMpiIsLate) {
  Script run(2);
  run.ranks[1].call(MPI_Irecv_, 0, 5, run.from(0), event::NewRequest{7});
  run.send(0, 1, 10, 600, 1 << 20);
  run.ranks[1].call(MPI_Wait_, 500, 610, event::Completed{7, 0, 0, 1 << 20});
  run.finalize({700, 700});
  EXPECT_THAT(waits_of(report_of(run)), ElementsAre("late_receiver on 0 by 1: 490"));
}

TEST(Report, APartnerThatStaysOutOfMpiHoldsUpASendOrACollective) {
  Script run(2);
  run.ranks[0].call(MPI_Isend_, 0, 5, run.to(1, 1 << 20), event::NewRequest{7});
  run.ranks[0].call(MPI_Wait_, 500, 590, event::Completed{7});
  run.receive(1, 0, 10, 600, 1 << 20);
  for (int rank = 0; rank < 2; ++rank) {
    run.ranks[rank].call(MPI_Iallreduce_, 600, 601, event::Collective{world, mpi::no_peer},
                         event::NewRequest{8});
    run.ranks[rank].call(MPI_Wait_, rank == 0 ? 610 : 900, 920 + rank, event::Completed{8});
  }
  run.finalize({1000, 1000});
  EXPECT_THAT(waits_of(report_of(run)),
              ElementsAre("late_sender on 1 by 0: 490", "late_member on 0 by 1: 290"));
}

TEST(Report, AProbeAndALoopOfPollsWaitToo) {
  Script run(3);
  run.ranks[0].call(MPI_Probe_, 10, 90'010, event::Probe{world, mpi::any_peer, 0},
                    event::Status{2, 0, 8});
  run.receive(0, 2, 90'020, 90'030);
  run.ranks[1].call(MPI_Irecv_, 0, 0, run.from(2), event::NewRequest{7});
  for (int64_t time = 1000; time < 95'000; time += 1000) {
    if (time < 50'000 || time > 70'000)
      run.ranks[1].call(MPI_Test_, time, time + 100);  // An interrupt.
  }
  run.ranks[1].call(MPI_Test_, 95'000, 95'100, event::Completed{7, 2, 0, 8});
  run.send(2, 0, 90'000, 90'005);
  run.send(2, 1, 94'500, 94'505);
  run.finalize({96'000, 96'000, 96'000});
  const Report report = report_of(run);
  EXPECT_THAT(waits_of(report),
              ElementsAre("late_sender on 1 by 2: 93500", "late_sender on 0 by 2: 89990"));
  EXPECT_EQ(report.functions.at("MPI_Test").calls, 74);
  EXPECT_EQ(report.functions.at("MPI_Test").time_ns, 7400);
}

TEST(Report, EachCollectiveHasItsOwnWait) {
  Script run(3);
  run.collective(MPI_Barrier_, {100, 100, 150}, 160);
  run.collective(MPI_Allreduce_, {270, 200, 270}, 280);
  run.collective(MPI_Bcast_, {300, 330, 390}, 400, 1);
  run.collective(MPI_Reduce_, {450, 420, 440}, 460, 1);
  for (Rank& rank : run.ranks)
    rank.call(MPI_Ibarrier_, &rank == &run.ranks[0] ? 600 : 470, &rank == &run.ranks[0] ? 600 : 470,
              event::Collective{world, mpi::no_peer}, event::NewRequest{7});
  for (int rank = 0; rank < 3; ++rank)
    run.ranks[rank].call(MPI_Wait_, rank == 1 ? 589 : 600, 610, event::Completed{7});
  run.finalize({700, 700, 700});
  EXPECT_THAT(waits_of(report_of(run)),
              UnorderedElementsAre("wait_at_barrier on 0 by 2: 50", "wait_at_barrier on 1 by 2: 50",
                                   "wait_at_nxn on 1 by 0: 70", "late_broadcast on 0 by 1: 30",
                                   "early_reduce on 1 by 0: 30", "late_member on 0 by 2: 60",
                                   "late_member on 1 by 2: 60", "wait_at_barrier on 1 by 0: 11"));
}

TEST(Report, AChainOfWaitsLeadsBackToItsFirstRank) {
  Script run(4);
  run.send(0, 1, 1000, 1000);
  for (int rank = 1; rank < 4; ++rank) {
    run.receive(rank, rank - 1, 100, 1000 + 10 * (rank - 1));
    if (rank < 3) run.send(rank, rank + 1, 1000 + 10 * rank, 1000 + 10 * rank);
  }
  run.finalize({1100, 1100, 1100, 1101});
  const Report report = report_of(run);
  EXPECT_THAT(waits_of(report),
              UnorderedElementsAre("late_sender on 1 by 0: 900", "late_sender on 2 by 0: 900",
                                   "late_sender on 3 by 0: 900", "late_sender on 2 by 1: 10",
                                   "late_sender on 3 by 1: 10", "late_sender on 3 by 2: 10"));
  EXPECT_EQ(report.waits[2].waited_for_rank, 2);
  EXPECT_EQ(report.critical_path[0].time_ns, 1000);
}

// The slow phase is long over, and its spans merged, when the wait comes.
TEST(Report, TheCauseIsThePhaseThatDiffersAndNotTheLastOne) {
  Script run(2);
  for (int rank = 0; rank < 2; ++rank) {
    int64_t time = 1000 + 5000 * rank;
    run.ranks[rank].call(MPI_Comm_rank_, time, time);
    for (int i = 0; i < 5000; ++i, time += 20)
      run.ranks[rank].call(MPI_Comm_size_, time + 10, time + 20);
  }
  run.collective(MPI_Barrier_, {101'000, 106'000}, 106'000);
  run.finalize({106'000, 106'000});
  const Report report = report_of(run);
  EXPECT_THAT(waits_of(report), ElementsAre("wait_at_barrier on 0 by 1: 5000"));
  EXPECT_EQ(end_of(report, report.wait_causes.at(0).stretch), "MPI_Comm_rank");
  EXPECT_EQ(report.wait_causes[0].time_ns, 5000);
}

TEST(Report, RegionsCountWhatIsInsideThemOnce) {
  Script run(1);
  Rank& rank = run.ranks[0];
  rank.begin_region("solve", 100);
  rank.begin_region("solve", 200);
  rank.call(MPI_Comm_rank_, 250, 260);
  rank.add(event::RegionEnd{}, 300);
  rank.add(event::RegionEnd{}, 400);
  run.finalize({500});
  const RegionUsage solve = report_of(run).regions.at("solve");
  EXPECT_THAT((std::vector{solve.calls, solve.time_ns, solve.mpi_calls, solve.mpi_ns}),
              ElementsAre(2, 300, 1, 10));
}

TEST(Report, ACauseIsOneFindingWhateverCallItFollows) {
  const Report report = ten_late_messages(1000);
  EXPECT_EQ(report.waits.at(0).count, 10);
  EXPECT_EQ(report.waits[0].cause_ns, 10'000);
  EXPECT_EQ(report.findings.at(1).text,
            "Rank 1 makes others wait for 10 us in all (50% of the ranks' time), by taking "
            "longer in the code between MPI_Send (or MPI_Init) and MPI_Send. Rank 0 loses 10 us "
            "to it in MPI_Recv (late sender).");
  EXPECT_THAT(report.findings.at(2).text, testing::Not(testing::HasSubstr("others wait")));
}

TEST(Report, WaitsStayWholeWhenTheirCausesAreTooManyToKeep) {
  constexpr int64_t steps = 30'000;
  Script run(2);
  for (int64_t now = 0; now < 10 * steps; now += 10) {
    run.receive(0, 1, now, now + 10);
    run.ranks[1].begin_region(fmt::format("step at {}", now), now);
    run.ranks[1].add(event::RegionEnd{}, now + 10);
    run.send(1, 0, now + 10, now + 10);
  }
  run.finalize({10 * steps, 10 * steps});
  const WaitUsage wait = report_of(run).waits.at(0);
  EXPECT_EQ(wait.count, steps);
  EXPECT_EQ(wait.time_ns, 10 * steps);
}

TEST(Report, StretchesTellTheLongestRegionsApartAndLoseNoTime) {
  const Report report = named_steps(10'400);
  EXPECT_EQ(report.regions.size(), 10'500);
  EXPECT_EQ(report.regions.at("step 10499").time_ns, 10);
  ASSERT_EQ(report.stretches.size(), 10'001);
  EXPECT_EQ(report.stretches[0].region, "step 10400");
  EXPECT_EQ(report.stretches[1].region, other_regions);
  EXPECT_EQ(report.stretches[1].time_ns, 5000);
  EXPECT_EQ(report.stretches[1].critical_ns, 5000);
}

// Enough calls to spill the log of spans, behind a send that is never received.
TEST(Report, OnRandomRunsThePartsAddUp) {
  constexpr int size = 5;
  Script run(size);
  std::mt19937 random(1);
  std::vector<int64_t> now(size, 1);
  run.ranks[0].call(MPI_Send_, 0, 1, run.to(1, 8, 99));
  int64_t late = 0;
  for (int i = 0; i < 40'000; ++i) {
    const int from = static_cast<int>(random() % size),
              to = (from + 1 + static_cast<int>(random() % (size - 1))) % size;
    const int64_t sent = now[from] + static_cast<int64_t>(random() % 1000),
                  posted = now[to] + static_cast<int64_t>(random() % 1000);
    late += std::max<int64_t>(sent - posted, 0);
    run.send(from, to, sent, now[from] = sent + 1);
    run.receive(to, from, posted, now[to] = std::max(sent, posted) + 7);
  }
  run.finalize(now);
  const Report report = report_of(run);
  const auto sum = [](const std::vector<Portion>& shares) {
    return std::transform_reduce(shares.begin(), shares.end(), int64_t{}, std::plus(),
                                 std::mem_fn(&Portion::time_ns));
  };
  EXPECT_EQ(report.wait_kinds.at("late_sender"), late);
  EXPECT_EQ(sum(report.wait_causes), late + report.wait_kinds.at("late_receiver"));
  EXPECT_EQ(sum(report.critical_path), report.elapsed_ns);
  EXPECT_EQ(report.messages.unmatched_sends, 1);
  for (const RankUsage& rank : report.by_rank)
    EXPECT_EQ(rank.running_ns + rank.overhead_ns + rank.blocked_ns, report.elapsed_ns);
}

}  // namespace
}  // namespace weft::test
