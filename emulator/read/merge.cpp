#include "emulator/read/merge.hpp"

#include <algorithm>

#include "emulator/read/poll_folding.hpp"
#include "emulator/read/text.hpp"

namespace weft {
namespace {

// The readers share a budget. A smaller share makes a reader decode its chunks more often.
size_t memory_for_each(size_t streams) {
  constexpr size_t budget = 96 << 20;
  return std::clamp<size_t>(budget / streams, 96 << 10, 2 << 20);
}

}  // namespace

Merge::Merge(const Trace& trace, Anomalies& anomalies, ReadOptions options) : trace_(trace) {
  options.memory = memory_for_each(trace.threads.size());
  for (uint32_t thread = 0; thread < trace.threads.size(); ++thread) {
    auto reader = trace.threads[thread].open(options, anomalies);
    cursors_.push_back(
        {options.poll_gap > 0 ? fold_polls(std::move(reader), options) : std::move(reader)});
    if (refill(thread)) heap_.push_back({cursors_[thread].event->time, thread});
  }
  std::sort(heap_.begin(), heap_.end());
  if (heap_.empty()) return;
  origin_ = heap_[0].time;
  // ovni's clocks count from each host's boot.
  if (constexpr int64_t hour = 3600'000'000'000;
      trace.format == Format::ovni && heap_.back().time - origin_ > hour) {
    anomalies.add("clocks apart",
                  fmt::format("{} starts {} after {}; give the hosts' clock offsets with -c",
                              trace.threads[heap_.back().thread].file.string(),
                              duration_text(heap_.back().time - origin_),
                              trace.threads[heap_[0].thread].file.string()));
  }
  for (Head& head : heap_) {
    head.time -= origin_;
    const Cursor& cursor = cursors_[head.thread];
    for (Event& event : std::span(cursor.event, cursor.end)) event.time -= origin_;
  }
}

bool Merge::refill(uint32_t thread) {
  Cursor& cursor = cursors_[thread];
  const std::span<Event> events = cursor.reader->read();
  const ClockCorrection correct = trace_.loom_of(thread).clock;
  for (Event& event : events) event.time = correct(event.time) - origin_;
  cursor.event = events.data();
  cursor.end = cursor.event + events.size();
  return !events.empty();
}

bool Merge::next_after_refill() {
  if (refill(thread())) {
    heap_[0].time = cursors_[thread()].event->time;
  } else {
    heap_[0] = heap_.back();
    heap_.pop_back();
  }
  if (!heap_.empty()) sift_down();
  return settle();
}

double Merge::fraction_done() const {
  uint64_t done = 0, total = 1;
  for (size_t thread = 0; thread < cursors_.size(); ++thread) {
    done += cursors_[thread].reader->bytes_read();
    total += trace_.threads[thread].stored_bytes;
  }
  return std::min(static_cast<double>(done) / static_cast<double>(total), 1.0);
}

}  // namespace weft
