// The rule of who waits for whom, against a naive one, and all that follows the rule.
#include "emulator/mpi/dependence.hpp"

#include <gmock/gmock.h>

#include <numeric>
#include <random>

#include "emulator/analysis/inspect/snapshot.hpp"
#include "emulator/analysis/replay/prediction.hpp"
#include "emulator/analysis/report/measurement.hpp"
#include "emulator/analysis/report/report.hpp"
#include "tests/support/script.hpp"

namespace weft::test {
namespace {

using enum mpi::Function;

struct NaiveCollective {
  mpi::Function function;
  const char* wait;
  bool has_root;
  bool (*reaches)(int from, int to, int root);  // Whether the data of one rank go to another.
};
constexpr NaiveCollective naive_collectives[] = {
    {MPI_Barrier_, "wait_at_barrier", false, [](int, int, int) { return true; }},
    {MPI_Allreduce_, "wait_at_nxn", false, [](int, int, int) { return true; }},
    {MPI_Alltoallv_, "wait_at_nxn", false, [](int, int, int) { return true; }},
    {MPI_Bcast_, "late_broadcast", true, [](int from, int, int root) { return from == root; }},
    {MPI_Scatter_, "late_broadcast", true, [](int from, int, int root) { return from == root; }},
    {MPI_Gather_, "early_reduce", true, [](int, int to, int root) { return to == root; }},
    {MPI_Scan_, "early_scan", false, [](int from, int to, int) { return from < to; }},
    {MPI_Exscan_, "early_scan", false, [](int from, int to, int) { return from < to; }}};

TEST(Dependence, AMemberNeedsThoseWhoseDataReachIt) {
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    const NaiveCollective& naive = naive_collectives[random() % std::size(naive_collectives)];
    const bool is_inter = random() % 2 == 0 && std::string_view(naive.wait) != "early_scan";
    const std::array<int32_t, 2> sizes = {1 + static_cast<int32_t>(random() % 5),
                                          is_inter ? 1 + static_cast<int32_t>(random() % 5) : 0};
    const int size = sizes[0] + sizes[1], root = static_cast<int>(random() % size),
              slot = static_cast<int>(random() % size);
    const auto are_apart = [&](int a, int b) { return (a < sizes[0]) != (b < sizes[0]); };
    int32_t named_root = naive.has_root ? root : mpi::no_peer;
    if (naive.has_root && is_inter)
      named_root = are_apart(slot, root) ? root - (root < sizes[0] ? 0 : sizes[0])
                   : slot == root        ? mpi::root_here
                                         : mpi::null_peer;
    const mpi::Details details{
        .slot = slot, .is_root = naive.has_root && slot == root, .root = named_root};
    const mpi::Edge edge =
        mpi::edges_of(mpi::Part::of_collective(naive.function, details, sizes)).needed;
    for (int other = 0; other < size; ++other) {
      if (other == slot) continue;
      ASSERT_EQ(edge && other >= edge.first && other < edge.last,
                naive.reaches(other, slot, root) && (!is_inter || are_apart(other, slot)))
          << mpi::spec_of(naive.function).name() << " in round " << round;
    }
    ASSERT_TRUE(!edge || mpi::wait_kinds[static_cast<size_t>(edge.kind)].name == naive.wait);
  }
}

TEST(Dependence, ASendNeedsItsReceiverByItsModeAndTheEagerLimit) {
  using enum mpi::SendMode;
  using enum mpi::Strength;
  mpi::EagerLimit limit;
  const auto send = [&](int64_t bytes, mpi::SendMode mode) {
    return mpi::edges_of({mpi::Flow::out, bytes, mode}, limit).needed;
  };
  EXPECT_FALSE(send(1 << 30, buffered));
  EXPECT_EQ(send(0, synchronous).strength, required);
  EXPECT_EQ(send(256, standard).strength, possible);
  EXPECT_FALSE(send(256, standard).needs_progress);
  EXPECT_EQ(send(257, standard).strength, likely);
  EXPECT_TRUE(send(257, standard).needs_progress);
  EXPECT_EQ(send(1 << 20, standard).strength, certain);
  limit.raise(buffered, 1 << 20);
  EXPECT_EQ(send(1 << 20, standard).strength, certain);
  limit.raise(standard, 1 << 20);
  EXPECT_EQ(send(1 << 20, standard).strength, possible);
}

// Random calls, each of which ends as soon as the naive rule lets it.
class NaiveRun : public testing::TestWithParam<int> {
 protected:
  struct Awaited {
    int64_t entry, arrival;
    int waiter, rank;
  };

  void SetUp() override {
    for (int i = 0; i < 300; ++i) {
      if (random() % 2 == 0) {
        add_message();
      } else {
        add_collective();
      }
    }
    run.finalize(now);
  }

  int any_rank() { return static_cast<int>(random() % size); }
  void work(int rank) { now[rank] += 1 + static_cast<int64_t>(random() % 1000); }

  // Returns the time at which the waiter can go on.
  int64_t wait(int waiter, const std::vector<int>& ranks, const char* kind) {
    int64_t exit = now[waiter];
    for (const int rank : ranks) {
      exit = std::max(exit, now[rank]);
      if (rank != waiter) awaited.push_back({now[waiter], now[rank], waiter, rank});
    }
    waits[kind] += exit - now[waiter];
    return exit;
  }

  void add_message() {
    const int from = any_rank(), to = (from + 1 + static_cast<int>(random() % (size - 1))) % size;
    const bool is_synchronous = random() % 2 == 0;
    work(from);
    work(to);
    const int64_t sent = is_synchronous ? wait(from, {to}, "late_receiver") : now[from],
                  received = wait(to, {from}, "late_sender");
    run.ranks[from].call(is_synchronous ? MPI_Ssend_ : MPI_Send_, now[from], sent, run.to(to));
    run.receive(to, from, now[to], received);
    now[from] = sent;
    now[to] = received;
  }

  void add_collective() {
    const NaiveCollective& naive = naive_collectives[random() % std::size(naive_collectives)];
    const int root = naive.has_root ? any_rank() : mpi::no_peer;
    std::vector<int64_t> exits;
    for (int rank = 0; rank < size; ++rank) work(rank);
    for (int rank = 0; rank < size; ++rank) {
      std::vector<int> sources;
      bool sends = false;
      for (int other = 0; other < size; ++other) {
        if (naive.reaches(other, rank, root)) sources.push_back(other);
        sends = sends || naive.reaches(rank, other, root);
      }
      run.ranks[rank].call(
          naive.function, now[rank], exits.emplace_back(wait(rank, sources, naive.wait)),
          event::Collective{world, root}, event::Transfer{sends ? 8 : 0, sources.empty() ? 0 : 8});
    }
    now = exits;
  }

  const int size = 2 + GetParam() % 5;
  std::mt19937 random = std::mt19937(GetParam());
  Script run = Script(size);
  std::vector<int64_t> now = std::vector<int64_t>(size);
  std::map<std::string, int64_t> waits;
  std::vector<Awaited> awaited;
};

TEST_P(NaiveRun, TheReportHasItsWaitsAndItsPartsAddUp) {
  const mpi::Run opened = run.open(run.anomalies);
  const Report report = make_report(*measure(opened, {}, run.anomalies), run.anomalies);
  int64_t all_waits = 0;
  for (const auto& [kind, time] : report.wait_kinds) {
    EXPECT_EQ(time, waits[kind]) << kind;
    all_waits += time;
  }
  const auto sum = [](const auto& rows) {
    return std::accumulate(rows.begin(), rows.end(), int64_t{},
                           [](int64_t time, const auto& row) { return time + row.time_ns; });
  };
  EXPECT_EQ(sum(report.waits), all_waits);
  EXPECT_EQ(sum(report.wait_causes), all_waits);
  EXPECT_EQ(report.elapsed_ns, std::ranges::max(now));
  EXPECT_EQ(sum(report.critical_path), report.elapsed_ns);
  for (const RankUsage& rank : report.by_rank)
    EXPECT_EQ(rank.running_ns + rank.overhead_ns + rank.blocked_ns, report.elapsed_ns);
  // Its calls took no time but waiting, so an ideal network replays it exactly.
  EXPECT_EQ(measure(opened, {}, run.anomalies)->ideal_time, report.elapsed_ns);
}

TEST_P(NaiveRun, InspectNamesTheRanksThatHaveNotCome) {
  const mpi::Run opened = run.open(run.anomalies);
  for (int i = 0; i < 5; ++i) {
    const auto at = static_cast<int64_t>(random() % std::ranges::min(now));
    std::vector<std::vector<int32_t>> expected(size);
    for (const auto& [entry, arrival, waiter, rank] : awaited) {
      if (entry <= at && at < arrival) expected[waiter].push_back(rank);
    }
    for (const RankStatus& rank : take_snapshot(opened, at, false, run.anomalies).ranks)
      EXPECT_EQ(rank.waits_for, expected[rank.rank]) << "rank " << rank.rank << " at " << at;
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, NaiveRun, testing::Range(0, 10));

}  // namespace
}  // namespace weft::test
