// Cases that real MPIs do not produce on demand: exact times, cancelled sends and bad clocks.
#include <gmock/gmock.h>

#include <random>

#include "emulator/write/paraver/mpi_records.hpp"
#include "tests/support/weft_folder.hpp"

namespace weft::test {
namespace {

using enum mpi::Function;
using testing::ElementsAre;
using testing::HasSubstr;

// Of an arrow's record.
constexpr size_t sender = 3, sent = 5, receiver = 9, received = 12, bytes = 13;

void send(Rank& rank, int to, int64_t size, int64_t time) {
  rank.call(MPI_Send_, time, time + 10, event::Send{world, byte_type, size, to, 0});
}

void receive(Rank& rank, int from, int64_t size, int64_t time) {
  rank.call(MPI_Recv_, time - 10, time, event::Receive{world, byte_type, 99, from, 0},
            event::Status{from, 0, size});
}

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

// Each rank has a host whose clock is seconds off, and drifts by up to 100 ppm.
class Clocks : public testing::TestWithParam<int> {
 protected:
  static constexpr int64_t least_latency = 2000;

  void start(WeftFolder& trace, double max_drift = 100e-6) {
    for (int number = 0; Rank & rank : trace.ranks) {
      rank.host = fmt::format("host{}", number);
      const double drift =
          number % 2 == 0 ? max_drift : std::uniform_real_distribution(-max_drift, 0.0)(random);
      if (number++ > 0)
        rank.clock = {static_cast<int64_t>(random() % 20'000'000'000) - 10'000'000'000, drift};
    }
    trace.start();
  }

  // Its size says which it is.
  void message(WeftFolder& trace, int from, int to, int64_t time) {
    latencies.push_back(least_latency +
                        static_cast<int64_t>(std::exponential_distribution(1 / 3000.0)(random)));
    send(trace.ranks[from], to, std::ssize(latencies) - 1, time);
    receive(trace.ranks[to], from, std::ssize(latencies) - 1, time + latencies.back());
  }

  int64_t worst_error(WeftFolder& trace) {
    Anomalies strict(true);
    EXPECT_EQ(trace.convert(strict).messages->matched, latencies.size());
    int64_t worst = 0;
    for (const auto& arrow : trace.records('3'))
      worst = std::max(worst, std::abs(arrow[received] - arrow[sent] - latencies[arrow[bytes]]));
    return worst;
  }

  std::mt19937_64 random{static_cast<uint64_t>(GetParam())};
  std::vector<int64_t> latencies;
};

TEST_P(Clocks, RandomTrafficAlignsWithinTheLeastLatency) {
  const int hosts = 2 + GetParam();
  WeftFolder trace(hosts);
  start(trace);
  for (int64_t i = 1; i <= 3000; ++i) {
    const int from = static_cast<int>(random() % hosts);
    message(trace, from, (from + 1 + static_cast<int>(random() % (hosts - 1))) % hosts,
            i * 20'000'000);
  }
  EXPECT_LT(worst_error(trace), least_latency / 2);
  EXPECT_THAT(trace.clocks, testing::ContainsRegex("uncertainty [12]\\.?[0-9]* us"));
}

TEST_P(Clocks, ARingThatRunsOneWayAlignsToo) {
  WeftFolder trace(4);
  start(trace);
  for (int i = 1; i <= 2000; ++i) message(trace, i % 4, (i + 1) % 4, i * int64_t{5'000'000});
  EXPECT_LT(worst_error(trace), least_latency / 2);
}

TEST_P(Clocks, OneExchangeInventsNoDrift) {
  WeftFolder trace(2);
  start(trace, 0);
  message(trace, 0, 1, 1000);
  message(trace, 1, 0, 10'000'000'000);
  EXPECT_LT(worst_error(trace), std::max(latencies[0], latencies[1]));
}

TEST_P(Clocks, BarriersAloneAlign) {
  WeftFolder trace(3);
  start(trace);
  for (int64_t time = 1'000'000; time < 5'000'000'000; time += 10'000'000) {
    for (Rank& rank : trace.ranks) {
      rank.call(MPI_Barrier_, time - static_cast<int64_t>(random() % 5000), time + least_latency,
                event::Collective{world, mpi::no_peer});
    }
  }
  message(trace, 1, 2, 5'000'000'000);
  EXPECT_LT(worst_error(trace), least_latency / 2);
}

TEST_P(Clocks, TrafficThatNeverReturnsPointsForwardsAndIsCalledUncertain) {
  WeftFolder trace(3);
  start(trace);
  for (int i = 1; i <= 100; ++i) message(trace, i % 2, i % 2 + 1, i * int64_t{5'000'000});
  Anomalies strict(true);
  trace.convert(strict);
  for (const auto& arrow : trace.records('3')) {
    EXPECT_GT(arrow[received], arrow[sent]);
    EXPECT_EQ(arrow[receiver], arrow[sender] + 1);
  }
  EXPECT_THAT(trace.clocks, HasSubstr("uncertainty unknown"));
}

INSTANTIATE_TEST_SUITE_P(Seeds, Clocks, testing::Range(0, 4));

}  // namespace
}  // namespace weft::test
