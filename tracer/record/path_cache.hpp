// A thread's call paths, known again without unwinding.
//
// An unwind follows from where it starts and from the words of the stack that it reads. So a path
// is kept with those words, and holds again if they are all the same. They are compared in the
// order of their reading, so each address is one that a new unwind would read too.
//
// The paths that start alike form a tree in one hash table: the first word that differs, and its
// value, lead to the next candidate.
#pragma once

#include <array>

#include "tracer/unwind/memory.hpp"
#include "tracer/unwind/unwinder.hpp"

namespace weft::record {

// Where a call comes from: its return address, and the frame of the tracer's function that it has
// reached. That function must have a frame pointer, which asking for the address ensures.
struct Origin {
  uint64_t site, frame;
};
#define WEFT_ORIGIN()                                          \
  weft::record::Origin {                                       \
    reinterpret_cast<uint64_t>(__builtin_return_address(0)),   \
        reinterpret_cast<uint64_t>(__builtin_frame_address(0)) \
  }

// Zeroed memory is an empty one.
class PathCache {
 public:
  struct Slot {
    uint64_t key;
    Origin origin;
    uint32_t first_word;
    uint16_t words;
    uint16_t frame;  // The number of the path's innermost, or 0 for an empty slot.
  };

  // The origin's present path, or else the empty slot that it would take, with its key.
  [[gnu::always_inline]] Slot& find(Origin origin, uint64_t& key) {
    key = (origin.site ^ origin.frame << 20) * mixer;
    for (size_t index = key >> (64 - slot_bits);;) {
      Slot& slot = slots_[index];
      if (slot.frame == 0) return slot;
      if (slot.key != key || slot.origin.site != origin.site || slot.origin.frame != origin.frame)
          [[unlikely]] {
        index = (index + 1) % slots_.size();
        continue;
      }
      const unwind::Word* word = words_.data() + slot.first_word;
#pragma GCC unroll 4
      while (unwind::word_at(word->address) == word->value) ++word;
      if (word == words_.data() + slot.first_word + slot.words) return slot;
      key = ((key ^ key >> 29) + unwind::word_at(word->address) + (word->address << 20)) * mixer;
      index = key >> (64 - slot_bits);
    }
  }

  bool has_room(size_t words) const {
    return used_slots_ < slots_.size() / 2 && used_words_ + words <= words_.size();
  }
  void add_word(unwind::Word word) { words_[used_words_++] = word; }
  // With the words that were added since the last one.
  void add_path(Origin origin, uint16_t frame) {
    uint64_t key = 0;
    Slot& slot = find(origin, key);
    slot = {key, origin, kept_words_, static_cast<uint16_t>(used_words_ - kept_words_), frame};
    add_word({reinterpret_cast<uint64_t>(&mixer), ~mixer});  // It differs, and so ends the loop.
    kept_words_ = used_words_;
    ++used_slots_;
  }
  void drop_new_words() { used_words_ = kept_words_; }

 private:
  static constexpr int slot_bits = 13;
  static constexpr uint64_t mixer = 0x9e3779b97f4a7c15;

  uint32_t used_slots_, used_words_, kept_words_;
  alignas(64) std::array<Slot, 1 << slot_bits> slots_;
  std::array<unwind::Word, 1 << 16> words_;
};

}  // namespace weft::record
