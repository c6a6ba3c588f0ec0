#include "emulator/files/spilled_lists.hpp"

#include <algorithm>
#include <cassert>

namespace weft {
namespace {

constexpr size_t max_chunk_bytes = 4096;

// A record's head has a bit that says whether it has a text, and then two for each field.
constexpr uint64_t is_set = 1, has_changed = 2;

}  // namespace

void SpilledLists::add(uint32_t list, const Fields& fields, std::string_view text) {
  const auto [entry, is_new] = open_.try_emplace(list);
  Chunk& chunk = entry->second;
  char head[max_varint_bytes], body[(Fields().size() + 1) * max_varint_bytes], *end = body;
  uint64_t bits = text.empty() ? 0 : 1;
  for (size_t i = 0; i < fields.size(); ++i) {
    if (fields[i] == 0) continue;
    bits |= is_set << (2 * i + 1);
    if (fields[i] == chunk.bases[i]) continue;
    bits |= has_changed << (2 * i + 1);
    end = put_varint(end, zigzag(fields[i] - chunk.bases[i]));
    chunk.bases[i] = fields[i];
  }
  if (!text.empty()) end = put_varint(end, text.size());
  const size_t before = chunk.bytes.size();
  chunk.bytes.append(head, put_varint(head, bits) - head).append(body, end - body);
  if (!text.empty()) chunk.bytes += text;
  open_bytes_ += chunk.bytes.size() - before + (is_new ? 2 * sizeof chunk : 0);
  if (chunk.bytes.size() >= max_chunk_bytes) close(list, chunk);
  if (open_bytes_ > max_open_bytes_) flush();
}

void SpilledLists::close(uint32_t list, Chunk& chunk) {
  if (chunk.bytes.empty()) return;
  const uint64_t last = last_chunks_[list], own = log_.size() + 1;
  last_chunks_.set(list, own);
  log_.append_varints(last != 0 ? own - last : 0, chunk.bytes.size());
  log_.write(log_.size(), chunk.bytes.data(), chunk.bytes.size());
  open_bytes_ -= chunk.bytes.size();
  chunk.bytes.clear();
  chunk.bases = {};
}

// In the order of the lists, since neighbours are mostly read one after the other.
void SpilledLists::flush() {
  std::vector<uint32_t> lists;
  lists.reserve(open_.size());
  for (const auto& [list, chunk] : open_) lists.push_back(list);
  std::ranges::sort(lists);
  for (const uint32_t list : lists) close(list, open_[list]);
  open_.erase(open_.begin(), open_.end());
  open_bytes_ = 0;
}

SpilledLists::Reader::Reader(const SpilledLists& lists, uint32_t list) : log_(&lists.log_) {
  assert(lists.open_.empty());
  for (uint64_t chunk = lists.last_chunks_[list]; chunk != 0;) {
    uint64_t offset = chunks_.emplace_back(chunk - 1);
    const auto [distance] = log_->read_varints<1>(offset);
    chunk = distance != 0 ? chunk - distance : 0;
  }
}

SpilledLists::Fields SpilledLists::Reader::next() {
  if (at_ == chunk_.size()) {
    uint64_t offset = chunks_.back();
    chunks_.pop_back();
    chunk_.resize(log_->read_varints<2>(offset)[1]);
    log_->read(offset, chunk_.data(), chunk_.size());
    at_ = 0;
    bases_ = {};
  }
  const char* at = chunk_.data() + at_;
  const uint64_t head = take_varint(at);
  Fields fields{};
  for (uint64_t i = 0, bits = head >> 1; bits != 0; ++i, bits >>= 2) {
    if ((bits & has_changed) != 0) bases_[i] += unzigzag(take_varint(at));
    if ((bits & is_set) != 0) fields[i] = bases_[i];
  }
  const size_t length = (head & 1) != 0 ? take_varint(at) : 0;
  text = {at, length};
  at_ = at + length - chunk_.data();
  return fields;
}

}  // namespace weft
