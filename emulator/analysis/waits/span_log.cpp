#include "emulator/analysis/waits/span_log.hpp"

namespace weft {

void SpanLog::add(const Span& span) {
  const auto [thread, activity, begin, end, state, partner] = span;
  char* out = put_varint(log_.room(), thread);
  out = put_varint(
      out, uint64_t{activity} << 3 | (partner != no_thread ? 4 : 0) | static_cast<uint8_t>(state));
  out = put_varint(out, zigzag(begin - last_end_));
  out = put_varint(out, end - begin);
  if (partner != no_thread) out = put_varint(out, partner);
  last_end_ = log_.add_until(out) ? 0 : end;
}

void SpanLog::read_block(size_t number, std::vector<Span>& spans) const {
  constexpr size_t least_span_bytes = 4;
  std::vector<char> block;
  log_.read(number, block);
  spans.resize(block.size() / least_span_bytes);
  Span* span = spans.data();
  int64_t end = 0;
  for (const char* in = block.data(), *last = in + block.size(); in != last; ++span) {
    span->thread = static_cast<ThreadId>(take_varint(in));
    const uint64_t what = take_varint(in);
    span->activity = static_cast<ActivityId>(what >> 3);
    span->state = static_cast<State>(what & 3);
    span->begin = end += unzigzag(take_varint(in));
    span->end = end += static_cast<int64_t>(take_varint(in));
    span->partner = (what & 4) != 0 ? static_cast<ThreadId>(take_varint(in)) : no_thread;
  }
  spans.resize(span - spans.data());
}

void SpanLog::read_backwards(const std::function<void(const Span&)>& take) const {
  for (Reader reader(*this); const Span* span = reader.previous();) take(*span);
}

}  // namespace weft
