#include "emulator/write/record_queue.hpp"

#include <unistd.h>

#include "emulator/read/problems.hpp"

namespace weft {

void RecordQueue::add_block() {
  if (blocks_.size() - spilled_ >= most_blocks_) {
    Block& oldest = blocks_[spilled_++];
    oldest.is_spilled = true;
    oldest.spill_slot = next_slot_++;
    transfer(oldest, 0, oldest.records.data(), block_size, true);
    spare_ = std::move(oldest.records);
  }
  spare_.clear();
  spare_.reserve(block_size);
  blocks_.push_back({std::move(spare_)});
}

void RecordQueue::transfer(const Block& block, size_t first, MpiRecord* records, size_t count,
                           bool out) {
  if (!spill_) {
    std::string name = spill_folder_ / ".weft-spill-XXXXXX";
    const int made = mkstemp(name.data());
    if (made < 0)
      throw Refusal("cannot write in {}: {}", spill_folder_.string(), std::strerror(errno));
    unlink(name.c_str());
    spill_.reset(fdopen(made, "w+"), std::fclose);
  }
  const auto offset =
      static_cast<off_t>((block.spill_slot * block_size + first) * sizeof(MpiRecord));
  const size_t size = count * sizeof(MpiRecord);
  const int file = fileno(spill_.get());
  const ssize_t moved =
      out ? pwrite(file, records, size, offset) : pread(file, records, size, offset);
  if (moved != static_cast<ssize_t>(size)) {
    throw Refusal("cannot use a temporary file in {}: {}", spill_folder_.string(),
                  std::strerror(moved < 0 ? errno : ENOSPC));
  }
}

void RecordQueue::take(std::vector<MpiRecord>& records) {
  constexpr size_t most_at_once = 4 * block_size;
  while (records.size() < most_at_once && blocks_.size() > (has_ended_ ? 0 : 1) &&
         blocks_.front().open_records == 0) {
    Block& block = blocks_.front();
    if (block.is_spilled) {
      records.resize(records.size() + block_size);
      transfer(block, 0, &records[records.size() - block_size], block_size, false);
      if (--spilled_ == 0) next_slot_ = 0;
    } else {
      records.insert(records.end(), block.records.begin(), block.records.end());
      spare_ = std::move(block.records);
    }
    blocks_.pop_front();
    ++first_block_;
  }
}

}  // namespace weft
