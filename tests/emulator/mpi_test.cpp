// Cases that real MPIs do not produce on demand: exact times and cancelled sends.
#include <gmock/gmock.h>

#include "emulator/timeline/pass.hpp"
#include "emulator/write/paraver/mpi_records.hpp"
#include "tests/support/arrows.hpp"

namespace weft::test {
namespace {

using enum mpi::Function;
using testing::ElementsAre;
using testing::HasSubstr;

class TwoRanks : public testing::Test {
 protected:
  TwoRanks() { trace.start(); }
  WeftFolder trace{2};
  Rank &first = trace.ranks[0], &second = trace.ranks[1];
  Anomalies anomalies;
};

TEST_F(TwoRanks, AnArrowRunsFromTheSendsEntryToTheCompletingCallsExit) {
  second.call(MPI_Irecv_, 10, 20, event::Receive{world, byte_type, 99, mpi::any_peer, 0},
              event::NewRequest{7});
  send(first, 1, 5, 100);
  second.call(MPI_Wait_, 150, 300, event::Completed{7, 0, 0, 5});
  trace.convert(anomalies);
  EXPECT_THAT(trace.records('3'),
              ElementsAre(ElementsAre(3, 1, 1, 1, 1, 100, 100, 2, 1, 2, 1, 20, 300, 5, 0)));
}

TEST_F(TwoRanks, ACancelledSendGivesWayToTheNext) {
  first.call(MPI_Isend_, 10, 20, event::Send{world, byte_type, 4, 1, 0}, event::NewRequest{7});
  first.call(MPI_Cancel_, 30, 40, event::Cancel{7});
  send(first, 1, 4, 50);
  receive(second, 0, 4, 100);
  first.call(MPI_Wait_, 200, 210, event::Completed{7, 0, 0, mpi::cancelled});
  EXPECT_EQ(trace.convert(anomalies).messages->unmatched_sends, 0);
  EXPECT_EQ(trace.records('3').at(0)[sent], 50);
}

TEST_F(TwoRanks, NothingIsGuessedBehindAWildcardThatNeverCompletes) {
  second.call(MPI_Irecv_, 10, 20, event::Receive{world, byte_type, 99, mpi::any_peer, 0},
              event::NewRequest{7});
  send(first, 1, 4, 30);
  send(first, 1, 4, 50);
  receive(second, 0, 4, 100);
  const mpi::MessageCounts counts = *trace.convert(anomalies).messages;
  EXPECT_EQ(std::tuple(counts.matched, counts.unmatched_sends, counts.unmatched_receives),
            std::tuple(0, 2, 2));
}

TEST_F(TwoRanks, AWildcardThatCanHaveTakenNothingHoldsNothingUp) {
  second.call(MPI_Irecv_, 10, 20, event::Receive{world, byte_type, 99, mpi::any_peer, 0},
              event::NewRequest{7});
  second.call(MPI_Cancel_, 21, 22, event::Cancel{7});
  second.call(MPI_Request_free_, 23, 24, event::FreeRequest{7});
  send(first, 1, 4, 30);
  receive(second, 0, 4, 100);
  EXPECT_EQ(trace.convert(anomalies).messages->matched, 1);
  EXPECT_TRUE(anomalies.messages().empty());
}

TEST_F(TwoRanks, ACallThatAnErrorHandlerJumpsOutOfSendsNothing) {
  first.enter(MPI_Send_, 10, event::Send{world, byte_type, 4, 1, 0});
  send(first, 1, 4, 50);
  receive(second, 0, 4, 100);
  trace.convert(anomalies);
  EXPECT_EQ(trace.records('3').at(0)[sent], 50);
}

TEST_F(TwoRanks, ABlankStatusOfAWildcardIsendrecvIsNotBelieved) {
  second.call(MPI_Isendrecv_, 10, 20, event::BlankStatus{},
              event::Receive{world, byte_type, 99, mpi::any_peer, 0}, event::NewRequest{7});
  second.call(MPI_Wait_, 30, 40, event::Completed{7, 0, 0, 0});
  send(first, 1, 4, 50);
  EXPECT_EQ(trace.convert(anomalies).messages->matched, 0);
}

TEST_F(TwoRanks, AFreedReceiveTakesItsMessage) {
  second.call(MPI_Irecv_, 10, 20, event::Receive{world, byte_type, 99, 0, 0}, event::NewRequest{7});
  second.call(MPI_Request_free_, 21, 22, event::FreeRequest{7});
  send(first, 1, 4, 30);
  send(first, 1, 4, 50);
  receive(second, 0, 4, 100);
  EXPECT_EQ(trace.convert(anomalies).messages->matched, 1);
  EXPECT_EQ(trace.records('3').at(0)[sent], 50);
}

TEST_F(TwoRanks, PartnersOfDifferentSizesAreNotAnArrow) {
  send(first, 1, 4, 30);
  receive(second, 0, 5, 100);
  EXPECT_EQ(trace.convert(anomalies).messages->matched, 0);
  EXPECT_THAT(anomalies.messages().at(0), HasSubstr("another size"));
}

TEST_F(TwoRanks, OneHostsClockIsNotBlamedForAnEarlyArrival) {
  receive(second, 0, 4, 100);
  send(first, 1, 4, 200);
  trace.convert(anomalies);
  EXPECT_THAT(anomalies.messages(), ElementsAre(HasSubstr("upright [message order]")));
}

TEST_F(TwoRanks, DifferentCollectivesInOnePlaceAreReported) {
  first.call(MPI_Barrier_, 10, 20, event::Collective{world, mpi::no_peer});
  second.call(MPI_Bcast_, 10, 30, event::Collective{world, 0});
  trace.convert(anomalies);
  EXPECT_THAT(
      anomalies.messages(),
      ElementsAre(HasSubstr("rank 0 calls MPI_Barrier and rank 1 calls MPI_Bcast with root 0")));
}

TEST(Collectives, AreWarnedOfInOneOrderByAnyNumberOfWorkers) {
  WeftFolder trace(6);
  trace.start();
  for (int rank = 0; rank < 6; ++rank) {
    for (int64_t number = 1; number <= (rank == 2 ? 6 : 9); ++number)
      trace.ranks[rank].call(number == 6 - rank ? MPI_Allreduce_ : MPI_Barrier_, 100 * number,
                             100 * number + 10, event::Collective{world, mpi::no_peer});
  }
  Anomalies of_opening;
  const mpi::Run run = trace.open(of_opening);
  const auto warnings_of = [&](uint32_t team) {
    Anomalies anomalies;
    work_in_shares(team, anomalies, Workers::alone(), [&](Anomalies& found, Workers& workers) {
      Outline outline(run.trace);
      Pass{.order = Pass::Order::process}.run(run, outline, {}, found, workers);
    });
    return anomalies.messages();
  };
  const std::vector<std::string> alone = warnings_of(1);
  ASSERT_EQ(alone.size(), 8);
  EXPECT_THAT(alone[0], HasSubstr("as collective 1 "));
  EXPECT_THAT(alone[3], HasSubstr("as collective 4 "));
  EXPECT_THAT(alone[5], HasSubstr("as collective 7 "));
  for (const uint32_t team : {2, 3}) EXPECT_EQ(warnings_of(team), alone);
}

TEST(Collectives, WarningsThatReadAlikeAllCount) {
  Anomalies first, second;
  for (Anomalies* worker : {&first, &second}) {
    for (int start = 0; start < 5; ++start)
      worker->add_numbered(Anomaly::unfinished_collective, 1, "a");
  }
  first.interleave(second);
  EXPECT_EQ(first.count(Anomaly::unfinished_collective), 10);
}

TEST_F(TwoRanks, FailedPollsFoldAcrossASampleAndAFlushButNotAcrossWork) {
  first.call(MPI_Test_, 100, 110);
  first.add(event::Frames{1, 0}, 150);
  first.add(event::Sample{5000, 0, 1}, 150);
  first.call(MPI_Test_, 200, 210);
  first.add(code_of("OF["), 220);
  first.add(code_of("OF]"), 90'000);
  first.call(MPI_Test_, 90'010, 90'020);
  first.call(MPI_Test_, 100'000, 100'010);
  first.call(MPI_Test_, 100'020, 100'030, event::Completed{7});
  trace.convert(anomalies);
  std::vector<std::pair<int64_t, int64_t>> polls, counts;
  for (const auto& state : trace.records('1')) {
    if (state[7] == 8) polls.emplace_back(state[5], state[6]);
  }
  for (const auto& line : trace.records('2')) {
    if (line[6] == 50000304) counts.emplace_back(line[7], line[9]);
  }
  EXPECT_EQ(polls, (decltype(polls){{100, 90'020}, {100'000, 100'010}, {100'020, 100'030}}));
  EXPECT_EQ(counts, (decltype(counts){{3, 30}, {1, 10}}));
}

}  // namespace
}  // namespace weft::test
