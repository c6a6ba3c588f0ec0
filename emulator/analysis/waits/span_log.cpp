#include "emulator/analysis/waits/span_log.hpp"

#include "emulator/files/spilled_pages.hpp"

namespace weft {

[[gnu::flatten]] void SpanLog::add(const Span& span) {
  const int64_t step = span.end - std::exchange(last_end_, span.end);
  if (block_.empty()) block_.resize(block_bytes + 5 * max_varint_bytes);
  char* end = put_varint(&block_[filled_], span.thread);
  end = put_varint(end, uint64_t{span.activity} << 3 | (span.partner != no_thread ? 4 : 0) |
                            static_cast<uint8_t>(span.state));
  end = put_varint(end, static_cast<uint64_t>(std::abs(step)) << 1 | (step < 0 ? 1 : 0));
  end = put_varint(end, span.end - span.begin);
  if (span.partner != no_thread) end = put_varint(end, span.partner);
  filled_ = end - block_.data();
  if (filled_ < block_bytes) return;
  spill_.write(block_offsets_.back(), std::as_bytes(std::span(block_).first(filled_)));
  block_offsets_.push_back(block_offsets_.back() + filled_);
  filled_ = 0;
  last_end_ = 0;
}

[[gnu::flatten]] void SpanLog::read_block(size_t number, std::vector<Span>& spans) const {
  std::vector<char> block;
  if (number + 1 == block_offsets_.size()) {
    block.assign(block_.data(), block_.data() + filled_);
  } else {
    block.resize(block_offsets_[number + 1] - block_offsets_[number]);
    spill_.read(block_offsets_[number], std::as_writable_bytes(std::span(block)));
  }
  int64_t end = 0;
  for (const char* in = block.data(); in != block.data() + block.size();) {
    const auto thread = static_cast<ThreadId>(take_varint(in));
    const uint64_t what = take_varint(in), step = take_varint(in);
    end += static_cast<int64_t>(step >> 1) * ((step & 1) != 0 ? -1 : 1);
    Span& span = spans.emplace_back(Span{thread, static_cast<ActivityId>(what >> 3),
                                         end - static_cast<int64_t>(take_varint(in)), end,
                                         static_cast<State>(what & 3)});
    if ((what & 4) != 0) span.partner = static_cast<ThreadId>(take_varint(in));
  }
}

void SpanLog::read_backwards(const std::function<void(const Span&)>& take) const {
  for (Reader reader(*this); const auto span = reader.previous();) take(*span);
}

}  // namespace weft
