// Numbered lists of records that grow side by side, and are then each read in order.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include "emulator/files/spilled_pages.hpp"

namespace weft {

// A field takes two bits if it is zero or repeats its last other value. Else it also takes the
// difference from that value, so a field should hold one kind of number.
class SpilledLists {
 public:
  using Fields = std::array<uint64_t, 12>;

  // This many lists may grow at the same time without being cut into small chunks.
  explicit SpilledLists(size_t busy_lists) : max_open_bytes_((1 << 20) + 2048 * busy_lists) {}

  void add(uint32_t list, const Fields& fields, std::string_view text = {});
  // It must come between adding and reading.
  void flush();
  bool has(uint32_t list) const { return last_chunks_[list] != 0; }

  class Reader {
   public:
    Reader(const SpilledLists& lists, uint32_t list);
    bool is_at_end() const { return at_ == chunk_.size() && chunks_.empty(); }
    Fields next();
    std::string_view text;  // Of the last record, until the next.

   private:
    const SpilledPages* log_;
    absl::InlinedVector<uint64_t, 2> chunks_;  // Those to come, the last first.
    std::string chunk_;
    size_t at_ = 0;
    Fields bases_{};
  };

 private:
  struct Chunk {
    std::string bytes;
    Fields bases{};
  };
  void close(uint32_t list, Chunk& chunk);

  size_t max_open_bytes_, open_bytes_ = 0;
  absl::flat_hash_map<uint32_t, Chunk> open_;
  // A chunk is its distance from the last one of its list, or 0; its size; and its records.
  SpilledPages log_;
  SpilledArray<uint64_t> last_chunks_;  // By list: 1 + an offset in the log, or 0.
};

}  // namespace weft
