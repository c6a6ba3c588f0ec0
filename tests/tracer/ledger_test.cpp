// A checkpoint carries what holds at its time.
#include "tracer/ledger/ledger.hpp"

#include <gmock/gmock.h>

#include "tracer/format/decoder.hpp"

namespace weft {
namespace {

class LedgerCheckpoint : public testing::Test {
 protected:
  template <class Payload>
  void take(ledger::Thread& thread, uint64_t clock, const Payload& payload) {
    ledger_.take(thread, clock, {Payload::code, std::as_bytes(std::span(&payload, 1))});
  }

  // Of the first thread.
  template <class Payload>
  std::vector<Payload> carried() {
    format::Encoder encoder;
    const auto made = ledger_.make_checkpoint(first_, {1000, 0, {}, 1}, encoder, 1 << 16).value();
    const Bytes chunk =
        Bytes(made.chunk).subspan(sizeof(format::ChunkHeader) + sizeof(format::Resumption));
    const auto header = load<format::ChunkHeader>(chunk);
    format::Decoder decoder;
    EXPECT_TRUE(decoder.decode(header, chunk.subspan(sizeof header, header.body_size)));
    std::vector<Payload> found;
    ledger::for_each_record(decoder.records(), [&](const format::Record& record) {
      if (record.code == Payload::code) found.push_back(load<Payload>(record.payload));
    });
    return found;
  }

  ledger::Ledger ledger_{1000};
  ledger::Thread &first_ = ledger_.add_thread(0, 1), &second_ = ledger_.add_thread(1, 2);
};

TEST_F(LedgerCheckpoint, HasTheNewerModuleAtAnAddressWhicheverIsReadFirst) {
  take(first_, 200, event::Module{2, 0x1000, 0x3000});
  take(second_, 100, event::Module{1, 0x2000, 0x4000});
  take(second_, 100, event::Module{3, 0x5000, 0x7000});
  take(first_, 200, event::Module{4, 0x6000, 0x8000});
  std::vector<uint64_t> biases;
  for (const event::Module& module : carried<event::Module>())
    biases.push_back(uint64_t{module.bias});
  EXPECT_THAT(biases, testing::ElementsAre(2, 4));
}

TEST_F(LedgerCheckpoint, FreesACommunicatorThatItHasOnlyForTheCount) {
  constexpr uint64_t world = 1, copy = 3;
  take(first_, 10, event::World{world, 2, 0, 1});
  take(first_, 20, event::CommCopy{copy, world});
  take(first_, 30, event::CommFree{copy, 0});
  take(first_, 40, event::CommFree{copy, 1});
  EXPECT_EQ(carried<event::CommCopy>().size(), 1);
  EXPECT_EQ(carried<event::CommFree>().size(), 2);
}

}  // namespace
}  // namespace weft
