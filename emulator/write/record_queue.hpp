// Keeps Paraver records in order while some are still incomplete.
//
// A state or an arrow is sorted by its start but needs its end, which can come any time later. So
// each takes its place when it starts and is filled in when it ends. What queues up behind a long
// one goes to a temporary file, which bounds the memory.
#pragma once

#include <array>
#include <cstdio>
#include <deque>
#include <filesystem>
#include <memory>
#include <vector>

namespace weft {

struct MpiRecord {
  enum class Kind : uint8_t { nothing, segment, pairs, arrow };

  Kind kind = Kind::nothing;
  uint32_t thread = 0;
  int64_t time = 0;
  std::array<int64_t, 7> values{};  // mpi_records.hpp gives their meaning for each kind.
};

class RecordQueue {
 public:
  using Place = uint64_t;
  static constexpr size_t block_size = 4096;

  explicit RecordQueue(std::filesystem::path spill_folder, size_t most_blocks = 128)
      : spill_folder_(std::move(spill_folder)), most_blocks_(most_blocks) {}

  void push(const MpiRecord& record) { add(record); }

  Place open(const MpiRecord& record) {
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
    MpiRecord record;
    transfer(block, place % block_size, &record, 1, false);
    fill(record);
    transfer(block, place % block_size, &record, 1, true);
  }

  // Lets the last block go too, though it is not full.
  void end() { has_ended_ = true; }
  // Appends some complete records, oldest first.
  void take(std::vector<MpiRecord>& records);

 private:
  struct Block {
    std::vector<MpiRecord> records;
    uint32_t open_records = 0;
    bool is_spilled = false;
    uint64_t spill_slot = 0;
  };

  Block& add(const MpiRecord& record) {
    if (blocks_.empty() || blocks_.back().records.size() == block_size) [[unlikely]]
      add_block();
    blocks_.back().records.push_back(record);
    return blocks_.back();
  }
  void add_block();
  void transfer(const Block& block, size_t first, MpiRecord* records, size_t count, bool out);

  std::filesystem::path spill_folder_;
  size_t most_blocks_;
  std::deque<Block> blocks_;  // The spilled ones come first.
  uint64_t first_block_ = 0, spilled_ = 0, next_slot_ = 0;
  std::vector<MpiRecord> spare_;
  std::shared_ptr<std::FILE> spill_;
  bool has_ended_ = false;
};

}  // namespace weft
