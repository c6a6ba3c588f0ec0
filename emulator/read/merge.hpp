// Merges all streams into one order: by time, then thread, then place in the stream.
#pragma once

#include "emulator/read/trace.hpp"

namespace weft {

class Merge {
 public:
  Merge(const Trace& trace, Anomalies& anomalies, ReadOptions options = {});

  // Moves to the next event; false at the end. Times count from the trace's earliest event.
  bool next() {
    if (current_ != nullptr) {
      Cursor& cursor = cursors_[heap_[0].thread];
      if (++cursor.event == cursor.end) [[unlikely]]
        return next_after_refill();
      heap_[0].time = cursor.event->time;
      sift_down();
    }
    return settle();
  }

  const Event& event() const { return *current_; }
  uint32_t thread() const { return heap_[0].thread; }
  // The file and offset of the event, for a message.
  std::string locate() const { return cursors_[thread()].reader->locate(*current_); }

  int64_t origin() const { return origin_; }
  double fraction_done() const;

 private:
  struct Cursor {
    std::unique_ptr<StreamReader> reader;
    Event *event = nullptr, *end = nullptr;
  };
  struct Head {
    int64_t time;
    uint32_t thread;
    bool operator<(const Head& other) const {
      return time != other.time ? time < other.time : thread < other.thread;
    }
  };

  bool settle() {
    current_ = heap_.empty() ? nullptr : cursors_[heap_[0].thread].event;
    return current_ != nullptr;
  }

  void sift_down() {
    const Head moving = heap_[0];
    size_t at = 0;
    for (size_t child = 1; child < heap_.size(); child = 2 * at + 1) {
      if (child + 1 < heap_.size() && heap_[child + 1] < heap_[child]) ++child;
      if (moving < heap_[child]) break;
      heap_[at] = heap_[child];
      at = child;
    }
    heap_[at] = moving;
  }

  bool refill(uint32_t thread);
  bool next_after_refill();

  const Trace& trace_;
  std::vector<Cursor> cursors_;
  std::vector<Head> heap_;
  const Event* current_ = nullptr;
  int64_t origin_ = 0;
};

}  // namespace weft
