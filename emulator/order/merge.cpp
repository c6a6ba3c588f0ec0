#include "emulator/order/merge.hpp"

#include <algorithm>

#include "emulator/order/poll_folding.hpp"
#include "emulator/text/text.hpp"

namespace weft {

ReadOptions sharing_memory(ReadOptions options, size_t streams) {
  constexpr size_t budget = 32 << 20;
  options.memory = std::clamp<size_t>(budget / std::max<size_t>(streams, 1), 4 << 10, 1 << 20);
  return options;
}

void Merge::Starts::add(const Starts& more) {
  if (more.first < first) std::tie(first, first_thread) = std::tie(more.first, more.first_thread);
  if (more.last >= last) std::tie(last, last_thread) = std::tie(more.last, more.last_thread);
}

// ovni's clocks count from each host's boot.
void Merge::Starts::check(const Trace& trace, Anomalies& anomalies) const {
  constexpr int64_t hour = 3600'000'000'000;
  if (trace.format != Format::ovni || first == never || last - first <= hour) return;
  anomalies.add(Anomaly::clocks_apart,
                fmt::format("{} starts {} after {}; give the hosts' clock offsets with -c",
                            trace.threads[last_thread].file.string(), duration_text(last - first),
                            trace.threads[first_thread].file.string()));
}

Merge::Merge(const Trace& trace, Anomalies& anomalies, ReadOptions options)
    : Merge(trace, anomalies, sharing_memory(options, trace.threads.size()), trace.threads.ids()) {
  starts_.check(trace, anomalies);
  begin(starts_.first);
}

Merge::Merge(const Trace& trace, Anomalies& anomalies, const ReadOptions& options,
             Range<ThreadId> threads)
    : trace_(trace), first_thread_(threads.first) {
  for (const ThreadId thread : threads) {
    auto reader = trace.open(thread, options, anomalies);
    if (options.poll_gap != 0) reader = fold_polls(std::move(reader), options, trace, thread);
    const std::span<Event> events = reader->read();
    cursors_.push_back({events.data(), events.data() + events.size(), std::move(reader)});
    if (events.empty()) continue;
    const int64_t time = trace.loom_of(thread).clock(events[0].time);
    starts_.add({time, time, thread, thread});
  }
}

void Merge::begin(int64_t origin) {
  origin_ = origin;
  if (cursors_.empty()) return;
  losers_.resize(cursors_.size());
  std::vector<Head> winners(cursors_.size());
  for (size_t stream = 0; stream < cursors_.size(); ++stream)
    winners.push_back({static_cast<uint64_t>(place_in_time(stream)), stream});
  for (size_t node = losers_.size(); --node > 0;) {
    std::tie(winners[node], losers_[node]) =
        std::minmax(winners[2 * node], winners[2 * node + 1], std::mem_fn(&Head::precedes));
  }
  leader_ = winners[1];
}

// Returns the time of the batch's first event.
int64_t Merge::place_in_time(size_t stream) {
  const std::span events(cursors_[stream].event, cursors_[stream].end);
  const ClockCorrection correct = trace_.loom_of(thread_of(stream)).clock;
  const auto place = [&](auto corrected) {
    for (Event& event : events) {
      const uint64_t time = static_cast<uint64_t>(corrected(event.time)) - origin_;
      event.time = static_cast<int64_t>(std::min<uint64_t>(time, never - 1));
    }
  };
  if (correct.drift == 0) {
    place([&](int64_t time) { return time + correct.offset; });
  } else {
    place(correct);
  }
  return events.empty() ? never : events[0].time;
}

int64_t Merge::refill(size_t stream) {
  Cursor& cursor = cursors_[stream];
  const std::span<Event> events = cursor.reader->read();
  cursor.event = events.data();
  cursor.end = cursor.event + events.size();
  return place_in_time(stream);
}

uint64_t Merge::bytes_read() const {
  uint64_t sum = 0;
  for (const Cursor& cursor : cursors_) sum += cursor.reader->bytes_read();
  return sum;
}

uint64_t Merge::events_left_out() const {
  uint64_t sum = 0;
  for (const Cursor& cursor : cursors_) sum += cursor.reader->events_left_out();
  return sum;
}

}  // namespace weft
