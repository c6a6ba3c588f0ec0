// Chunks give back exactly what went in, and a kill at any instruction of a flush loses nothing.
#include <gtest/gtest.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include <csignal>
#include <random>

#include "emulator/order/merge.hpp"
#include "emulator/read/weft/tick_scale.hpp"
#include "emulator/run/open_trace.hpp"
#include "tests/support/scratch_folder.hpp"
#include "tracer/format/decoder.hpp"
#include "tracer/format/encoder.hpp"
#include "tracer/record/append.hpp"
#include "tracer/record/recorder.hpp"
#include "tracer/record/small_file.hpp"

namespace weft {
namespace {

TEST(Chunk, ReturnsAnyClocksAndRecordsWholeAndInParts) {
  std::mt19937 random(1);
  format::Encoder encoder;
  format::Decoder decoder, of_parts;
  for (int round = 0; round < 400; ++round) {
    std::vector<uint32_t> clocks(1 + random() % 700, random());
    const uint32_t bits = 1 + round % 32;
    for (size_t i = 1; i < clocks.size(); ++i) {
      clocks[i] = clocks[i - 1] - (random() % 200 == 0 ? random() : random() >> (32 - bits));
    }
    // Stretches of noise, and stretches that repeat with some period.
    std::vector<std::byte> records(8);
    for (uint32_t stretch = random() % 6; stretch > 0; --stretch) {
      const size_t period = 1 + random() % 5000, length = random() % (round % 2 == 0 ? 90000 : 900);
      for (size_t i = 0; i < length; ++i) {
        records.push_back(i < period ? static_cast<std::byte>(random())
                                     : records[records.size() - period]);
      }
    }
    const Bytes chunk = encoder.encode({records, clocks}, 0, {});
    ASSERT_TRUE(decoder.decode(load<format::ChunkHeader>(chunk),
                               chunk.subspan(sizeof(format::ChunkHeader))));
    ASSERT_TRUE(std::ranges::equal(decoder.records(), records)) << round;
    ASSERT_TRUE(std::ranges::equal(decoder.clocks(), clocks)) << round;

    // This decoder still has another chunk's bytes, so nothing is right by chance.
    const size_t first = random() % records.size(), passed = random() % clocks.size(),
                 left = clocks.size() - passed;
    const format::Decoder::Part part{first, random() % (records.size() - first + 1), passed,
                                     random() % (left + 1), passed > 0 ? clocks[left] : 0};
    ASSERT_TRUE(of_parts.decode(load<format::ChunkHeader>(chunk),
                                chunk.subspan(sizeof(format::ChunkHeader)), part));
    ASSERT_TRUE(std::ranges::equal(of_parts.records().subspan(first, part.bytes),
                                   std::span(records).subspan(first, part.bytes)))
        << round;
    ASSERT_TRUE(std::ranges::equal(of_parts.clocks().first(left).last(part.clocks),
                                   std::span(clocks).first(left).last(part.clocks)))
        << round;
  }
}

TEST(TickScale, FollowsItsAnchorsAndGoesOnAtTheOverallRate) {
  const TickScale scale({{4'000'000'000, 2'000'000'000},
                         {1'000'000'000, 1'000'000'000},
                         {5'000'000'000, 3'000'000'000},
                         {1'000'000'030, 1'000'000'900}});
  const auto at = [&](uint64_t tick) { return scale.segment_at(tick)(tick); };
  EXPECT_EQ(at(2'500'000'000), 1'500'000'000);  // The anchor 900 ns after the first is passed over.
  EXPECT_EQ(at(4'500'000'000), 2'500'000'000);
  EXPECT_EQ(at(7'000'000'000), 4'000'000'000);
  EXPECT_EQ(at(0), 500'000'000);
}

constexpr Code numbered = code_of("OB.");

void record_numbers(uint32_t from, uint32_t to) {
  for (uint32_t number = from; number < to; ++number)
    record::append(numbered, record::fields_of(number));
}

// Runs `work` in a child that records into the folder, until it exits or stops under ptrace.
pid_t start_recording(const test::ScratchFolder& folder, void (*work)()) {
  const pid_t child = fork();
  if (child == 0) {
    setenv("WEFT_DIR", folder.path().c_str(), 1);
    setenv("WEFT_BUFFER_KIB", "32", 1);
    record::start(record::read_clock());
    work();
    std::exit(0);
  }
  waitpid(child, nullptr, 0);
  return child;
}

// How many numbers the trace holds. They must count up from 0.
uint32_t count_numbers(const fs::path& folder, Anomalies& anomalies, size_t memory = 1 << 20) {
  const Trace trace = open_trace(folder, anomalies);
  const auto reader = trace.threads[ThreadId{}].open({memory}, anomalies);
  uint32_t count = 0;
  for (auto events = reader->read(); !events.empty(); events = reader->read()) {
    for (const Event& event : events) {
      if (event.code == numbered && load<uint32_t>(event.payload()) != count++)
        throw std::logic_error("a number is lost or repeated");
    }
  }
  return count;
}

// A stopped process's files are what a kill at that instruction would leave.
TEST(Flush, LosesAndRepeatsNothingAtAnyInstruction) {
  const test::ScratchFolder folder;
  const pid_t child = start_recording(folder, [] {
    ptrace(PTRACE_TRACEME, 0, nullptr, nullptr);
    record_numbers(0, 10);
    record::flush();  // The first one also sets zstd up, which is many instructions.
    record_numbers(10, 20);
    raise(SIGSTOP);
    record::flush();
    record_numbers(20, 22);
    raise(SIGSTOP);
  });
  const std::string stem =
      folder.path() / fmt::format("run-001/{}.pid{}.thread0", record::host_name(), child);
  const InputFile buffer(stem + ".buffer");
  std::set<uint32_t> counts;
  std::string seen;
  int states = 0, status = 0;
  do {
    format::BufferHeader header;
    buffer.read(0, header);
    const std::string state = std::string(text_of(record::fields_of(header))) +
                              std::to_string(fs::file_size(stem + ".stream"));
    if (state != std::exchange(seen, state)) {
      Anomalies anomalies;
      const uint32_t count = count_numbers(folder.path(), anomalies);
      EXPECT_GE(count, counts.empty() ? 20 : *counts.rbegin());
      EXPECT_EQ(anomalies.count(Anomaly::damaged_file), 0);
      counts.insert(count);
      ++states;
    }
    ptrace(PTRACE_SINGLESTEP, child, nullptr, nullptr);
  } while (waitpid(child, &status, 0) == child && WIFSTOPPED(status) &&
           WSTOPSIG(status) == SIGTRAP);
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
  EXPECT_EQ(counts, (std::set<uint32_t>{20, 21, 22}));
  EXPECT_GT(states, 10);
}

class ClosedStream : public testing::Test {
 protected:
  ClosedStream() {
    const pid_t child = start_recording(folder, [] {
      for (uint32_t from = 0; from < 300; from += 100)
        record_numbers(from, from + 100), record::flush();
    });
    name = fmt::format("run-001/{}.pid{}.thread0.stream", record::host_name(), child);
    bytes = read_text_file(folder.path() / name);
  }

  // Damage must be reported or refused, and whatever is read must be right.
  uint32_t count_in(std::string_view damaged) {
    folder.write(name, damaged);
    Anomalies anomalies;
    try {
      const uint32_t count = count_numbers(folder.path(), anomalies);
      EXPECT_FALSE(anomalies.kinds().empty());
      return count;
    } catch (const Refusal&) {
      return 0;
    }
  }

  test::ScratchFolder folder;
  std::string name, bytes;
};

TEST_F(ClosedStream, ReadsTheSameInSmallSlices) {
  Anomalies anomalies(true);
  EXPECT_EQ(count_numbers(folder.path(), anomalies, 100), 300);
}

TEST_F(ClosedStream, CutAtAnyByteGivesItsWholeChunksAndSaysSo) {
  std::set<uint32_t> counts;
  for (size_t size = 0; size < bytes.size(); ++size) counts.insert(count_in(bytes.substr(0, size)));
  EXPECT_EQ(counts, (std::set<uint32_t>{0, 100, 200, 300}));
}

TEST_F(ClosedStream, WithAnyByteChangedSaysSo) {
  for (size_t at = 0; at < bytes.size(); ++at) {
    std::string damaged = bytes;
    damaged[at] = static_cast<char>(damaged[at] ^ 1 << at % 8);
    EXPECT_EQ(count_in(damaged) % 100, 0) << at;
  }
}

}  // namespace
}  // namespace weft
