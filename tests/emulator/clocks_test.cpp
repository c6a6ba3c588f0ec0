// Hosts whose clocks are off and drift are aligned by their messages.
#include <gmock/gmock.h>

#include <random>

#include "tests/support/arrows.hpp"

namespace weft::test {
namespace {

using enum mpi::Function;
using testing::HasSubstr;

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
