#include "emulator/files/block_log.hpp"

namespace weft {

void BlockLog::spill() {
  file_.write(offsets_.back(), std::as_bytes(std::span(block_).first(filled_)));
  offsets_.push_back(offsets_.back() + filled_);
  filled_ = 0;
}

void BlockLog::read(size_t block, std::vector<char>& bytes) const {
  if (block + 1 == blocks()) return bytes.assign(block_.data(), block_.data() + filled_);
  bytes.resize(offsets_[block + 1] - offsets_[block]);
  file_.read(offsets_[block], std::as_writable_bytes(std::span(bytes)));
}

}  // namespace weft
