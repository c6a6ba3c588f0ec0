// Items that come and go by the million, each with a few holders and a token to find it by.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

namespace weft {

// It must outlive all holds.
template <class Item>
class Pool {
  struct Slot {
    Pool* pool;
    uint64_t token;  // Its index, below the count of its uses.
    uint32_t holds = 0;
    bool is_listed = false;
    std::optional<Item> item;
  };

 public:
  // The item lives while it is held or listed.
  class Hold {
   public:
    Hold() = default;
    explicit Hold(Slot* slot) : slot_(slot) {
      if (slot_ != nullptr) ++slot_->holds;
    }
    Hold(const Hold& other) : Hold(other.slot_) {}
    Hold& operator=(Hold other) noexcept {
      std::swap(slot_, other.slot_);
      return *this;
    }
    ~Hold() {
      if (slot_ == nullptr || --slot_->holds > 0 || slot_->is_listed) return;
      slot_->item.reset();
      slot_->pool->spares_.push_back(slot_);
    }

    explicit operator bool() const { return slot_ != nullptr; }
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): it is held.
    Item* operator->() const { return &*slot_->item; }
    // Returns the token that finds it until `unlist`.
    uint64_t list() const {
      slot_->is_listed = true;
      return slot_->token;
    }
    void unlist() const { slot_->is_listed = false; }

   private:
    Slot* slot_ = nullptr;
  };

  Hold make() {
    if (spares_.empty())
      spares_.push_back(slots_.emplace_back(new Slot{this, slots_.size()}).get());
    Slot* slot = spares_.back();
    spares_.pop_back();
    slot->token += uint64_t{1} << 32;
    slot->item.emplace();
    return Hold(slot);
  }

  // Any other token finds nothing.
  Hold find(uint64_t token) {
    const auto index = static_cast<uint32_t>(token);
    Slot* slot = index < slots_.size() ? slots_[index].get() : nullptr;
    return Hold(slot != nullptr && slot->token == token && slot->is_listed ? slot : nullptr);
  }

 private:
  std::vector<std::unique_ptr<Slot>> slots_;
  std::vector<Slot*> spares_;
};

}  // namespace weft
