// Replays that can be worked by hand.
#include <gmock/gmock.h>

#include <random>

#include "emulator/analysis/report/measurement.hpp"
#include "emulator/analysis/report/report.hpp"
#include "emulator/write/weft/predicted_trace.hpp"
#include "tests/support/script.hpp"

namespace weft::test {
namespace {

using enum mpi::Function;
using enum event::Access;
using replay::Question;
using testing::HasSubstr;
using testing::ThrowsMessage;

// Also checks that the written trace takes the predicted time, and is whole.
replay::Prediction predict(Script& run, Question question) {
  const mpi::Run opened = run.open(run.anomalies);
  question.wants_marks = true;
  const replay::Replay replay = replay::replay_run(opened, question, run.anomalies);
  const ScratchFolder folder;
  Anomalies strict(true);
  mpi::Run predicted = open_run(write_predicted_trace(replay, folder.path()), {}, strict);
  EXPECT_EQ(make_report(*measure(predicted, {}, strict), strict).elapsed_ns,
            replay.prediction.predicted_ns);
  convert(predicted, {folder.path()}, strict);
  return replay.prediction;
}

int64_t time_on(Script& run, std::vector<replay::Setting> settings) {
  return predict(run, {true, std::move(settings)}).predicted_ns;
}

// Each rank but the first receives, works for 100, and sends on.
void pipeline(Script& run, int items, int64_t bytes) {
  const auto size = static_cast<int>(run.ranks.size());
  std::vector<int64_t> now(size);
  for (int item = 0; item < items; ++item) {
    for (int rank = 0; rank < size; ++rank) {
      if (const int64_t entry = now[rank]; rank > 0)
        run.receive(rank, rank - 1, entry, now[rank] = std::max(entry, now[rank - 1]) + 50, bytes);
      now[rank] += 100;
      if (const int64_t entry = now[rank]; rank + 1 < size)
        run.send(rank, rank + 1, entry, now[rank] += 5, bytes);
    }
  }
  run.finalize(now);
}

TEST(Replay, AChainOfMessages) {
  Script run(4);
  pipeline(run, 1, 2000);
  EXPECT_EQ(time_on(run, {}), 400);
  EXPECT_EQ(time_on(run, {{"latency", "1us"}, {"bandwidth", "1GB/s"}, {"cpu-ratio", "2"}}),
            200 + 3 * 3000);
  EXPECT_EQ(time_on(run, {{"node-latency", "10ns"}, {"latency", "1us"}, {"ranks-per-node", "2"}}),
            400 + 10 + 1000 + 10);
  EXPECT_EQ(predict(run, {.is_ideal = true, .sweep = {{"latency", "1us"}, {"latency", "2us"}}})
                .sweep.at(1)
                .predicted_ns,
            6400);
}

TEST(Replay, APipelineHidesLatencyUnlessItsSendsWait) {
  Script run(3);
  pipeline(run, 10, 2000);
  EXPECT_EQ(time_on(run, {}), 12 * 100);
  EXPECT_EQ(time_on(run, {{"latency", "1us"}}), 12 * 100 + 2000);
  // The middle rank takes 1000 to receive, 100 to work and 1000 to send.
  EXPECT_EQ(time_on(run, {{"latency", "1us"}, {"eager-limit", "1KiB"}}), 100 + 10 * 2100 + 100);
}

TEST(Replay, WorkOverlapsANonblockingTransferAndPollsOnlyWait) {
  Script run(2);
  run.ranks[0].call(MPI_Isend_, 0, 10, run.to(1, 500), event::NewRequest{7});
  run.ranks[0].call(MPI_Wait_, 310, 900, event::Completed{7});
  run.ranks[1].call(MPI_Irecv_, 0, 10, run.from(0), event::NewRequest{7});
  for (int64_t time = 310; time < 900; time += 10) run.ranks[1].call(MPI_Test_, time, time + 5);
  run.ranks[1].call(MPI_Test_, 900, 905, event::Completed{7, 0, 0, 500});
  run.finalize({900, 905});
  EXPECT_EQ(time_on(run, {{"latency", "250ns"}}), 300);
  EXPECT_EQ(time_on(run, {{"latency", "20us"}}), 20'000);
}

TEST(Replay, MessagesIntoOneNodeQueueWithContention) {
  Script run(4);
  for (int rank = 1; rank < 4; ++rank) {
    run.send(rank, 0, 10, 20, 1000);
    run.receive(0, rank, 30 * (rank - 1), 30 * rank, 1000);
  }
  run.finalize({90, 20, 20, 20});
  EXPECT_EQ(time_on(run, {{"bandwidth", "1GB/s"}}), 1010);
  EXPECT_EQ(time_on(run, {{"bandwidth", "1GB/s"}, {"contention", "on"}, {"ranks-per-node", "1"}}),
            3010);
}

TEST(Replay, CollectivesFollowTheirCostModel) {
  for (const auto& [function, root, expected] :
       {std::tuple{MPI_Barrier_, mpi::no_peer, 400 + 3 * 1000 + 100},
        {MPI_Allreduce_, mpi::no_peer, 400 + 3 * 1100},
        {MPI_Bcast_, 1, 200 + 3 * 1100},
        {MPI_Gather_, 0, 400 + 3 * 1000 + 100}}) {
    Script run(5);
    run.collective(function, {100, 200, 300, 400, 0}, 500, root, 100);
    run.finalize(std::vector<int64_t>(5, 500));
    EXPECT_EQ(time_on(run, {{"latency", "1us"}, {"bandwidth", "1GB/s"}}), expected)
        << mpi::spec_of(function).name();
  }
}

TEST(Replay, OneRegionCanBeFaster) {
  Script run(1);
  run.ranks[0].begin_region("solve", 100);
  run.ranks[0].begin_region("inner", 200);
  run.ranks[0].add(event::RegionEnd{}, 400);
  run.ranks[0].add(event::RegionEnd{}, 500);
  run.finalize({600});
  EXPECT_EQ(time_on(run, {{"cpu-ratio", "solve=4"}}), 300);
  EXPECT_THAT(
      [&] {
        time_on(run, {{"cpu-ratio", "other=4"}});
      },
      ThrowsMessage<Refusal>(HasSubstr("no region named \"other\"")));
}

TEST(Replay, TheFitFindsTheNetworkThatMadeTheTrace) {
  Script run(2);
  std::mt19937 random(1);
  int64_t now = 0;
  for (int i = 0; i < 200; ++i) {
    const int64_t bytes = int64_t{1} << random() % 20, arrival = now + 700 + 2000 + bytes * 2;
    run.receive(1 - i % 2, i % 2, now, arrival, bytes);
    run.send(i % 2, 1 - i % 2, now + 700, bytes > 256 ? arrival : now + 700, bytes);
    now = arrival;
  }
  run.finalize({now, now});
  const replay::Prediction prediction = predict(run, {});
  EXPECT_EQ(prediction.machine.latency_ns, 2000);
  EXPECT_NEAR(prediction.machine.bandwidth.value_or(0), 5e8, 1);
  EXPECT_NEAR(prediction.predicted_ns, now, 1e-3 * now);
  EXPECT_THAT(prediction.findings,
              testing::Contains("Inside a node, the latency and the bandwidth are fitted to the "
                                "trace's messages."));
}

TEST(Replay, TheFitSaysWhatItAssumes) {
  for (const auto& [bytes, assumption] : {std::pair(8, "bandwidth is assumed to be infinite"),
                                          {1 << 20, "latency is assumed to be zero"}}) {
    Script run(2);
    run.receive(1, 0, 0, 3000, bytes);
    run.send(0, 1, 1000, 3000, bytes);
    run.finalize({3000, 3000});
    EXPECT_THAT(predict(run, {}).findings, testing::Contains(HasSubstr(assumption)));
  }
}

TEST(Replay, TheFitTakesNoWaitingForTheNetwork) {
  Script run(2);
  run.collective(MPI_Bcast_, {0, 1'000'000}, 1'001'000, 0, 1 << 20);
  run.ranks[1].call(MPI_Irecv_, 1'001'000, 1'001'000, run.from(0), event::NewRequest{7});
  run.send(0, 1, 1'002'000, 2'001'000, 1'000'000);
  run.ranks[1].call(MPI_Wait_, 2'000'000, 2'001'000, event::Completed{7, 0, 0, 1'000'000});
  run.finalize({3'001'000, 2'001'000});
  const replay::Prediction prediction = predict(run, {});
  EXPECT_NEAR(prediction.machine.bandwidth.value_or(0), 1e12, 1);
  EXPECT_NEAR(prediction.predicted_ns, 3'001'000, 2000);
}

TEST(Replay, ACycleIsNamed) {
  Script run(2);
  for (int rank = 0; rank < 2; ++rank) {
    run.send(rank, 1 - rank, 10, 20);
    run.receive(rank, 1 - rank, 30, 40);
  }
  run.finalize({50, 50});
  EXPECT_THAT(
      [&] {
        time_on(run, {{"eager-limit", "0"}});
      },
      ThrowsMessage<Refusal>(
          HasSubstr("rank 0 waits in MPI_Send for rank 1; rank 1 waits in MPI_Send for rank 0")));
}

TEST(Replay, SplitsTheCommunicationEfficiency) {
  Script run(2);
  pipeline(run, 1, 8);
  const mpi::Run opened = run.open(run.anomalies);
  const Efficiency efficiency =
      make_report(*measure(opened, {}, run.anomalies), run.anomalies).efficiency;
  EXPECT_DOUBLE_EQ(efficiency.serialisation.value_or(0), 0.5);
  EXPECT_DOUBLE_EQ(efficiency.transfer.value_or(0), 200.0 / 255);
}

// Annotated code on the first rank.
class Tasks : public testing::Test {
 protected:
  using Accesses = std::vector<std::pair<event::Access, uint64_t>>;

  void begin(const std::string& label, const Accesses& accesses = {}) {
    rank.add(event::TaskBegin::code, now, label);
    for (const auto& [kind, address] : accesses)
      rank.add(event::TaskAccess{0, static_cast<int32_t>(kind), address}, now);
  }
  void task(const std::string& label, int64_t length, const Accesses& accesses = {}) {
    begin(label, accesses);
    rank.add(event::TaskEnd{}, now += length);
  }
  replay::Prediction on(int64_t cores, bool keeps_all = false) {
    if (!std::exchange(has_ended, true)) run.finalize({now, other_end});
    return predict(run, {.is_ideal = true, .cores = cores, .keeps_all_dependences = keeps_all});
  }

  Script run{2};
  Rank& rank = run.ranks[0];
  int64_t now = 0, other_end = 0;
  bool has_ended = false;
};

TEST_F(Tasks, ForkAndJoin) {
  now = 10;
  for (int i = 0; i < 8; ++i) task("work", 100);
  rank.add(event::TaskBarrier{}, now);
  now += 20;
  for (const auto& [cores, time] : {std::pair{1, 830}, {3, 330}, {4, 230}, {100, 130}})
    EXPECT_EQ(on(cores).predicted_ns, time);
}

TEST_F(Tasks, ADiamondHasItsLongSideOnTheCriticalPath) {
  task("top", 100, {{out, 1}});
  task("short", 50, {{in, 1}, {out, 2}});
  task("long", 300, {{in, 1}, {out, 3}});
  task("bottom", 100, {{in, 2}, {in, 3}});
  const replay::TaskFigures figures = on(2).tasks.value_or(replay::TaskFigures{});
  EXPECT_EQ(std::tuple(figures.work_ns, figures.span_ns, figures.dependences,
                       figures.by_cores.at(1).predicted_ns),
            std::tuple(550, 500, 4, 500));
  EXPECT_EQ(figures.types.at(0).name, "long");
  EXPECT_EQ(figures.types.back().critical_ns, 0);
}

TEST_F(Tasks, AntiAndOutputDependencesComeOnRequest) {
  task("write", 100, {{out, 1}});
  task("read", 100, {{in, 1}});
  task("write", 100, {{out, 1}});
  EXPECT_EQ(on(4).predicted_ns, 200);
  EXPECT_EQ(on(4, true).predicted_ns, 300);
}

TEST_F(Tasks, AReadCountsThoughItIsDeclaredAfterTheWrite) {
  task("first", 100, {{out, 1}});
  task("second", 100, {{out, 1}, {in, 1}});
  EXPECT_EQ(on(2).predicted_ns, 200);
}

TEST_F(Tasks, WaitOnBlocksForOneWriterAlone) {
  task("first", 100, {{out, 1}});
  task("long", 400, {{out, 2}});
  rank.add(event::TaskWaitOn{1}, now);
  now += 350;
  EXPECT_EQ(on(2).predicted_ns, 450);
}

TEST_F(Tasks, ACriticalSectionIsContended) {
  for (int i = 0; i < 4; ++i) {
    begin("update");
    rank.add(event::CriticalBegin{i < 3 ? 7 : 8}, now += 100);
    rank.add(event::CriticalEnd{i < 3 ? 7 : 8}, now += 50);
    rank.add(event::TaskEnd{}, now);
  }
  EXPECT_EQ(on(4).predicted_ns, 100 + 3 * 50);
}

TEST_F(Tasks, CommutativeUpdatesExcludeEachOtherInAnyOrder) {
  task("slow input", 300, {{out, 2}});
  task("add", 100, {{in, 2}, {mutexinoutset, 1}});
  for (int i = 0; i < 2; ++i) task("add", 100, {{mutexinoutset, 1}});
  task("use", 10, {{in, 1}});
  EXPECT_EQ(on(4).predicted_ns, 410);
}

TEST_F(Tasks, ATaskInABlockingCallFreesItsCore) {
  begin("receive");
  run.receive(0, 1, 10, now = 1010);
  rank.add(event::TaskEnd{}, now += 10);
  task("work", 900);
  run.send(1, 0, 1000, other_end = 1005);
  EXPECT_EQ(on(1).predicted_ns, 1010);
}

TEST_F(Tasks, ABlockedCholesky) {
  constexpr uint64_t n = 5;
  const auto tile = [](uint64_t i, uint64_t j) { return i * n + j + 1; };
  for (uint64_t k = 0; k < n; ++k) {
    task("potrf", 100, {{inout, tile(k, k)}});
    for (uint64_t i = k + 1; i < n; ++i) task("trsm", 300, {{in, tile(k, k)}, {inout, tile(i, k)}});
    for (uint64_t i = k + 1; i < n; ++i) {
      for (uint64_t j = k + 1; j < i; ++j)
        task("gemm", 600, {{in, tile(i, k)}, {in, tile(j, k)}, {inout, tile(i, j)}});
      task("syrk", 300, {{in, tile(i, k)}, {inout, tile(i, i)}});
    }
  }
  const replay::TaskFigures figures = on(64).tasks.value_or(replay::TaskFigures{});
  EXPECT_EQ(figures.count, 35);
  EXPECT_EQ(figures.work_ns, 100 * n * n * n);
  // One potrf, a trsm and a gemm for each of n - 2 columns, then trsm, syrk and potrf.
  EXPECT_EQ(figures.span_ns, 100 + 900 * (n - 2) + 700);
  EXPECT_EQ(figures.by_cores.front().predicted_ns, figures.work_ns);
  EXPECT_EQ(figures.by_cores.back().predicted_ns, figures.span_ns);
}

}  // namespace
}  // namespace weft::test
