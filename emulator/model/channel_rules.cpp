// The rules of events that write a channel.
#include <algorithm>

#include "emulator/model/emulator.hpp"
#include "tracer/events/payloads.hpp"

namespace weft {

std::string Emulator::label(size_t channel, int64_t value) const {
  const ChannelSpec& spec = system_.channels()[channel];
  const auto found = spec.labels.find(value);
  if (found != spec.labels.end()) return found->second;
  return value == 0 ? "nothing" : fmt::format("{} {}", spec.title, value);
}

void Emulator::set(size_t channel, int64_t value) {
  if (value == system_.value(thread_, channel) && !system_.channels()[channel].allows_repeats)
      [[unlikely]] {
    complain(Anomaly::repeated_value,
             fmt::format("enters {}, which it is in already", label(channel, value)));
  }
  system_.set(thread_, channel, value);
}

void Emulator::begin(size_t channel, int64_t value) {
  stack_channel_ = channel;
  if (system_.channels()[channel].is_stack) {
    ValueStack& stack = system_.stack(thread_, channel);
    if (stack.depth() == ValueStack::deepest) [[unlikely]]
      complain(Anomaly::stack_overflow, fmt::format("nests deeper than {}", ValueStack::deepest));
    stack.push(value);
  }
  set(channel, value);
}

void Emulator::end(size_t channel, int64_t value) {
  stack_channel_ = channel;
  ValueStack& stack = system_.stack(thread_, channel);
  if (const int64_t current = system_.value(thread_, channel); current != value) [[unlikely]] {
    complain(Anomaly::mismatched_exit, fmt::format("leaves {} while inside {}",
                                                   label(channel, value), label(channel, current)));
    // If the value lies deeper, the exits in between were lost. If not, this one's entry was.
    if (!stack.unwind_to(value)) return;
  }
  stack.pop();
  system_.set(thread_, channel, stack.top());
}

void Emulator::show_pause(size_t channel) {
  const auto recording = payload<event::Recording>();
  if (!recording) return;
  for (const ThreadId thread : trace_.threads_of(trace_.owner_of(thread_))) {
    system_.set(thread, channel, recording->on != 0 ? 0 : 1);
  }
}

void Emulator::read_counters() {
  const Bytes values = merge_->event().payload();
  const size_t count = trace_.counters.size();
  if (count == 0 || values.size() != count * sizeof(int64_t)) {
    return complain(Anomaly::bad_payload,
                    fmt::format("has {} bytes for the trace's {} counters", values.size(), count));
  }
  for (size_t i = 0; i < count; ++i)
    system_.set_counter(thread_, first_counter_ + i,
                        load<int64_t>(values.subspan(i * sizeof(int64_t))));
}

void Emulator::note_burst() {
  const auto [last, is_first] = last_burst_.try_emplace(thread_, system_.time());
  if (!is_first) ++burst_gaps_[system_.time() - std::exchange(last->second, system_.time())];
}

std::string Emulator::burst_statistics() {
  if (burst_gaps_.empty()) return {};
  uint64_t count = 0, below = 0;
  double sum = 0;
  for (const auto& [gap, times] : burst_gaps_) {
    count += times;
    sum += static_cast<double>(gap) * static_cast<double>(times);
  }
  const auto median = std::ranges::find_if(
      burst_gaps_, [&](const auto& entry) { return (below += entry.second) > count / 2; });
  return fmt::format("median/avg/max = {}/{:.0f}/{} ns between events", median->first,
                     sum / static_cast<double>(count), burst_gaps_.rbegin()->first);
}

void Emulator::apply_mark(Rule rule) {
  const auto mark = payload<event::MarkSet>();
  if (!mark) return;
  const int32_t type = mark->type;
  const auto found = channel_of_mark_.find(type);
  if (found == channel_of_mark_.end()) {
    return complain(Anomaly::bad_mark,
                    fmt::format("is of mark type {}, which no stream defines", type));
  }
  const size_t channel = found->second;
  if (mark->value == 0) return complain(Anomaly::bad_mark, "has the value 0, which means no mark");
  if (system_.channels()[channel].is_stack == (rule == Rule::MarkSet)) {
    return complain(
        Anomaly::bad_mark,
        fmt::format(
            "does not suit mark type {}: a stack takes pushes and pops, a single mark is set",
            type));
  }
  return rule == Rule::MarkPop ? end(channel, mark->value) : begin(channel, mark->value);
}

}  // namespace weft
