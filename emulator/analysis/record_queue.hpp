// Keeps records in order while some are still incomplete.
//
// A state or a message is sorted by its start but needs its end, which can come any time later. So
// each takes its place when it starts and is filled in when it ends. What queues up behind a long
// one goes to a temporary file, which bounds the memory.
#pragma once

#include <deque>
#include <vector>

#include "emulator/read/spill_file.hpp"

namespace weft {

template <class Record>
class RecordQueue {
 public:
  using Place = uint64_t;
  static constexpr size_t block_size = 4096;

  explicit RecordQueue(std::filesystem::path spill_folder = {}, size_t most_blocks = 128)
      : spill_(std::move(spill_folder)), most_blocks_(most_blocks) {}

  void push(const Record& record) { add(record); }

  Place open(const Record& record) {
    Block& block = add(record);
    ++block.open_records;
    return (first_block_ + blocks_.size() - 1) * block_size + block.records.size() - 1;
  }

  template <class Fill>
  void close(Place place, Fill fill) {
    Block& block = blocks_[place / block_size - first_block_];
    --block.open_records;
    if (!block.is_spilled) [[likely]]
      return fill(block.records[place % block_size]);
    Record record;
    const auto bytes = std::as_writable_bytes(std::span(&record, 1));
    spill_.read(offset_of(block, place % block_size), bytes);
    fill(record);
    spill_.write(offset_of(block, place % block_size), bytes);
  }

  // Lets all go: the last block though it is not full, and open records as they are.
  void end() { has_ended_ = true; }

  // Appends some complete records, oldest first.
  void take(std::vector<Record>& records) {
    const size_t enough = records.size() + 4 * block_size;
    while (records.size() < enough && blocks_.size() > (has_ended_ ? 0 : 1) &&
           (has_ended_ || blocks_.front().open_records == 0)) {
      Block& block = blocks_.front();
      if (block.is_spilled) {
        records.resize(records.size() + block_size);
        spill_.read(offset_of(block, 0),
                    std::as_writable_bytes(std::span(records).last(block_size)));
        if (--spilled_ == 0) next_slot_ = 0;
      } else {
        records.insert(records.end(), block.records.begin(), block.records.end());
        spare_ = std::move(block.records);
      }
      blocks_.pop_front();
      ++first_block_;
    }
  }

 private:
  struct Block {
    std::vector<Record> records;
    uint32_t open_records = 0;
    bool is_spilled = false;
    uint64_t spill_slot = 0;
  };

  static uint64_t offset_of(const Block& block, size_t index) {
    return (block.spill_slot * block_size + index) * sizeof(Record);
  }

  Block& add(const Record& record) {
    if (blocks_.empty() || blocks_.back().records.size() == block_size) [[unlikely]]
      add_block();
    blocks_.back().records.push_back(record);
    return blocks_.back();
  }

  void add_block() {
    if (blocks_.size() - spilled_ >= most_blocks_) {
      Block& oldest = blocks_[spilled_++];
      oldest.is_spilled = true;
      oldest.spill_slot = next_slot_++;
      spill_.write(offset_of(oldest, 0), std::as_bytes(std::span(oldest.records)));
      spare_ = std::move(oldest.records);
    }
    spare_.clear();
    spare_.reserve(block_size);
    blocks_.push_back({std::move(spare_)});
  }

  SpillFile spill_;
  size_t most_blocks_;
  std::deque<Block> blocks_;  // The spilled ones come first.
  uint64_t first_block_ = 0, spilled_ = 0, next_slot_ = 0;
  std::vector<Record> spare_;
  bool has_ended_ = false;
};

}  // namespace weft
