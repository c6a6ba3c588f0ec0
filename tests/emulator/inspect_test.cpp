// What inspect makes of hangs that are written out exactly.
#include <gmock/gmock.h>

#include "emulator/analysis/inspect/snapshot.hpp"
#include "emulator/write/answers/answer_text.hpp"
#include "tests/support/script.hpp"

namespace weft::test {
namespace {

using enum mpi::Function;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Snapshot inspect(Script& run, std::optional<int64_t> at = {}) {
  run.kill();
  const mpi::Run opened = run.open(run.anomalies);
  return take_snapshot(opened, at, false, run.anomalies);
}

std::vector<std::string> problems_of(const Snapshot& snapshot) {
  std::vector<std::string> kinds;
  for (const Problem& problem : snapshot.problems) kinds.push_back(problem.kind);
  return kinds;
}

TEST(Inspect, OnlyTheRanksOnTheCycleAreTheDeadlock) {
  Script run(4);
  run.ranks[0].enter(MPI_Recv_, 10, run.from(1));
  run.ranks[1].enter(MPI_Ssend_, 20, run.to(0, 8, 5));
  run.ranks[2].enter(MPI_Recv_, 30, run.from(mpi::any_peer));
  run.ranks[3].enter(MPI_Finalize_, 40);
  const Snapshot snapshot = inspect(run);
  EXPECT_THAT(snapshot.problems.at(0).ranks, ElementsAre(0, 1));
  EXPECT_TRUE(snapshot.ranks[2].is_stuck);
  EXPECT_EQ(snapshot.ranks[1].since_ns, 20);
  EXPECT_EQ(snapshot.queued.at(0).tag, 5);
  EXPECT_THAT(problems_of(snapshot), testing::Contains("near_miss"));
  EXPECT_THAT(snapshot.deadlock, ElementsAre(0, 1));
}

TEST(Inspect, AReceiveWhoseMessageIsUnderWayIsNotBlocked) {
  Script run(2);
  run.send(1, 0, 5, 6);
  run.ranks[0].enter(MPI_Recv_, 10, run.from(1));
  run.ranks[1].enter(MPI_Recv_, 20, run.from(0));
  const Snapshot snapshot = inspect(run);
  EXPECT_THAT(snapshot.deadlock, IsEmpty());
  EXPECT_EQ(snapshot.ranks[0].state, "in_call");
  EXPECT_TRUE(snapshot.queued.at(0).receive_posted);
}

TEST(Inspect, WaitanyNeedsOneRequestAndWaitallNeedsAll) {
  for (const mpi::Function wait : {MPI_Waitany_, MPI_Waitall_}) {
    Script run(3);
    run.ranks[0].call(MPI_Irecv_, 1, 2, run.from(1), event::NewRequest{7});
    run.ranks[0].call(MPI_Irecv_, 3, 4, run.from(2), event::NewRequest{8});
    run.ranks[0].enter(wait, 10, event::Await{7}, event::Await{8});
    run.ranks[1].enter(MPI_Recv_, 20, run.from(0));
    const Snapshot snapshot = inspect(run);
    EXPECT_EQ(snapshot.deadlock.size(), wait == MPI_Waitall_ ? 2 : 0);
    EXPECT_EQ(snapshot.ranks[0].requests.at(1).peer, 2);
  }
}

TEST(Inspect, SendsThatMpiHasBufferedBeforeAreNoCertainDeadlock) {
  Script run(2);
  for (int rank = 0; rank < 2; ++rank) {
    run.send(rank, 1 - rank, 10, 20);
    run.receive(rank, 1 - rank, 30, 40);
    run.ranks[rank].enter(MPI_Send_, 50, run.to(1 - rank));
  }
  EXPECT_THAT(problems_of(inspect(run)), ElementsAre("possible_deadlock"));
  const Snapshot earlier = inspect(run, 15);
  EXPECT_THAT(earlier.problems, IsEmpty());
  EXPECT_EQ(earlier.ranks[1].call, "MPI_Send");
  EXPECT_EQ(earlier.queued.size(), 2);
}

TEST(Inspect, ASmallSendBesideARealWaitIsNoDeadlock) {
  Script run(3);
  run.ranks[0].enter(MPI_Sendrecv_, 10, run.to(1, 8, 5), run.from(2));
  run.ranks[1].enter(MPI_Recv_, 20, run.from(0));
  const Snapshot snapshot = inspect(run);
  EXPECT_THAT(snapshot.deadlock, IsEmpty());
  EXPECT_THAT(snapshot.ranks[0].waits_for, ElementsAre(2));
}

TEST(Inspect, WhatTheTraceCannotTellIsNotClaimed) {
  Script run(4);
  run.ranks[0].enter(MPI_Recv_, 500, run.from(mpi::any_peer));
  run.ranks[1].call(MPI_Iprobe_, 10, 20);
  run.ranks[3].enter(MPI_Win_fence_, 30);
  const Snapshot snapshot = inspect(run);
  EXPECT_EQ(snapshot.ranks[1].state, "computing");
  EXPECT_FALSE(snapshot.died_first);
  EXPECT_THAT(snapshot.findings,
              testing::Contains(HasSubstr("MPI_Win_fence; the trace does not show")));
}

TEST(Inspect, AnAbortThatReturnsIsStillTheFirstDeath) {
  Script run(3);
  run.ranks[1].call(MPI_Abort_, 100, 110);
  run.ranks[2].call(MPI_Abort_, 120, 130);
  run.ranks[0].enter(MPI_Recv_, 10, run.from(1));
  run.ranks[1].enter(MPI_Recv_, 500, run.from(0));
  const Snapshot snapshot = inspect(run);
  EXPECT_EQ(snapshot.died_first, 1);
  EXPECT_EQ(snapshot.ranks[1].state, "aborted");
  EXPECT_THAT(snapshot.deadlock, IsEmpty());
  EXPECT_THAT(snapshot.findings.at(0), HasSubstr("at 100 ns: it ended the job in MPI_Abort"));
}

TEST(Inspect, LoopsOfTestsAreDeadlockedUnlessOneHasGivenUpBefore) {
  for (const bool has_given_up : {false, true}) {
    Script run(2);
    for (int rank = 0; rank < 2; ++rank) {
      run.ranks[rank].call(MPI_Irecv_, 1, 2, run.from(1 - rank), event::NewRequest{7});
      if (has_given_up) run.ranks[rank].call(MPI_Test_, 3, 4);
      run.ranks[rank].call(MPI_Comm_rank_, 5, 6);
      for (int64_t time = 10; time < 200'000'000; time += 10'000'000)
        run.ranks[rank].call(MPI_Test_, time, time + 9'999'999);
    }
    EXPECT_THAT(problems_of(inspect(run)),
                ElementsAre(has_given_up ? "possible_deadlock" : "deadlock"));
  }
}

TEST(Inspect, ARankCanWaitForItself) {
  Script run(2);
  run.ranks[1].enter(MPI_Recv_, 10, run.from(1));
  EXPECT_THAT(inspect(run).deadlock, ElementsAre(1));
}

TEST(Inspect, AMismatchIsFoundThoughOneSideHasGoneOn) {
  Script run(2);
  run.ranks[0].call(MPI_Bcast_, 10, 20, event::Collective{world, 0});
  run.ranks[1].enter(MPI_Barrier_, 10, event::Collective{world, mpi::no_peer});
  const Snapshot snapshot = inspect(run);
  EXPECT_THAT(snapshot.findings.at(0),
              HasSubstr("rank 0 calls MPI_Bcast with root 0, but rank 1 calls MPI_Barrier"));
  EXPECT_THAT(snapshot.deadlock, IsEmpty());
}

TEST(Inspect, ManyRanksInOneStateShareARow) {
  constexpr int size = 4096;
  Script run(size);
  for (int rank = 0; rank < size; ++rank)
    run.ranks[rank].enter(MPI_Recv_, 10 + rank, run.from((rank + 1) % size));
  const Snapshot snapshot = inspect(run);
  EXPECT_EQ(snapshot.deadlock.size(), size);
  Page page(Page::Style::plain, 16);
  lay_out(snapshot, {}, page);
  EXPECT_THAT(page.text(), testing::ContainsRegex("0-4095 +deadlocked +MPI_Recv .* rank\\+1"));
  EXPECT_LT(std::ranges::count(page.text(), '\n'), 24);
}

TEST(Inspect, TheTreeOfPathsHasTheOddRanksFirstAndFitsAScreen) {
  Snapshot snapshot;
  for (int rank = 0; rank < 4096; ++rank) {
    RankStatus& status = snapshot.ranks.emplace_back();
    status.rank = rank;
    status.state = "blocked";
    status.call = rank == 17 ? "MPI_Recv" : "MPI_Allreduce";
    const int line = rank == 17 ? 1 : rank < 4000 ? 2 : 3 + rank / 2;
    status.call_path = {{"step", fmt::format("a.c:{}", line)}, {"main", "a.c:9"}};
  }
  Page page(Page::Style::plain, 16);
  lay_out(snapshot, {}, page);
  EXPECT_THAT(page.text(),
              testing::ContainsRegex(
                  "4096 +0-4095 +main +a.c:9\n +1 +17 +├─ step +a.c:1\n +│  MPI_Recv\n"));
  EXPECT_THAT(page.text(),
              testing::ContainsRegex("more branches.*\n +3999 +0-16, 18-3999 +└─ step"));
  EXPECT_LT(std::ranges::count(page.text(), '\n'), 50);

  Page whole(Page::Style::plain, 0);
  lay_out(snapshot, {}, whole);
  EXPECT_THAT(whole.text(), testing::Not(testing::HasSubstr("more branches")));
  for (int line = 2003; line <= 2050; ++line)
    EXPECT_THAT(whole.text(), testing::HasSubstr(fmt::format("a.c:{}\n", line)));
}

}  // namespace
}  // namespace weft::test
