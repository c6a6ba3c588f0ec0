// Merges streams into one order: by time, then thread, then place in the stream.
#pragma once

#include "emulator/trace/trace.hpp"

namespace weft {

class Merge {
 public:
  // The earliest and the latest first event of some streams.
  struct Starts {
    int64_t first = never, last = INT64_MIN;
    ThreadId first_thread{}, last_thread{};
    void add(const Starts& more);
    void check(const Trace& trace, Anomalies& anomalies) const;
  };

  // Of all threads. Times count from the trace's earliest event.
  Merge(const Trace& trace, Anomalies& anomalies, ReadOptions options = {});
  // Of some, once `begin` has told it that event's time.
  Merge(const Trace& trace, Anomalies& anomalies, const ReadOptions& options,
        Range<ThreadId> threads);
  const Starts& starts() const { return starts_; }
  void begin(int64_t origin);

  // Of the current event; `never` at the end.
  int64_t time() const { return static_cast<int64_t>(leader_.time); }
  const Event& event() const { return *cursors_[leader_.stream].event; }
  ThreadId thread() const { return thread_of(leader_.stream); }
  // The file and offset of the event, for a message.
  std::string locate() const { return cursors_[leader_.stream].reader->locate(event()); }

  void advance() {
    Cursor& cursor = cursors_[leader_.stream];
    const uint64_t time =
        ++cursor.event != cursor.end ? cursor.event->time : refill(leader_.stream);
    if (std::exchange(leader_.time, time) != time) play_off();
  }

  // Gives `take` at most `quota` events that lie before the horizon, and returns how many. `take`
  // gets either the merge, or the thread and the event. `latest` gets the time of the last.
  uint64_t give(int64_t horizon, uint64_t quota, int64_t& latest, auto take) {
    constexpr bool takes_events = std::is_invocable_v<decltype(take), ThreadId, const Event&>;
    if constexpr (takes_events) {
      if (cursors_.size() == 1) return give_of_one_stream(horizon, quota, latest, take);
    }
    uint64_t given = 0;
    for (; given < quota && time() < horizon; ++given, advance()) {
      latest = time();
      if constexpr (takes_events) {
        take(thread(), event());
      } else {
        take(*this);
      }
    }
    return given;
  }

  // Moves to the first event, then to each next; false at the end.
  bool next() {
    if (std::exchange(has_begun_, true) && time() != never) advance();
    return time() != never;
  }

  int64_t origin() const { return origin_; }
  uint64_t bytes_read() const;
  uint64_t events_left_out() const;

 private:
  struct Cursor {
    Event *event = nullptr, *end = nullptr;
    std::unique_ptr<StreamReader> reader;
  };
  struct Head {
    uint64_t time = never, stream = 0;
    bool precedes(const Head& other) const {
      return time < other.time + (stream < other.stream ? 1 : 0);
    }
  };

  // Most processes have one thread.
  uint64_t give_of_one_stream(int64_t horizon, uint64_t quota, int64_t& latest, auto& take) {
    Cursor& cursor = cursors_[0];
    const ThreadId thread = first_thread_;
    uint64_t left = quota;
    while (left > 0 && time() < horizon) {
      Event* event = cursor.event;
      const Event* const last = event + std::min<uint64_t>(cursor.end - event, left);
      for (; event != last && event->time < horizon; ++event) take(thread, *event);
      latest = event[-1].time;
      left -= event - std::exchange(cursor.event, event);
      leader_.time = event != cursor.end ? event->time : refill(0);
    }
    return quota - left;
  }

  // A tree of losers, without branches: who wins cannot be predicted.
  void play_off() {
    Head winner = leader_;
    for (size_t node = (losers_.size() + winner.stream) / 2; node > 0; node /= 2) {
      Head& other = losers_[node];
      const uint64_t swaps = -static_cast<uint64_t>(other.precedes(winner));
      const auto swap = [swaps](uint64_t& stays, uint64_t& rises) {
        uint64_t difference = (stays ^ rises) & swaps;
        asm("" : "+r"(difference));  // Keeps it out of vector registers, where it takes longer.
        stays ^= difference;
        rises ^= difference;
      };
      swap(other.time, winner.time);
      swap(other.stream, winner.stream);
    }
    leader_ = winner;
  }

  ThreadId thread_of(size_t stream) const { return static_cast<ThreadId>(first_thread_ + stream); }
  int64_t place_in_time(size_t stream);
  int64_t refill(size_t stream);

  const Trace& trace_;
  ThreadId first_thread_;
  std::vector<Cursor> cursors_;
  Head leader_;
  std::vector<Head> losers_;  // From index 1.
  Starts starts_;
  int64_t origin_ = 0;
  bool has_begun_ = false;
};

// The readers share a budget. A smaller share makes a reader decode its chunks more often.
ReadOptions sharing_memory(ReadOptions options, size_t streams);

}  // namespace weft
