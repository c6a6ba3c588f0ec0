// Keeps each round's records until all of them are complete.
//
// A state or a message is sorted by its start but needs its end, which can come any time later. So
// each takes its place when it starts and is filled in when it ends. What queues up behind a long
// one goes to a temporary file, which bounds the memory.
#pragma once

#include <deque>

#include "emulator/files/spill_file.hpp"
#include "emulator/order/time_order.hpp"

namespace weft {

// A Record has a time and a thread, and they come process by process.
template <class Record>
class RecordQueue {
 public:
  using Place = uint64_t;

  explicit RecordQueue(const Trace& trace, std::filesystem::path spill_folder = {},
                       size_t most_bytes = 32 << 20)
      : workers_(*trace.workers),
        overhang_([&trace](const Record& record) { return trace.threads[record.thread].process; }),
        spill_(std::move(spill_folder)),
        most_records_(most_bytes / sizeof(Record)),
        current_{.first = workers_.first_serial()} {}

  void push(const Record& record) { current_.records.push_back(record); }

  // The place is unique among all workers.
  Place open(const Record& record) {
    push(record);
    ++current_.open_records;
    return current_.first + current_.records.size() - 1;
  }

  template <class Fill>
  void close(Place place, Fill fill) {
    Batch& batch = place >= current_.first ? current_ : sealed_batch_of(place);
    --batch.open_records;
    if (!batch.spilled_at) [[likely]]
      return fill(batch.records[place - batch.first]);
    Record record;
    const auto bytes = std::as_writable_bytes(std::span(&record, 1));
    const uint64_t offset = *batch.spilled_at + (place - batch.first) * sizeof(Record);
    spill_.read(offset, bytes);
    fill(record);
    spill_.write(offset, bytes);
  }

  // Ends a round. The one that ends at `never` lets open records go as they are.
  void seal(const Frontier& frontier) {
    current_.frontier = frontier;
    current_.size = current_.records.size();
    in_memory_ += current_.size;
    const Batch& last = sealed_.emplace_back(std::move(current_));
    current_ = {.first = last.first + last.size};
    // Most records are complete within a round or two.
    while (in_memory_ > most_records_ && sealed_.size() - spilled_ > 3) spill(sealed_[spilled_++]);
    if (spares_.empty()) return;
    current_.records.swap(spares_.back());
    current_.records.clear();
    spares_.pop_back();
  }

  // An exchange. If the oldest round is complete on all workers, gives the records before its
  // frontier, by process, and returns that time.
  std::optional<int64_t> take(std::vector<Record>& records) {
    if (sealed_.empty()) return std::nullopt;
    Batch& batch = sealed_.front();
    if (sealed_.back().frontier.time != never && workers_.any(batch.open_records > 0))
      return std::nullopt;
    if (batch.spilled_at) {
      records.resize(batch.size);
      spill_.read(*batch.spilled_at, std::as_writable_bytes(std::span(records)));
      if (--spilled_ == 0) spill_end_ = 0;
    } else {
      in_memory_ -= batch.size;
      keep_spare(std::exchange(records, std::move(batch.records)));
    }
    const Frontier frontier = batch.frontier;
    sealed_.pop_front();
    overhang_.cut(records, frontier);
    return frontier.time;
  }

 private:
  struct Batch {
    Place first = 0;
    std::vector<Record> records;
    size_t size = 0, open_records = 0;
    std::optional<uint64_t> spilled_at;
    Frontier frontier;
  };

  Batch& sealed_batch_of(Place place) {
    return place >= sealed_.back().first
               ? sealed_.back()
               : std::ranges::upper_bound(sealed_, place, {}, &Batch::first)[-1];
  }

  void spill(Batch& batch) {
    spill_.write(spill_end_, std::as_bytes(std::span(batch.records)));
    batch.spilled_at = std::exchange(spill_end_, spill_end_ + batch.size * sizeof(Record));
    in_memory_ -= batch.size;
    keep_spare(std::move(batch.records));
  }

  void keep_spare(std::vector<Record> room) {
    if (spares_.size() < 2) spares_.push_back(std::move(room));
  }

  Workers& workers_;
  Overhang<Record> overhang_;
  SpillFile spill_;
  size_t most_records_, in_memory_ = 0, spilled_ = 0;
  uint64_t spill_end_ = 0;
  std::deque<Batch> sealed_;  // The spilled ones come first.
  Batch current_;
  std::vector<std::vector<Record>> spares_;
};

}  // namespace weft
