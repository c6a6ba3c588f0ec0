// What weft.h and the Fortran module call.
#include <array>

#include "tracer/hooks/include/weft.h"
#include "tracer/record/append.hpp"
#include "tracer/record/perf.hpp"
#include "tracer/record/process_state.hpp"
#include "tracer/record/recorder.hpp"

namespace weft {
namespace {

// The emulator must know the names of values before the events, so each is also an attribute.
void announce_value(std::string_view name) {
  if (record::state() != record::State::recording) return;
  static std::array<std::atomic<size_t>, format::max_values> known;
  // A forked child that records has not announced its parent's.
  const size_t hash = (std::hash<std::string_view>{}(name) + 2 * record::generation) | 1;
  for (size_t tried = 0; tried < known.size(); ++tried) {
    std::atomic<size_t>& slot = known[(hash / 2 + tried) % known.size()];
    size_t found = slot.load(std::memory_order_relaxed);
    if (found == 0 && slot.compare_exchange_strong(found, hash))
      return record::describe({{format::attribute::value_name, name}});
    if (found == hash) return;
  }
}

}  // namespace
}  // namespace weft

extern "C" [[gnu::visibility("default")]] weft_mark_function weft_mark;

void weft_mark(int kind, const char* name, size_t length, int64_t value) {
  using namespace weft;
  if (record::state() == record::State::idle) record::start_without_mpi();
  const std::string_view text(name, std::min(length, record::max_text));
  if (kind == WEFT_REGION_BEGIN) record::append(event::RegionBegin{}, text, record::split_burst());
  if (kind == WEFT_REGION_END) record::append(event::RegionEnd{}, {}, record::split_burst());
  if (kind == WEFT_INSTANT) record::append(event::Instant{}, text);
  if (kind == WEFT_TASK_BEGIN) record::append(event::TaskBegin{}, text, record::split_burst());
  if (kind == WEFT_TASK_END) record::append(event::TaskEnd{}, {}, record::split_burst());
  static_assert(WEFT_TASK_COMMUTATIVE - WEFT_TASK_IN + 1 ==
                static_cast<int>(event::Access::mutexinoutset));
  if (kind >= WEFT_TASK_IN && kind <= WEFT_TASK_COMMUTATIVE)
    record::append(event::TaskAccess{0, kind - WEFT_TASK_IN + 1, static_cast<uint64_t>(value)});
  if (kind == WEFT_TASK_WAIT_ON) record::append(event::TaskWaitOn{static_cast<uint64_t>(value)});
  if (kind == WEFT_TASK_BARRIER) record::append(event::TaskBarrier{});
  if (kind == WEFT_CRITICAL_BEGIN) record::append(event::CriticalBegin{value});
  if (kind == WEFT_CRITICAL_END) record::append(event::CriticalEnd{value});
  if (kind != WEFT_VALUE) return;
  announce_value(text);
  record::append(event::Value{value}, text);
}
