// Exact tables of scaling, on runs that can be worked by hand.
#include "emulator/analysis/scaling/scaling.hpp"

#include <gmock/gmock.h>

#include "emulator/analysis/report/measurement.hpp"
#include "tests/support/script.hpp"

namespace weft::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

// All ranks share `work`. Rank 0 then does `serial` more, and a reduction takes `cost` a rank.
Report amdahl(int ranks, int64_t work, int64_t serial, int64_t cost = 0, bool is_whole = false) {
  using enum mpi::Function;
  Script run(ranks);
  const int64_t shared = work / ranks, end = shared + serial + cost * ranks;
  run.collective(MPI_Barrier_, std::vector<int64_t>(ranks, shared), shared);
  std::vector<int64_t> entries(ranks, shared);
  entries[0] += serial;
  run.collective(MPI_Allreduce_, entries, end);
  run.finalize(std::vector<int64_t>(ranks, end));
  const mpi::Run opened = run.open(run.anomalies);
  return make_report(*measure(opened, {{.is_whole = is_whole}}, run.anomalies), run.anomalies);
}

TEST(Scaling, TheFactorsOfASerialPartAreThoseOfAmdahlsLaw) {
  const Scaling study = study_scaling(
      std::array{amdahl(4, 16000, 1000, 250), amdahl(1, 16000, 1000), amdahl(2, 16000, 1000)},
      false);
  ASSERT_EQ(study.runs.size(), 3);
  const ScalingSize& four = study.runs[2];
  EXPECT_EQ(four.elapsed_ns, 6000);
  EXPECT_DOUBLE_EQ(four.speedup, 17000.0 / 6000);
  const ScalingEfficiency& own = four.efficiency;
  EXPECT_NEAR(own.load_balance.value(), 4250.0 / 5000, 1e-9);
  EXPECT_NEAR(own.transfer.value(), 5000.0 / 6000, 1e-9);
  EXPECT_NEAR(own.serialisation.value(), 1, 1e-9);
  EXPECT_NEAR(own.computation.value(), 1, 1e-9);
  EXPECT_NEAR(own.global.value(), four.speedup / 4, 1e-9);
  EXPECT_FALSE(own.ipc || own.hybrid);
}

TEST(Scaling, AProblemThatGrowsNeedsWeakAndTheOtherChoiceIsPointedOut) {
  const std::array grows = {amdahl(2, 8000, 0), amdahl(8, 40000, 0)};
  const Scaling weak = study_scaling(grows, true);
  EXPECT_NEAR(weak.runs[1].efficiency.computation.value(), 0.8, 1e-9);
  EXPECT_NEAR(weak.runs[1].speedup, 3.2, 1e-9);
  EXPECT_THAT(weak.findings, Not(Contains(HasSubstr("--weak"))));
  EXPECT_THAT(study_scaling(grows, false).findings, Contains(HasSubstr("give --weak")));
  EXPECT_THAT(study_scaling(std::array{amdahl(2, 8000, 0), amdahl(8, 8000, 0)}, true).findings,
              Contains(HasSubstr("leave out --weak")));
}

TEST(Scaling, RunsOfOneSizeGiveASpreadAndFactorsThatMultiplyOut) {
  const Scaling study = study_scaling(
      std::array{amdahl(1, 8000, 0), amdahl(2, 8000, 0), amdahl(2, 8000, 4000)}, false);
  const ScalingSize& two = study.runs.at(1);
  EXPECT_EQ(two.elapsed_ns, 6000);
  EXPECT_NEAR(two.efficiency_min.load_balance.value(), 0.75, 1e-9);
  EXPECT_NEAR(two.efficiency_max.load_balance.value(), 1, 1e-9);
  EXPECT_NEAR(two.efficiency.global.value(), two.speedup / 2, 1e-9);
}

TEST(Scaling, APartStopsScalingAndLaterTakesOver) {
  std::vector<Report> reports;
  for (const int ranks : {1, 2, 4, 8, 16}) reports.push_back(amdahl(ranks, 160'000, 0, 400));
  const Scaling study = study_scaling(reports, false);
  ASSERT_EQ(study.functions.size(), 1);
  const ScalingPart& part = study.functions[0];
  EXPECT_EQ(part.name, "MPI_Allreduce");
  EXPECT_THAT(part.lost_ns, ElementsAre(0, 600, 1500, 3150, 6375));
  EXPECT_EQ(part.stops_at, 4);
  EXPECT_EQ(part.takes_over_at, std::nullopt);
  EXPECT_THAT(study.stretches, testing::IsEmpty());

  reports.push_back(amdahl(32, 160'000, 0, 400));
  EXPECT_EQ(study_scaling(reports, false).call_paths.at(0).takes_over_at, 32);
}

TEST(Scaling, TheWaitForASerialPartIsNamed) {
  const Scaling study =
      study_scaling(std::array{amdahl(1, 8000, 3000), amdahl(4, 8000, 3000)}, false);
  ASSERT_EQ(study.waits.size(), 1);
  EXPECT_EQ(study.waits[0].name, "wait at N x N in MPI_Allreduce");
  EXPECT_THAT(study.waits[0].time_ns, ElementsAre(0, 2250));
  EXPECT_EQ(study.waits[0].takes_over_at, 4);
}

TEST(Scaling, AWholeRunLastsUntilItsLastEvent) {
  const Report report = amdahl(2, 8000, 1000, 0, true);
  EXPECT_EQ(report.elapsed_ns, 5005);
  EXPECT_EQ(report.useful_ns, 9000);
  EXPECT_FALSE(report.partial);
}

}  // namespace
}  // namespace weft::test
