#include "tracer/ledger/records.hpp"

namespace weft::ledger {

Records& Records::add(Code code, Bytes fields, Bytes rest) {
  const auto size = static_cast<uint32_t>(fields.size() + rest.size());
  const bool is_long = size >= format::long_size;
  const uint32_t head[] = {format::record_head(code, is_long ? format::long_size : size), size};
  return append(std::as_bytes(std::span(head, is_long ? 2 : 1))).append(fields).append(rest);
}

void Content::add(uint64_t clock, const format::Record& record) {
  const auto high = static_cast<uint32_t>(clock >> 32);
  if (size() == 0 || (format::has_clock(record.code) && high != high_clock_)) {
    high_clock_ = high;
    records_.add(format::high_clock_code, std::as_bytes(std::span(&high, 1)));
  }
  if (format::has_clock(record.code)) clocks_.push_back(static_cast<uint32_t>(clock));
  records_.add(record);
}

void Content::add(uint64_t clock, const Records& records) {
  for_each_record(records.bytes(), [&](const format::Record& record) { add(clock, record); });
}

Bytes Content::encode(format::Encoder& encoder, uint8_t flags, format::Anchor anchor) {
  std::ranges::reverse(clocks_);
  const Bytes chunk = encoder.encode({records_.bytes(), clocks_, high_clock_}, flags, anchor);
  records_.shorten(0);
  clocks_.clear();
  return chunk;
}

}  // namespace weft::ledger
