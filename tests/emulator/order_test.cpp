// The queue of records and the pipeline, directly.
#include <gmock/gmock.h>

#include <numeric>
#include <random>

#include "emulator/order/record_queue.hpp"
#include "emulator/workers/threads.hpp"

namespace weft::test {
namespace {

struct Interval {
  ThreadId thread{};
  int64_t time = 0, end = 0;
};

// A record for each nanosecond. Every 97th is open for a while, some of those to the end.
struct IntervalMaker {
  static constexpr int64_t round = 10'000, last = 600'000;
  static int64_t end_of(int64_t time) { return time % 97 != 0 ? time : time + time * 7919 % last; }

  IntervalMaker(const Trace& trace, bool is_scout) : queue(trace, Share(trace), round, is_scout) {}

  void advance(Workers& /*workers*/) {
    for (const int64_t until = time + round; time < until; ++time) {
      if (end_of(time) == time) {
        queue.push(ThreadId{}, time, time);
      } else {
        open.emplace(end_of(time), queue.open(ThreadId{}, time, never));
      }
      for (; !open.empty() && open.begin()->first == time; open.erase(open.begin()))
        queue.close(open.begin()->second, [&](Interval& record) { record.end = time; });
    }
    ++rounds.done;
    // The last few records of each round lie beyond its frontier.
    queue.seal({time == last ? never : time - 5, time, static_cast<uint64_t>(time)});
  }

  struct {
    uint64_t done = 0;
    uint64_t count() const { return done; }
  } rounds;
  RecordQueue<Interval> queue;
  std::multimap<int64_t, uint64_t> open;
  int64_t time = 0;
};

TEST(RecordQueue, GivesWholeRecordsInOrderWithoutQueueingBehindFarEnds) {
  Trace trace{.looms = {{}}};
  trace.threads.add({trace.processes.add({})});
  Anomalies anomalies;
  Workers& workers = Workers::alone();
  Scouted<IntervalMaker> maker(
      [&](bool is_scout, Anomalies&, Workers&) {
        return std::make_unique<IntervalMaker>(trace, is_scout);
      },
      anomalies, workers);
  int64_t taken = 0;
  for (std::vector<Interval> records; maker->time < IntervalMaker::last;) {
    maker->advance(workers);
    while (maker.take(records, workers)) {
      for (const Interval& record : records) {
        const int64_t end = IntervalMaker::end_of(taken);
        ASSERT_EQ(record.time, taken++);
        ASSERT_EQ(record.end, end < IntervalMaker::last ? end : never);
      }
    }
    ASSERT_LT(maker->time - taken, 200'000);
  }
  EXPECT_EQ(taken, IntervalMaker::last);
}

class Pipelines : public testing::TestWithParam<uint32_t> {
 protected:
  std::vector<int> slots = std::vector<int>(GetParam()), delivered;
  int filled = 0;
  Pipeline pipeline{[this](uint32_t slot) {
                      slots[slot] = filled++;
                      return slots[slot] < 100;
                    },
                    [this](uint32_t slot) { slots[slot] *= 2; },
                    [this](uint32_t slot) {
                      delivered.push_back(slots[slot] / 2);
                      return true;
                    }};
};

TEST_P(Pipelines, DeliverInTheOrderOfFilling) {
  pipeline.run(3, GetParam());
  std::vector<int> expected(100);
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_EQ(delivered, expected);
}

TEST_P(Pipelines, FollowUpAllUpToAStopWhateverFailsBeyondIt) {
  std::vector<int> followed;
  pipeline.fill = [this](uint32_t slot) {
    if (filled > 3) throw Refusal("read too far");
    slots[slot] = filled++;
    return true;
  };
  pipeline.deliver = [this](uint32_t slot) { return slots[slot] < 2 * 3; };
  pipeline.follow_up = [&](uint32_t slot) { followed.push_back(slots[slot] / 2); };
  pipeline.run(3, GetParam());
  EXPECT_THAT(followed, testing::ElementsAre(0, 1, 2, 3));
}

TEST(Jobs, AllRunAndTheEarliestFailureIsThrown) {
  std::array<int, 5> runs{};
  std::vector<Job> jobs;
  for (size_t job = 0; job < runs.size(); ++job) {
    jobs.emplace_back([&, job] {
      ++runs[job];
      if (job % 2 == 1) throw Refusal("job {}", job);
    });
  }
  EXPECT_THAT([&] { run_side_by_side(3, jobs); },
              testing::ThrowsMessage<Refusal>(testing::StrEq("job 1")));
  EXPECT_THAT(runs, testing::Each(1));
}

TEST_P(Pipelines, PassAFailureOnInItsTurn) {
  pipeline.prepare = [this](uint32_t slot) {
    if (slots[slot] >= 3) throw Refusal("at {}", slots[slot]);
  };
  EXPECT_THAT([&] { pipeline.run(3, GetParam()); },
              testing::ThrowsMessage<Refusal>(testing::StrEq("at 3")));
  EXPECT_EQ(delivered.size(), 3);
}

INSTANTIATE_TEST_SUITE_P(Slots, Pipelines, testing::Values(1, 2, 5));

}  // namespace
}  // namespace weft::test
