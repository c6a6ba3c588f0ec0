// Small traces and the timelines that they must give.
#include <gmock/gmock.h>

#include "emulator/files/input_file.hpp"
#include "emulator/text/text.hpp"
#include "tests/support/ovni_folder.hpp"

namespace weft::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr int function = 25, running_threads = 3, affinity = 6;
constexpr int64_t mpi_send = 13, barrier = 29;

class Timelines : public testing::Test {
 protected:
  OvniFolder trace;
  Anomalies strict{true}, lenient;
};

TEST_F(Timelines, ACallFollowsItsThreadAcrossCpusAndHidesWhileItPauses) {
  trace.add_thread(5, {{100, "OHx", {0}},
                       {110, "MS["},
                       {120, "OAs", {1}},
                       {130, "OHp"},
                       {140, "OHr"},
                       {150, "MS]"},
                       {160, "OHe"}});
  trace.convert(strict);
  EXPECT_EQ(trace.steps("thread", 1, function),
            (Steps{{10, mpi_send}, {30, 0}, {40, mpi_send}, {50, 0}}));
  EXPECT_EQ(trace.steps("thread", 1, affinity), (Steps{{0, 1}, {20, 2}, {60, 0}}));
  EXPECT_EQ(trace.steps("cpu", 1, function), (Steps{{10, mpi_send}, {20, 0}}));
  EXPECT_EQ(trace.steps("cpu", 2, function),
            (Steps{{20, mpi_send}, {30, 0}, {40, mpi_send}, {50, 0}}));
}

TEST_F(Timelines, ACpuWithTwoRunningThreadsShowsNeither) {
  trace.add_thread(5, {{0, "OHx", {-1}}, {10, "MS["}, {50, "MS]"}, {60, "OHe"}});
  trace.add_thread(6, {{20, "OHx", {-1}}, {25, "MCb"}, {28, "MCB"}, {30, "OHe"}});
  trace.convert(strict);
  EXPECT_EQ(trace.steps("cpu", 3, function),
            (Steps{{10, mpi_send}, {20, 0}, {30, mpi_send}, {50, 0}}));
  EXPECT_EQ(trace.steps("cpu", 3, running_threads), (Steps{{0, 1}, {20, 2}, {30, 1}, {60, 0}}));
}

TEST_F(Timelines, ALostExitIsReportedAndTheRestGoesOn) {
  trace.add_thread(5, {{0, "OHx", {0}}, {10, "MCb"}, {20, "MS["}, {30, "MCB"}, {40, "OHe"}});
  EXPECT_THAT([&] { trace.convert(strict); },
              ThrowsMessage<Refusal>(HasSubstr("stream.obs, offset 48: MCB of process 1 at 30 ns "
                                               "leaves MPI_Barrier while inside MPI_Send")));
  EXPECT_FALSE(fs::exists(trace.path() / "thread.prv"));
  trace.convert(lenient);
  EXPECT_EQ(lenient.messages().size(), 1);
  EXPECT_EQ(trace.steps("thread", 1, function), (Steps{{10, barrier}, {20, mpi_send}, {30, 0}}));
}

TEST_F(Timelines, ClockOffsetsReadTheSameHoweverTheFileWasSaved) {
  trace.add_thread(5, {{1000, "OHx", {0}}, {1010, "OHe"}}, "", "a.0");
  trace.add_thread(5, {{5, "OHx", {0}}, {10, "OHe"}}, "", "b.0");
  for (const char* table :
       {"rank host median mean std\n0 a 0 0 0\n1 b 1000 1000.5 2\n",
        "\xef\xbb\xbfrank host median mean std\r\n\r\n0\ta 0 0 0\r\n 1 b 1e3 0 0",
        "rank host median mean std\r0 a 0 0 0\r1 b 1000 0 0\r",
        "\xef\xbb\xbf"
        "0 a 0 0 0\n1 b.cluster 1000 0 0\n\n"}) {
    trace.write("clock-offsets.txt", table);
    trace.convert(strict);
    EXPECT_EQ(trace.steps("thread", 2, affinity), (Steps{{5, 4}, {10, 0}}));
  }
  trace.write("clock-offsets.txt", "header\n0 a 0 0 0\n1 b 1,000 0 0\n");
  EXPECT_THAT([&] { trace.convert(lenient); },
              ThrowsMessage<Refusal>(HasSubstr("clock-offsets.txt, line 3")));
}

TEST_F(Timelines, ANameCannotBreakALine) {
  trace.add_thread(5, {{0, "OHx", {0}}, {1, "OM=", {7, 0, 3}}, {2, "OHe"}},
                   R"(, "mark": {"3": {"title": "a\nEVENT_TYPE\u001b", "chan_type": "single"}})");
  trace.convert(strict);
  EXPECT_EQ(trace.steps("thread", 1, 103), (Steps{{1, 7}, {2, 0}}));
  EXPECT_THAT(read_text_file(trace.path() / "thread.pcf"), HasSubstr(" a\\x0aEVENT_TYPE\\x1b\n"));
}

TEST(Text, RanksAreNamedInRanges) {
  EXPECT_EQ(name_ranks({3}), "rank 3");
  EXPECT_EQ(name_ranks({9, 0, 2, 1, 6, 5}), "ranks 0-2, 5, 6, 9");
}

}  // namespace
}  // namespace weft::test
