// Exact answers of diff on runs that can be worked by hand.
#include <gmock/gmock.h>

#include "emulator/analysis/diff/comparison.hpp"
#include "emulator/analysis/diff/site_alignment.hpp"
#include "tests/support/reports.hpp"

namespace weft::test {
namespace {

using enum mpi::Function;
using testing::ElementsAre;

Report two_phases(int64_t first, int64_t other, bool has_extra_call = false) {
  Script run(3);
  if (has_extra_call) run.ranks[2].call(MPI_Comm_rank_, 400, 400);
  run.collective(MPI_Barrier_, {1000, other, first}, first);
  run.finalize({first + 500, first + 500, first + 500});
  return report_of(run);
}

Comparison compare_runs(const Report& base, const Report& changed) {
  return compare({&base, &changed}, {{{base, {}}}, {{changed, {}}}}, 0.05);
}

TEST(Diff, NamesTheCauseApartFromTheWaitingAndFromIdleTimeUsedUp) {
  for (const bool has_extra_call : {false, true}) {
    const Comparison diff =
        compare_runs(two_phases(1000, 200), two_phases(1600, 900, has_extra_call));
    EXPECT_TRUE(diff.regression);
    ASSERT_EQ(diff.causes.size(), 1);
    EXPECT_EQ(diff.causes[0].rank, 2);
    EXPECT_EQ(diff.causes[0].delta_ns, 600);
    EXPECT_EQ(diff.rest_ns, 0);
    int64_t on_path = 0, in_all = 0;
    for (const Difference& row : diff.stretches)
      on_path += row.critical_delta_ns, in_all += row.delta_ns + row.waiting_delta_ns;
    EXPECT_EQ(on_path, 600);
    EXPECT_NEAR(in_all, 600, 3);
    EXPECT_EQ(diff.functions.at(0).delta_ns, 0);
  }
}

TEST(Diff, RanksThatAreAllSlowerAreOneCause) {
  const auto turns = [](int64_t work) {
    Script run(3);
    for (int64_t turn = 0; turn < 6; ++turn) {
      std::vector<int64_t> entries(3, (turn + 1) * work - 10);
      entries[turn % 3] += 10;
      run.collective(MPI_Barrier_, entries, (turn + 1) * work);
    }
    run.finalize(std::vector<int64_t>(3, 6 * work));
    return report_of(run);
  };
  const Comparison diff = compare_runs(turns(1000), turns(1500));
  int64_t sum = 0;
  for (const Reason& cause : diff.causes) sum += cause.delta_ns;
  EXPECT_NEAR(sum, 3000, 30);
  EXPECT_EQ(sum + diff.rest_ns, 3000);
  EXPECT_EQ(diff.causes.at(0).ranks, 3);
}

TEST(Diff, AKilledRunGetsNoSpeedUp) {
  Script killed(2);
  killed.collective(MPI_Barrier_, {10, 10}, 20);
  killed.kill();
  const Comparison diff = compare_runs(two_phases(1000, 1000), report_of(killed));
  EXPECT_EQ(diff.verdict, "unfair");
  EXPECT_FALSE(diff.speedup || diff.scaling_efficiency);
  EXPECT_THAT(diff.findings, testing::Not(testing::Contains(testing::HasSubstr("speed-up"))));
}

TEST(Diff, ACauseIsOneFindingWhateverCallItFollows) {
  const Comparison diff = compare_runs(ten_late_messages(1000), ten_late_messages(2000));
  EXPECT_THAT(diff.findings, testing::Contains(testing::StartsWith("Rank 1 spends")).Times(1));
  EXPECT_THAT(diff.findings.at(1), testing::StartsWith("Rank 1 spends 10 us more in the code "
                                                       "between MPI_Send (or MPI_Init) and"));
}

TEST(Diff, ARegionThatOneRunDoesNotTellApartIsNotBlamedForOthers) {
  for (const bool is_base_slow : {false, true}) {
    const Comparison diff = compare_runs(named_steps(is_base_slow ? 10'400 : -1),
                                         named_steps(is_base_slow ? -1 : 10'400));
    EXPECT_EQ(diff.regions.at(0).name, other_regions);
    EXPECT_EQ(diff.regions[0].delta_ns, is_base_slow ? -5000 : 5000);
    EXPECT_EQ(diff.regions.at(1).delta_ns, 0);
  }
}

TEST(Diff, AnAddedCallIsToldFromItsTwinsByTheWorkAroundIt) {
  const auto report_with = [](const std::vector<int64_t>& work) {
    Report report;
    for (int32_t call = 0; call < std::ssize(work); ++call) {
      report.sites.push_back(
          {{}, "MPI_Allreduce", fmt::format("a.c:{}", call), "main", "a.c", call + 1});
      report.stretches.push_back({.kind = "compute",
                                  .from_call = call - 1,
                                  .call = call,
                                  .spread = {.mean_ns = work[call] * 1'000'000}});
    }
    return report;
  };
  EXPECT_THAT(align_sites(report_with({260, 40}), report_with({1, 260, 70})), ElementsAre(1, 2));
}

TEST(Diff, SitesAreFoundAgainWhenLinesMoveOrNamesAreGone) {
  const auto site = [](const std::string& function, int line, int64_t calls) {
    return SiteUsage{{calls}, function, fmt::format("a.c:{}", line), "main", "a.c", line};
  };
  std::vector base = {site("MPI_Send", 10, 5), site("MPI_Send", 12, 7), site("MPI_Recv", 20, 5)};
  const std::vector changed = {site("MPI_Send", 10, 1), site("MPI_Send", 12, 5),
                               site("MPI_Send", 14, 7), site("MPI_Recv", 22, 5)};
  EXPECT_THAT(align_sites({.sites = base}, {.sites = changed}), ElementsAre(1, 2, 3));
  for (SiteUsage& old : base)
    old.site = old.caller = fmt::format("app+{:#x}", std::exchange(old.line, 0));
  EXPECT_THAT(align_sites({.sites = base}, {.sites = changed}), ElementsAre(1, 2, 3));
}

}  // namespace
}  // namespace weft::test
