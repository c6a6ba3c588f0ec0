#include "tracer/record/own_cost.hpp"

#include <algorithm>
#include <vector>

#include "tracer/record/append.hpp"

namespace weft::record {
namespace {

uint64_t count_of_all() {
  return costs.counters.count + costs.samples.count + costs.unwinding.count;
}

int64_t picoseconds_each(const Cost& cost) {
  return static_cast<int64_t>(1000 * cost.nanoseconds / std::max<uint64_t>(cost.count, 1));
}

}  // namespace

// A call has two events and about two facts. The best round counts, as others were interrupted.
int64_t measure_event_cost() {
  constexpr uint64_t rounds = 6, events = 100, room_each = 64;
  std::vector<std::byte> room(events * room_each);
  format::BufferHeader buffer{.flags =
                                  counter_is_used() ? format::chunk_flag::counts_ticks : uint8_t{}};
  uint64_t least = UINT64_MAX;
  for (uint64_t round = 0; round < rounds; ++round) {
    buffer.records_end = reinterpret_cast<uint64_t>(room.data());
    buffer.clocks_begin = buffer.records_end + room.size();
    const uint64_t start = read_nanoseconds();
    for (uint64_t i = 0; i < events; ++i) {
      put_clock(&buffer, now_for(&buffer));
      put_record(&buffer, event::Send::code, i, event::Send{});
    }
    least = std::min(least, read_nanoseconds() - start);
  }
  return static_cast<int64_t>(1000 * least / events);
}

bool are_costs_due() { return count_of_all() > 8 * costs.told_at + 64; }

format::Attributes describe_costs() {
  namespace key = format::attribute;
  costs.told_at = count_of_all();
  return format::Attributes()
      .add(key::counters_cost, picoseconds_each(costs.counters))
      .add(key::sample_cost, picoseconds_each(costs.samples))
      .add(key::unwinding_cost, static_cast<int64_t>(costs.unwinding.nanoseconds));
}

}  // namespace weft::record
