// The fit of clocks directly, the edges that it takes, and its copy beside the trace.
#include <gmock/gmock.h>

#include <random>

#include "emulator/clocks/fit.hpp"
#include "emulator/clocks/sparse_system.hpp"
#include "emulator/run/open_run.hpp"
#include "tests/support/weft_folder.hpp"

namespace weft::test {
namespace {

using enum mpi::Function;

TEST(SparseSystem, FindsTheUnknownsThatGaveTheRightSide) {
  std::mt19937 random(1);
  for (const size_t size : {1, 2, 7, 40, 300}) {
    std::vector<std::pair<size_t, size_t>> edges;
    std::vector<std::vector<size_t>> neighbours(size);
    while (edges.size() < 3 * (size - 1)) {
      const size_t one = random() % size, other = (one + 1 + random() % (size - 1)) % size;
      edges.emplace_back(one, other);
      neighbours[one].push_back(other);
      neighbours[other].push_back(one);
    }
    mpi::SparseSystem system(neighbours);
    for (int use = 0; use < 2; ++use) {
      std::vector<double> x(size);
      for (double& value : x) value = static_cast<double>(random() % 2001) - 1000;
      std::vector<double> right_side = x;
      for (size_t unknown = 0; unknown < size; ++unknown) system.add(unknown, unknown, 1);
      for (const auto& [one, other] : edges) {
        const auto weight = static_cast<double>(1 + random() % 100);
        system.add(one, one, weight);
        system.add(other, other, weight);
        system.add(one, other, -weight);
        right_side[one] += weight * (x[one] - x[other]);
        right_side[other] += weight * (x[other] - x[one]);
      }
      EXPECT_THAT(system.solve(right_side), testing::Pointwise(testing::DoubleNear(1e-5), x));
    }
  }
}

TEST(ClockFit, PutsAClockMidwayBetweenItsBounds) {
  mpi::ClockFit fit(3);
  // Clock 1 is 5000 ahead, and a message takes 300 there and 100 back. Clock 2 only listens.
  for (int64_t time = 0; time <= 1'000'000'000; time += 100'000'000) {
    fit.add(0, time, 1, time + 5300);
    fit.add(1, time + 5000, 0, time + 100);
    fit.add(0, time, 2, time - 700);
  }
  const auto [corrections, uncertainties, worst_violation] = fit.solve();
  EXPECT_NEAR(corrections[1].offset, -5100, 1);
  EXPECT_NEAR(corrections[1].drift, 0, 1e-9);
  EXPECT_NEAR(uncertainties[1].value_or(0), 200, 1);
  EXPECT_NEAR(corrections[2].offset, 700, 5);
  EXPECT_EQ(uncertainties[2], std::nullopt);
  EXPECT_EQ(worst_violation, 0);
}

TEST(ClockFit, SaysHowFarNoLineFits) {
  mpi::ClockFit fit(2);
  for (const auto& [time, ahead] : {std::pair{0, 0}, {500'000'000, 1000}, {1'000'000'000, 0}}) {
    fit.add(0, time, 1, time + ahead);
    fit.add(1, time + ahead, 0, time);
  }
  EXPECT_NEAR(fit.solve().worst_violation, 500, 2);
}

class TwoHosts : public testing::Test {
 protected:
  TwoHosts() {
    trace.ranks[1].host = "other";
    trace.ranks[1].clock.offset = 50'000;
    trace.start();
  }
  void add_synchronous_send(int64_t time) {
    trace.ranks[0].call(MPI_Ssend_, time - 100, time + 100, event::Send{world, byte_type, 8, 1, 0});
    trace.ranks[1].call(MPI_Recv_, time - 100, time + 100,
                        event::Receive{world, byte_type, 8, 0, 0}, event::Status{0, 0, 8});
  }
  int64_t offset() { return trace.open(anomalies).trace.looms[1].clock.offset; }

  WeftFolder trace{2};
  Anomalies anomalies;
};

TEST_F(TwoHosts, ASynchronousSendBoundsTheClockBothWays) {
  add_synchronous_send(1'000'000);
  EXPECT_NEAR(offset(), -50'000, 1);
  EXPECT_EQ(anomalies.count(Anomaly::clocks_uncertain), 0);
}

TEST_F(TwoHosts, TheFitIsMadeOnceForTheSameStreams) {
  const fs::path saved = trace.path() / ".clock-fit";
  EXPECT_EQ(offset(), 0);
  add_synchronous_send(1'000'000);
  EXPECT_NEAR(offset(), -50'000, 1);
  fs::last_write_time(saved, {});
  EXPECT_NEAR(offset(), -50'000, 1);
  EXPECT_EQ(fs::last_write_time(saved), fs::file_time_type{});

  std::string damaged = read_text_file(saved);
  damaged[damaged.rfind("\n-") + 1] = ' ';
  trace.write(saved.filename(), damaged);
  EXPECT_NEAR(offset(), -50'000, 1);
}

}  // namespace
}  // namespace weft::test
