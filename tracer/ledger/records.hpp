// Records in the ledger's memory, and the facts of one call.
#pragma once

#include <array>
#include <cstdlib>

#include "tracer/events/payloads.hpp"
#include "tracer/format/encoder.hpp"
#include "tracer/ledger/pool.hpp"

namespace weft::ledger {

class Records {
 public:
  Records() = default;
  explicit Records(Bytes records) { append(records); }

  Records& append(Bytes records) {
    if (records.size() > room_.size() - size_) room_.resize(2 * size_ + records.size());
    std::ranges::copy(records, room_.data() + size_);
    size_ += records.size();
    return *this;
  }
  Records& add(Code code, Bytes fields, Bytes rest = {});
  Records& add(const format::Record& record) { return add(record.code, record.payload); }
  template <class Payload>
  Records& add(const Payload& payload, Bytes rest = {}) {
    return add(Payload::code, std::as_bytes(std::span(&payload, 1)).first(event::size_of<Payload>),
               rest);
  }

  // These keep the room.
  void assign(Bytes records) {
    size_ = 0;
    append(records);
  }
  void shorten(size_t size) { size_ = size; }

  Bytes bytes() const { return {room_.data(), size_}; }

 private:
  Vector<std::byte> room_;  // With an allocator of its own, a vector would insert byte by byte.
  size_t size_ = 0;
};

void for_each_record(Bytes records, auto take) {
  for (format::Record record{}; format::take_record(records, record);) take(record);
}

// Puts records and their clocks together as a buffer has them.
class Content {
 public:
  // Each that has a clock gets this one.
  void add(uint64_t clock, const format::Record& record);
  void add(uint64_t clock, const Records& records);
  size_t size() const { return records_.bytes().size() + clocks_.size() * sizeof(uint32_t); }
  // Afterwards it is empty.
  Bytes encode(format::Encoder& encoder, uint8_t flags, format::Anchor anchor);

 private:
  Records records_;
  Vector<uint32_t> clocks_;
  uint32_t high_clock_ = 0;
};

// Codes of one model differ in their other two letters.
constexpr size_t codes_of_a_model = 1 << 14;
constexpr size_t index_in_model(Code code) {
  const auto word = static_cast<uint32_t>(code);
  return (word >> 8 & 127) | (word >> 9 & 127 << 7);
}

// Each fact's bit. That of any other record is 0.
inline constexpr auto fact_bits = [] {
  std::array<uint8_t, codes_of_a_model> bits{};
  uint8_t next = 0;
#define WEFT_MODEL(...)
#define WEFT_EVENT(Name, ...) bits[index_in_model(event::Name::code)] = ++next;
#include "tracer/events/facts.def"
#undef WEFT_EVENT
#undef WEFT_MODEL
  if (next >= 64) std::abort();  // That stops the compiler.
  return bits;
}();

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): `kinds_` tells which payloads are set.
class Facts {
 public:
  [[gnu::always_inline]] void note(const format::Record& fact) {
    const uint8_t bit = fact_bits[index_in_model(fact.code)];
    kinds_ |= uint64_t{1} << bit;
    payloads_[bit] = {fact.payload.data(), fact.payload.size()};
  }
  void start(Bytes records) {
    kinds_ = 0;
    records_ = records;
  }
  void end_at(const std::byte* end) { records_ = {records_.data(), end}; }

  template <class... Kinds>
  [[gnu::always_inline]] bool has() const {
    return (kinds_ & (... | (uint64_t{1} << bit_of<Kinds>))) != 0;
  }
  template <class... Kinds>
  [[gnu::always_inline]] bool has_only() const {
    return (kinds_ & ~(... | (uint64_t{1} << bit_of<Kinds>))) == 0;
  }
  // The last of a kind that it has.
  template <class Fact>
  [[gnu::always_inline]] Fact get() const {
    return load<Fact>({payloads_[bit_of<Fact>].data, payloads_[bit_of<Fact>].size});
  }
  template <class Fact>
  void each(auto take) const {
    for_each_record(records_, [&](const format::Record& record) {
      if (record.code == Fact::code) take(load<Fact>(record.payload));
    });
  }
  // With the definitions of datatypes, windows and files that the call has made.
  Bytes records() const { return records_; }

 private:
  template <class Fact>
  static constexpr uint8_t bit_of = fact_bits[index_in_model(Fact::code)];

  struct Payload {
    const std::byte* data;
    size_t size;
  };
  Bytes records_;
  uint64_t kinds_ = 0;
  std::array<Payload, 64> payloads_;
};

}  // namespace weft::ledger
