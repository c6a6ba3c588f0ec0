// Keeps each round's records until all of them are complete.
//
// A state or a message is sorted by its start but needs its end, which can come any time later. So
// each takes its place when it starts and is filled in when it ends. Nearly all end within a few
// rounds. For a far end, nothing queues up: a scout makes the same records ahead of the queue, and
// keeps only those that stay open for long.
#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>

#include <deque>

#include "emulator/order/time_order.hpp"
#include "emulator/workers/threads.hpp"

namespace weft {

// A Record has a time and a thread, and they come process by process.
template <class Record>
class RecordQueue {
 public:
  using Place = uint64_t;

  RecordQueue(const Trace& trace, const Share& share, uint64_t events_a_round, bool is_scout)
      : is_scout_(is_scout),
        events_a_round_(events_a_round),
        patience_(std::max<uint64_t>(150'000, 6 * events_a_round)),
        overhang_([&trace](const Record& record) { return trace.owner_of(record.thread); }),
        current_{.first = share.first_serial()} {}

  // The record is made in place, of these members.
  [[gnu::always_inline]] void push(const auto&... members) {
    if (next_ == end_) [[unlikely]]
      make_room();
    new (next_++) Record{members...};
    ++current_.size;
  }

  // The place is unique among all workers, and the next record has the next one.
  [[gnu::always_inline]] Place open(const auto&... members) {
    const Place place = current_.first + current_.size;
    push(members...);
    ++current_.open_records;
    if (is_scout_) [[unlikely]]
      scout_last(place);
    return place;
  }

  [[gnu::always_inline]] void close(Place place, auto fill) {
    if (place < current_.first || is_scout_) [[unlikely]]
      return close_elsewhere(place, fill);
    assert(current_.open_records > 0);
    --current_.open_records;
    fill(current_.records[place - current_.first]);
  }

  // Ends a round. The one that ends at `never` lets open records go as they are.
  void seal(const Frontier& frontier) {
    current_.frontier = frontier;
    current_.records.resize(is_scout_ ? 0 : current_.size);
    if (is_scout_) recycle(std::exchange(current_.records, {}));
    next_ = end_ = nullptr;
    events_ = frontier.events;
    has_ended_ = frontier.time == never;
    const Batch& last = sealed_.emplace_back(std::move(current_));
    current_ = {.number = last.number + 1, .first = last.first + last.size};
    if (has_ended_) {
      for (const auto& [place, open] : scouted_) far_ends_.emplace(place, open.second);
    }
  }

  // Between rounds. The records so far will not be taken, and need not be closed.
  void discard() {
    for (Batch& batch : sealed_) recycle(std::move(batch.records));
    sealed_.clear();
    scouted_.clear();
    far_ends_.clear();
  }

  // Once the oldest round is complete on all workers, gives the records before its frontier, by
  // process, and returns that time. `scout` runs the scout's next round, and returns its queue.
  std::optional<int64_t> take(std::vector<Record>& records, Workers& workers, auto scout) {
    recycle(std::exchange(records, {}));
    if (sealed_.empty()) return std::nullopt;
    Batch& batch = sealed_.front();
    if (!has_ended_ && workers.any(batch.open_records > 0)) {
      if (events_ - batch.frontier.events <= patience_) return std::nullopt;
      while (scout_ == nullptr || workers.any(!scout_->has_completed(batch.number)))
        scout_ = &scout();
      scout_->hand_over(batch);
    }
    records = std::move(batch.records);
    const Frontier frontier = batch.frontier;
    sealed_.pop_front();
    overhang_.cut(records, frontier);
    return frontier.time;
  }

 private:
  struct Batch {
    uint64_t number = 0;
    Place first = 0;
    std::vector<Record> records;
    size_t size = 0, open_records = 0;
    Frontier frontier;
  };

  // The room that a burst has needed is given back.
  void recycle(std::vector<Record> room) {
    if (room.capacity() > 0 && room.capacity() <= 3 * events_a_round_ && spares_.size() < 2)
      spares_.push_back(std::move(room));
  }

  // A scout keeps no records, and writes over its own.
  [[gnu::noinline]] void make_room() {
    constexpr size_t at_once = 4096 / sizeof(Record);
    std::vector<Record>& records = current_.records;
    if (records.capacity() == 0 && !spares_.empty()) {
      records.swap(spares_.back());
      spares_.pop_back();
    }
    const size_t used = is_scout_ ? 0 : current_.size;
    // What an earlier round has left in the room need not be cleared.
    if (records.size() < used + at_once) records.resize(used + at_once);
    next_ = &records[used];
    end_ = next_ + at_once;
    claim_for_writing(end_, at_once * sizeof(Record));
  }

  [[gnu::noinline]] void scout_last(Place place) {
    scouted_.try_emplace(place, events_, next_[-1]);
  }

  [[gnu::noinline]] void close_elsewhere(Place place, auto& fill) {
    Batch* batch = place >= current_.first ? &current_ : sealed_batch_of(place);
    if (batch == nullptr) {  // It has left as the scout found it, or is discarded.
      Record left{};
      return fill(left);
    }
    assert(batch->open_records > 0);
    --batch->open_records;
    if (!is_scout_) return fill(batch->records[place - batch->first]);
    const auto open = scouted_.find(place);
    auto& [opened, record] = open->second;
    fill(record);
    if (events_ - opened > patience_) far_ends_.emplace(place, record);
    scouted_.erase(open);
  }

  Batch* sealed_batch_of(Place place) {
    if (!sealed_.empty() && place >= sealed_.back().first) return &sealed_.back();
    const auto next = std::ranges::upper_bound(sealed_, place, {}, &Batch::first);
    return next == sealed_.begin() ? nullptr : &next[-1];
  }

  // These two are the scout's.
  bool has_completed(uint64_t number) {
    while (!sealed_.empty() && sealed_[0].open_records == 0) sealed_.pop_front();
    return has_ended_ || (sealed_.empty() ? current_ : sealed_[0]).number > number;
  }
  void hand_over(Batch& batch) {
    const auto end = far_ends_.lower_bound(batch.first + batch.size);
    for (auto far = far_ends_.lower_bound(batch.first); far != end; ++far)
      batch.records[far->first - batch.first] = far->second;
    far_ends_.erase(far_ends_.begin(), end);
  }

  bool is_scout_, has_ended_ = false;
  uint64_t events_a_round_;
  uint64_t patience_;  // In events of all workers, so that it does not depend on their number.
  uint64_t events_ = 0;
  Overhang<Record> overhang_;
  std::deque<Batch> sealed_;
  Batch current_;
  Record *next_ = nullptr, *end_ = nullptr;  // The room for its next records.
  std::vector<std::vector<Record>> spares_;
  RecordQueue* scout_ = nullptr;
  absl::flat_hash_map<Place, std::pair<uint64_t, Record>> scouted_;  // With `events_` by then.
  absl::btree_map<Place, Record> far_ends_;
};

// A maker of records, and its scout once one is needed. A Maker has `rounds`, `queue`, and
// `advance(Workers&)` for its next round.
template <class Maker>
class Scouted {
 public:
  using Make = std::function<std::unique_ptr<Maker>(bool is_scout, Anomalies&, Workers&)>;
  Scouted(Make make, Anomalies& anomalies, Workers& workers)
      : make_(std::move(make)), maker_(make_(false, anomalies, workers)) {}

  Maker& operator*() const { return *maker_; }
  Maker* operator->() const { return maker_.get(); }
  // Both number names alike, but a far end may have one that only the scout has met.
  const Maker& furthest() const {
    return scout_ && scout_->rounds.count() > maker_->rounds.count() ? *scout_ : *maker_;
  }

  // `check` comes before each round of the scout, and may throw to stop it.
  std::optional<int64_t> take(
      auto& records, Workers& workers, const std::function<void()>& check = [] {}) {
    return maker_->queue.take(
        records, workers, [&]() -> auto& {
          if (!scout_) scout_ = make_(true, reported_by_the_maker_, workers);
          check();
          scout_->advance(workers);
          return scout_->queue;
        });
  }

 private:
  Make make_;
  Anomalies reported_by_the_maker_;
  std::unique_ptr<Maker> maker_, scout_;
};

}  // namespace weft
