// The ledger's memory. It never comes from malloc, so a signal handler may flush, and a thread that
// only has samples gets no arena. One thread at a time may use it.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <map>
#include <memory>
#include <memory_resource>
#include <utility>
#include <vector>

namespace weft::ledger {

// Running out throws std::bad_alloc.
std::pmr::memory_resource& pool();
// Of all that is in it. libstdc++ gives some small blocks no more, even if more is asked for.
constexpr size_t alignment = 8;
// In the child of a fork, whose parent may have been in the middle of using it.
void abandon_pool();

template <class Item>
struct Pooled {
  using value_type = Item;

  Pooled() = default;
  template <class Other>
  explicit(false) Pooled(const Pooled<Other>& /*other*/) {}

  // NOLINTBEGIN(bugprone-sizeof-expression): items may be pointers.
  Item* allocate(size_t count) {
    return static_cast<Item*>(pool().allocate(count * sizeof(Item), alignment));
  }
  void deallocate(Item* items, size_t count) {
    pool().deallocate(items, count * sizeof(Item), alignment);
  }
  // NOLINTEND(bugprone-sizeof-expression)
  bool operator==(const Pooled&) const = default;
};

template <class Item>
using Vector = std::vector<Item, Pooled<Item>>;
template <class Key, class Value>
using Map = std::map<Key, Value, std::less<>, Pooled<std::pair<const Key, Value>>>;

struct InPool {
  // NOLINTNEXTLINE(misc-new-delete-overloads): the pool needs the size back.
  static void* operator new(size_t size) { return pool().allocate(size, alignment); }
  static void operator delete(void* object, size_t size) {
    pool().deallocate(object, size, alignment);
  }
};

constexpr uint64_t spread(uint64_t bits) { return bits * 0x9e3779b97f4a7c15; }

// Finds objects by a key in a few instructions, as each recorded call needs. Null is for none.
template <class Key, class Object>
class Index {
 public:
  [[gnu::always_inline]] Object* find(const Key& key) { return slot_for(key).object; }

  [[gnu::always_inline]] Object*& operator[](const Key& key) {
    Slot& slot = slot_for(key);
    return slot.is_used ? slot.object : add(key);
  }

  // Visits each, and forgets those for which that is false.
  void keep_if(auto is_kept) {
    used_ = 0;
    for (Slot& slot : slots_) {
      if (slot.object != nullptr && !is_kept(*slot.object)) slot.object = nullptr;
      used_ += slot.object != nullptr ? 1 : 0;
    }
    const Vector<Slot> old = std::exchange(slots_, Vector<Slot>(std::bit_ceil(4 * used_ + 16)));
    shift_ = 64 - std::countr_zero(slots_.size());
    for (const Slot& slot : old) {
      if (slot.object != nullptr) slot_for(slot.key) = slot;
    }
  }

 private:
  struct Slot {
    Key key{};
    Object* object = nullptr;
    bool is_used = false;
  };

  [[gnu::always_inline]] Slot& slot_for(const Key& key) {
    size_t place = spread(static_cast<uint64_t>(key)) >> shift_;
    while (!(slots_[place].key == key) && slots_[place].is_used)
      place = (place + 1) & (slots_.size() - 1);
    return slots_[place];
  }

  [[gnu::noinline]] Object*& add(const Key& key) {
    if (2 * used_ >= slots_.size()) keep_if([](const Object& /*any*/) { return true; });
    ++used_;
    return (slot_for(key) = {key, nullptr, true}).object;
  }

  Vector<Slot> slots_ = Vector<Slot>(16);
  int shift_ = 60;
  size_t used_ = 0;
};

}  // namespace weft::ledger
