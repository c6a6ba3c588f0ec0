// The processes that share one command's work. A plain command has one.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "emulator/workers/transport.hpp"
#include "tracer/format/record.hpp"

namespace weft {

// Another worker has failed, and says why.
struct Dismissed : std::exception {};

// All workers make the same exchanges in the same order, and each waits for the others. So a
// function that takes a Workers& may block. Results are in the order of the workers.
class Workers {
 public:
  static Workers& alone();
  explicit Workers(std::unique_ptr<Transport> transport, bool are_threads = false);

  uint32_t index() const { return index_; }
  uint32_t count() const { return count_; }
  bool is_first() const { return index_ == 0; }
  bool is_alone() const { return count_ == 1; }
  bool are_threads() const { return are_threads_; }  // Of one process.

  // Sends a parcel to each worker. Theirs go one after the other into the room that `make_room`
  // gives for their total size. Returns their sizes.
  std::vector<int64_t> exchange(std::span<const Bytes> parcels,
                                const std::function<std::byte*(size_t)>& make_room);

  template <class Item>
  std::vector<int64_t> exchange(std::span<const Bytes> parcels, std::vector<Item>& items) {
    static_assert(std::is_trivially_copyable_v<Item>);
    return exchange(parcels, [&](size_t size) {
      items.resize(size / sizeof(Item));
      return reinterpret_cast<std::byte*>(items.data());
    });
  }

  enum class To : uint8_t { all, first };
  // The items of all workers; none for a worker that they are not sent to.
  template <class Item>
  std::vector<Item> join(std::span<const Item> own, To to = To::all) {
    if (is_alone()) return {own.begin(), own.end()};
    std::vector<Item> items;
    exchange(addressed(std::as_bytes(own), to), items);
    return items;
  }
  template <class Item>
  std::vector<Item> all(const Item& own) {
    return join(std::span(&own, 1));
  }

  int64_t least(int64_t own) { return std::ranges::min(all(own)); }
  int64_t most(int64_t own) { return std::ranges::max(all(own)); }
  uint64_t sum(uint64_t own);
  bool any(bool own) { return most(own ? 1 : 0) != 0; }
  void meet() { any(false); }

  // Each worker's text; only empty ones for a worker that it is not sent to.
  std::vector<std::string> tell(To to, std::string_view own);

  // Takes the place of the next exchange, in which the others are then Dismissed. Returns whether
  // this is the first of the workers that have failed.
  bool fail();

 private:
  std::vector<Bytes> addressed(Bytes parcel, To to) const;

  std::unique_ptr<Transport> transport_;
  uint32_t index_ = 0, count_ = 1;
  bool are_threads_;
};

// Items on their way to other workers.
template <class Item>
class Mail {
 public:
  void post(uint32_t worker, const Item& item) {
    if (worker >= out_.size()) out_.resize(worker + 1);
    out_[worker].push_back(item);
  }
  bool has_any() const {
    return std::ranges::any_of(out_, [](const auto& items) { return !items.empty(); });
  }

  // The items come by sender, each one's in the order of posting, and stay valid until the next.
  std::span<const Item> deliver(Workers& workers) {
    out_.resize(workers.count());
    if (workers.is_alone()) {
      in_.swap(out_[0]);
    } else {
      std::vector<Bytes> parcels;
      for (const auto& items : out_) parcels.push_back(std::as_bytes(std::span(items)));
      workers.exchange(parcels, in_);
    }
    for (auto& items : out_) items.clear();
    return in_;
  }

 private:
  std::vector<std::vector<Item>> out_;
  std::vector<Item> in_;
};

}  // namespace weft
