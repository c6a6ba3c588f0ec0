// What check makes of runs that are written out exactly.
#include <gmock/gmock.h>

#include "emulator/analysis/check/verdict.hpp"
#include "tests/support/script.hpp"

namespace weft::test {
namespace {

using enum mpi::Function;
using testing::ElementsAre;
using testing::IsEmpty;

std::vector<std::string> kinds_found_in(Script& run) {
  run.finalize(std::vector<int64_t>(run.ranks.size(), 1'000'000));
  std::vector<std::string> kinds;
  for (const Problem& problem : check_run(run.open(run.anomalies), run.anomalies).problems)
    kinds.push_back(problem.kind);
  return kinds;
}

TEST(Check, SendsHeadToHeadNeedBufferingUnlessOneReceiveIsPosted) {
  for (const bool is_posted : {false, true}) {
    Script run(2);
    if (is_posted) run.ranks[0].call(MPI_Irecv_, 1, 2, run.from(1), event::NewRequest{7});
    for (int rank = 0; rank < 2; ++rank) run.send(rank, 1 - rank, 10, 20);
    if (is_posted)
      run.ranks[0].call(MPI_Wait_, 30, 40, event::Await{7}, event::Completed{7, 1, 0, 8});
    if (!is_posted) run.receive(0, 1, 30, 40);
    run.receive(1, 0, 30, 40);
    EXPECT_EQ(kinds_found_in(run),
              std::vector<std::string>(is_posted ? 0 : 1, "relies_on_buffering"));
  }
}

TEST(Check, ACycleThatEitherGraceBreaksNamesBoth) {
  for (const int64_t bytes : {0, 8}) {
    Script run(2);
    run.send(0, 1, 10, 11, bytes);
    run.collective(MPI_Bcast_, {20, 20}, 21, 1);
    run.receive(1, 0, 30, 31, bytes);
    run.finalize({40, 40});
    const Problem problem = check_run(run.open(run.anomalies), run.anomalies).problems.at(0);
    EXPECT_THAT(problem.text, testing::HasSubstr("buffered a send or did not synchronise"));
    EXPECT_EQ(problem.severity, bytes == 0 ? "warning" : "error");
  }
}

TEST(Check, ACycleIsFoundHoweverLateItCloses) {
  Script run(3);
  run.ranks[0].call(MPI_Send_, 1, 2, run.to(1, 8, 5));
  for (int64_t time = 10; time < 100'000; time += 10) {
    run.send(0, 2, time, time + 1);
    run.receive(2, 0, time, time + 2);
  }
  run.send(2, 1, 100'000, 100'001);
  run.receive(1, 2, 5, 100'002);
  run.ranks[1].call(MPI_Recv_, 100'010, 100'020, run.from(0, 5), event::Status{0, 5, 8});
  EXPECT_THAT(kinds_found_in(run), ElementsAre("relies_on_buffering"));
}

// Without buffering, rank 1's first receive would take rank 0's message instead.
TEST(Check, AWildcardThatCouldTakeAnotherMessageIsNoError) {
  Script run(3);
  run.send(0, 1, 10, 11);
  run.send(0, 2, 12, 13);
  run.receive(2, 0, 10, 14);
  run.send(2, 1, 15, 16);
  run.ranks[1].call(MPI_Recv_, 20, 21, run.from(mpi::any_peer), event::Status{2, 0, 8});
  run.ranks[1].call(MPI_Recv_, 22, 23, run.from(mpi::any_peer), event::Status{0, 0, 8});
  EXPECT_THAT(kinds_found_in(run), IsEmpty());
}

TEST(Check, ACancelledSendIsNotUnreceived) {
  Script run(2);
  run.ranks[0].call(MPI_Isend_, 1, 2, run.to(1), event::NewRequest{7});
  run.ranks[0].call(MPI_Cancel_, 3, 4, event::Cancel{7});
  run.ranks[0].call(MPI_Request_free_, 5, 6, event::FreeRequest{7});
  EXPECT_THAT(kinds_found_in(run), IsEmpty());
}

TEST(Check, AWaitAfterACancelNeedsNobodyEvenIfTheCancelFails) {
  Script run(2);
  run.ranks[0].call(MPI_Isend_, 1, 2, run.to(1, 8, 5), event::NewRequest{7});
  run.ranks[0].call(MPI_Cancel_, 3, 4, event::Cancel{7});
  run.ranks[0].call(MPI_Wait_, 5, 6, event::Await{7}, event::Completed{7});
  run.send(0, 1, 7, 8);
  run.receive(1, 0, 1, 9);
  run.ranks[1].call(MPI_Recv_, 10, 11, run.from(0, 5), event::Status{0, 5, 8});
  EXPECT_THAT(kinds_found_in(run), IsEmpty());
}

TEST(Check, OfSendsWithOneHandleOnlyTheLastWaitNeedsThemAll) {
  for (const bool waits_early : {false, true}) {
    Script run(1);
    Rank& rank = run.ranks[0];
    const auto wait = [&](int64_t time) {
      rank.call(MPI_Wait_, time, time, event::Await{7}, event::Completed{7});
    };
    for (const int64_t time : {1, 2})
      rank.call(MPI_Isend_, time, time, run.to(0), event::NewRequest{7});
    run.receive(0, 0, 3, 4);
    wait(5);
    if (waits_early) wait(6);
    run.receive(0, 0, 7, 8);
    if (!waits_early) wait(9);
    EXPECT_EQ(kinds_found_in(run).size(), waits_early ? 1 : 0);
  }
}

// Each rank expects what it sends, so that all totals agree.
TEST(Check, TransposedCountsOfAnAlltoallvDiffer) {
  Script run(2);
  for (int rank = 0; rank < 2; ++rank) {
    const int64_t count = 3 + 2 * rank;
    const auto shares = [&](uint32_t direction) {
      return event::Shares{byte_type, count, static_cast<uint64_t>(count * (1 - rank)),
                           count * mpi::weight_of(1 - rank, direction == 1), direction};
    };
    run.ranks[rank].call(MPI_Alltoallv_, 10, 20, event::Collective{world, mpi::no_peer}, shares(0),
                         shares(1));
  }
  EXPECT_THAT(kinds_found_in(run), ElementsAre("size_mismatch"));
}

TEST(Check, AnAccessMustLieInItsWindowAndItsEpochMustClose) {
  Script run(2);
  const event::UseWindow all{5, mpi::no_peer};
  for (Rank& rank : run.ranks) {
    rank.call(MPI_Win_create_, 1, 2, event::Collective{world, mpi::no_peer},
              event::WindowMemory{16, 4}, event::NewWindow{5});
    rank.call(MPI_Win_fence_, 3, 4, all);
  }
  const std::string named =
      std::string(reinterpret_cast<const char*>(std::array<int64_t, 3>{9, 4, 4}.data()), 24) +
      "MPI_INT";
  run.ranks[0].add(event::NewType::code, 5, named);
  for (const int64_t place : {3, 4})
    run.ranks[0].call(MPI_Put_, 10 * place, 10 * place + 1, event::UseWindow{5, 1},
                      event::Amount{9, 1, 3}, event::Displacement{place});
  for (Rank& rank : run.ranks) rank.call(MPI_Win_free_, 50, 60, all);
  run.finalize({100, 100});
  const Verdict verdict = check_run(run.open(run.anomalies), run.anomalies);
  ASSERT_EQ(verdict.problems.size(), 2);
  EXPECT_THAT(verdict.problems[0].text, testing::HasSubstr("bytes 16 to 19 of a window of 16 B"));
  EXPECT_EQ(verdict.problems[0].count, 1);
  EXPECT_THAT(verdict.problems[1].text, testing::HasSubstr("Nothing has closed it after MPI_Put"));
}

}  // namespace
}  // namespace weft::test
