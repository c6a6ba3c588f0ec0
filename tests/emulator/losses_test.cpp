// Exact budgets, waits, steps and advice on runs that can be worked by hand.
#include <gmock/gmock.h>

#include "emulator/analysis/report/budget.hpp"
#include "emulator/analysis/report/measurement.hpp"
#include "tests/support/script.hpp"
#include "tracer/events/poll_gaps.hpp"

namespace weft::test {
namespace {

using enum mpi::Function;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr int64_t ms = 1'000'000;

Report advised_report_of(Script& run) {
  const mpi::Run opened = run.open(run.anomalies);
  return make_report(*measure(opened, {.prices_changes = true}, run.anomalies), run.anomalies);
}

std::vector<std::string> budget_of(const Report& report) {
  std::vector<std::string> parts;
  for (const BudgetPart& part : budget_parts) {
    if (const double share = report.budget.*part.share; share != 0)
      parts.push_back(fmt::format("{} {:.6g}", part.key, share));
  }
  return parts;
}

std::vector<std::string> advice_of(const Report& report) {
  std::vector<std::string> gains;
  gains.reserve(report.advice.size());
  for (const Advice& advice : report.advice)
    gains.push_back(fmt::format("{} {:g}", advice.kind, static_cast<double>(advice.gain_ns) / ms));
  return gains;
}

void all_meet(Script& run, mpi::Function function, const std::vector<int64_t>& entries) {
  run.collective(function, entries, std::ranges::max(entries), mpi::no_peer, 8);
}

TEST(Budget, ARunWithoutAFaultHasNoLoss) {
  Script run(2);
  all_meet(run, MPI_Allreduce_, {50 * ms, 50 * ms});
  run.finalize({100 * ms, 100 * ms});
  const Report report = advised_report_of(run);
  EXPECT_THAT(budget_of(report), ElementsAre("useful 1"));
  EXPECT_EQ(report.main_loss, std::nullopt);
  EXPECT_THAT(report.findings.at(0).text, HasSubstr("no loss reaches 2%"));
  EXPECT_THAT(advice_of(report), testing::Each(testing::StartsWith("speed_up")));
}

TEST(Budget, TellsImbalanceFromSerialisationAndTransfer) {
  Script run(2);
  run.collective(MPI_Barrier_, {50 * ms, 10 * ms}, 60 * ms);
  run.finalize({80 * ms, 100 * ms});
  const Report report = advised_report_of(run);
  EXPECT_THAT(budget_of(report),
              ElementsAre("useful 0.6", "imbalance 0.1", "serialisation 0.2", "transfer 0.1"));
  EXPECT_EQ(report.main_loss, "serialisation");
}

TEST(Budget, WaitingForARankThatWritesIsLostToFiles) {
  Script run(2);
  run.ranks[0].add(event::FileCall{static_cast<uint32_t>(event::FileOperation::write), 7, 0},
                   20 * ms);
  run.ranks[0].add(event::FileCallEnds{3, 4096}, 80 * ms);
  all_meet(run, MPI_Allreduce_, {80 * ms, 20 * ms});
  run.finalize({100 * ms, 100 * ms});
  const Report report = advised_report_of(run);
  EXPECT_THAT(budget_of(report), ElementsAre("useful 0.4", "io 0.6"));
  EXPECT_THAT(advice_of(report), Contains("io 60"));
  EXPECT_EQ(report.file_sites.at(0).calls, 3);
  EXPECT_EQ(report.file_sites.at(0).bytes_sent, 4096);
}

TEST(Budget, TimeWithoutACpuIsNoWork) {
  Script run(1);
  run.ranks[0].add(event::OffCpu{30'000, 0}, 50 * ms);
  all_meet(run, MPI_Allreduce_, {50 * ms});
  run.finalize({100 * ms});
  const Report report = advised_report_of(run);
  EXPECT_THAT(budget_of(report), ElementsAre("useful 0.7", "no_cpu 0.3"));
  EXPECT_THAT(advice_of(report), Contains("bind 30"));
}

TEST(Budget, SpinningForAPartnerWithoutACpuIsNoTransfer) {
  Script run(2);
  for (Rank& rank : run.ranks) {
    rank.call(MPI_Barrier_, 20 * ms, 100 * ms + 20'000, event::Collective{world, mpi::no_peer},
              event::OffCpu{40'000, 0});
  }
  run.finalize({100 * ms + 20'000, 100 * ms + 20'000});
  const Report report = advised_report_of(run);
  EXPECT_LT(report.budget.transfer, 0.001);
  EXPECT_THAT(advice_of(report), Contains("bind 80"));
}

TEST(Waits, AreFoundAtTheCollectivesOfAWindow) {
  Script run(2);
  for (int rank = 0; rank < 2; ++rank) {
    const int64_t late = rank * ms;
    run.ranks[rank].call(MPI_Win_create_, 10 * ms + late, 11 * ms,
                         event::Collective{world, mpi::no_peer}, event::NewWindow{5});
    run.ranks[rank].call(MPI_Win_fence_, 20 * ms + 2 * late, 22 * ms,
                         event::UseWindow{5, mpi::no_peer});
    run.ranks[rank].call(MPI_Win_free_, 30 * ms + 3 * late, 33 * ms,
                         event::UseWindow{5, mpi::no_peer});
  }
  run.finalize({40 * ms, 40 * ms});
  const auto kinds = advised_report_of(run).wait_kinds;
  EXPECT_THAT((std::vector{kinds.at("wait_at_create"), kinds.at("wait_at_fence"),
                           kinds.at("wait_at_free")}),
              ElementsAre(ms, 2 * ms, 3 * ms));
}

void create_window(Script& run) {
  for (Rank& rank : run.ranks)
    rank.call(MPI_Win_create_, ms, ms, event::Collective{world, mpi::no_peer}, event::NewWindow{5});
}

std::vector<std::string> waits_of(Script& run) {
  std::vector<std::string> waits;
  for (const WaitUsage& wait : advised_report_of(run).waits)
    waits.push_back(fmt::format("{} {:g}: rank {} in {} for rank {}", wait.kind,
                                static_cast<double>(wait.time_ns) / ms, wait.rank, wait.function,
                                wait.caused_by_rank));
  return waits;
}

TEST(Waits, AreFoundAtBothEndsOfAnEpoch) {
  Script run(2);
  create_window(run);
  const event::UseWindow window{5, mpi::no_peer};
  run.ranks[0].call(MPI_Win_start_, 10 * ms, 31 * ms, window, event::Partner{1, 1});
  run.ranks[1].call(MPI_Win_post_, 30 * ms, 31 * ms, window, event::Partner{0, 0});
  run.ranks[1].call(MPI_Win_wait_, 35 * ms, 51 * ms, window);
  run.ranks[0].call(MPI_Win_complete_, 50 * ms, 51 * ms, window);
  run.finalize({60 * ms, 60 * ms});
  EXPECT_THAT(waits_of(run), ElementsAre("late_post 20: rank 0 in MPI_Win_start for rank 1",
                                         "early_wait 15: rank 1 in MPI_Win_wait for rank 0"));
}

TEST(Waits, AreFoundAtALockThatConflictsAndAtNoOther) {
  for (const bool is_exclusive : {true, false}) {
    Script run(3);
    create_window(run);
    const event::UseWindow target{5, 2};
    run.ranks[0].enter(MPI_Win_lock_, 10 * ms, target);
    if (is_exclusive) run.ranks[0].add(event::ExclusiveLock{}, 10 * ms);
    run.ranks[0].add(mpi::spec_of(MPI_Win_lock_).exit, 11 * ms);
    run.ranks[1].call(MPI_Win_lock_, 15 * ms, 42 * ms, target);
    run.ranks[0].call(MPI_Win_unlock_, 40 * ms, 41 * ms, target);
    run.ranks[1].call(MPI_Win_unlock_, 45 * ms, 46 * ms, target);
    run.finalize({60 * ms, 60 * ms, 60 * ms});
    const std::vector<std::string> contention{
        "lock_contention 26: rank 1 in MPI_Win_lock for rank 0"};
    EXPECT_EQ(waits_of(run), is_exclusive ? contention : std::vector<std::string>());
  }
}

// The many calls between them put the two returns into different rounds.
TEST(Waits, AreFoundAtALockWhoseHolderReturnsFromItsUnlockMuchLater) {
  Script run(3);
  create_window(run);
  const event::UseWindow target{5, 2};
  run.ranks[0].call(MPI_Win_lock_, 10 * ms, 11 * ms, target, event::ExclusiveLock{});
  run.ranks[0].call(MPI_Win_flush_, 11 * ms, 12 * ms, target);
  run.ranks[1].call(MPI_Win_lock_, 15 * ms, 42 * ms, target);
  run.ranks[0].call(MPI_Win_unlock_, 40 * ms, 55 * ms, target);
  run.ranks[1].call(MPI_Win_unlock_, 45 * ms, 46 * ms, target);
  for (int64_t now = 47 * ms; now < 49 * ms; now += 100)
    run.ranks[1].call(MPI_Comm_rank_, now, now + 10);
  run.finalize({60 * ms, 60 * ms, 60 * ms});
  EXPECT_THAT(waits_of(run), ElementsAre("lock_contention 25: rank 1 in MPI_Win_lock for rank 0"));
}

// In a line of three, the first does not need the last.
TEST(Waits, FollowTheGraphOfANeighbourhoodCollective) {
  Script run(3);
  const event::Collective all{world, mpi::no_peer};
  const auto to = [](int peer) { return event::Partner{peer, 0}; };
  const auto from = [](int peer) { return event::Partner{peer, 1}; };
  run.ranks[0].call(MPI_Neighbor_allgather_, 10 * ms, 51 * ms, all, to(1), from(1));
  run.ranks[1].call(MPI_Neighbor_allgather_, 20 * ms, 51 * ms, all, to(0), from(0), to(2), from(2));
  run.ranks[2].call(MPI_Neighbor_allgather_, 50 * ms, 51 * ms, all, to(1), from(1));
  run.finalize({60 * ms, 60 * ms, 60 * ms});
  EXPECT_THAT(waits_of(run),
              ElementsAre("late_neighbour 30: rank 1 in MPI_Neighbor_allgather for rank 2",
                          "late_neighbour 10: rank 0 in MPI_Neighbor_allgather for rank 1"));
}

TEST(Polls, CostlyNapsDoNotEndAWaitButWorkDoes) {
  const auto are_waiting = [](int64_t asleep, bool was_asleep_before) {
    return PollGaps{19, 4 * ms, 0, 19, 0, asleep, was_asleep_before}.are_waiting(0);
  };
  EXPECT_TRUE(are_waiting(3 * ms, false));
  EXPECT_FALSE(are_waiting(2 * ms, false));
  EXPECT_TRUE(are_waiting(2 * ms, true));
  EXPECT_FALSE(are_waiting(ms, true));
}

// Rank 1 waits 40 ms at the barrier, but without it rank 0 would still need 90.
TEST(Advice, IsTheGainOfTheWholeRunAndNotTheSumOfWaits) {
  Script run(2);
  all_meet(run, MPI_Barrier_, {50 * ms, 10 * ms});
  run.finalize({90 * ms, 100 * ms});
  EXPECT_THAT(advice_of(advised_report_of(run)),
              testing::IsSupersetOf({"remove_barrier 10", "balance 20"}));
}

TEST(Advice, HasAnInstanceOfTheCodeThatItIsAbout) {
  Script run(2);
  all_meet(run, MPI_Allreduce_, {10 * ms, 50 * ms});
  run.finalize({51 * ms, 51 * ms});
  const Advice advice = advised_report_of(run).advice.at(0);
  EXPECT_EQ(std::tuple(advice.instance.rank, advice.instance.begin_ns, advice.instance.end_ns),
            std::tuple(1, 0, 50 * ms));
}

// Rank 0 works 1 ms longer in the first half of each step. The run takes several batches.
TEST(Waits, HaveTheirExactCausesAfterEarlierOnesAreForgotten) {
  Script run(2);
  int64_t now = 0;
  for (int step = 0; step < 4000; ++step, now += 4 * ms) {
    run.ranks[0].call(MPI_Type_free_, now + 2 * ms, now + 2 * ms);
    run.ranks[1].call(MPI_Type_free_, now + ms, now + ms);
    all_meet(run, MPI_Barrier_, {now + 4 * ms, now + 3 * ms});
  }
  run.finalize({now, now});
  const Report report = advised_report_of(run);
  int64_t caused = 0;
  for (const Portion& cause : report.wait_causes) {
    EXPECT_EQ(cause.rank, 0);
    EXPECT_EQ(report.sites[report.stretches[cause.stretch].call].function, "MPI_Type_free");
    caused += cause.time_ns;
  }
  EXPECT_EQ(caused, 4000 * ms);
}

TEST(Steps, AreNotPairedWhereRanksTakeTurnsToBeLate) {
  Script run(2);
  for (int step = 0; step < 30; ++step) {
    const int64_t early = (30 * step + 1) * ms, late = early + 29 * ms;
    const std::vector entries = step % 2 == 0 ? std::vector{early, late} : std::vector{late, early};
    for (const int rank : {0, 1})
      run.ranks[rank].call(MPI_Comm_rank_, entries[rank] - 2000, entries[rank] - 1000);
    run.collective(MPI_Allreduce_, entries, late + 1000, mpi::no_peer, 8);
  }
  run.finalize({901 * ms, 901 * ms});
  EXPECT_EQ(advised_report_of(run).steps.count, 30);
}

TEST(Steps, KeepStartUpAndShutDownApartAndExplainAnOutlier) {
  Script run(1);
  int64_t time = 100 * ms;
  run.collective(MPI_Bcast_, {time - ms}, time, 0, 8);
  for (int step = 0; step < 30; ++step) {
    time += step == 7 ? 52 * ms : 2 * ms;
    run.collective(MPI_Allreduce_, {time}, time + ms, mpi::no_peer, 8);
    time += ms;
  }
  run.finalize({time + 20 * ms});
  const Steps steps = advised_report_of(run).steps;
  EXPECT_THAT((std::vector{steps.count, steps.median_ns, steps.startup_ns, steps.shutdown_ns}),
              ElementsAre(30, 3 * ms, 100 * ms, 20 * ms));
  ASSERT_EQ(steps.outliers.size(), 1);
  EXPECT_EQ(steps.outliers[0].index, 7);
  EXPECT_EQ(steps.outliers[0].excess_ns, 50 * ms);
}

}  // namespace
}  // namespace weft::test
