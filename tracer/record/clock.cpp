#include "tracer/record/clock.hpp"

#include "tracer/format/platform.hpp"
#include "tracer/record/perf.hpp"
#include "tracer/record/settings.hpp"
#include "tracer/record/small_file.hpp"

namespace weft::record {
namespace {

// Reads `inner` between two reads of `outer`. The narrowest of a few tries wins, so that an
// interrupt cannot spoil the pair.
template <class Outer, class Inner>
std::pair<uint64_t, uint64_t> read_together(Outer outer, Inner inner) {
  std::pair<uint64_t, uint64_t> best;
  uint64_t narrowest = UINT64_MAX;
  for (int attempt = 0; attempt < 3; ++attempt) {
    const uint64_t before = outer();
    const uint64_t middle = inner();
    const uint64_t width = outer() - before;
    if (width < narrowest) {
      narrowest = width;
      best = {before + width / 2, middle};
    }
  }
  return best;
}

}  // namespace

uint64_t read_nanoseconds(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return now.tv_sec * uint64_t{1'000'000'000} + now.tv_nsec;
}

bool counter_is_used() {
  static const bool used =
      choice_setting(variable::clock) == "auto" && !wants_perf() &&  // The kernel logs nanoseconds.
      read_small_file(platform::clock_source_file) == std::string(platform::counter_source) + "\n";
  return used;
}

format::Anchor take_anchor() {
  if (!counter_is_used()) return {0, read_nanoseconds()};
  const auto [ticks, nanoseconds] = read_together(read_counter, [] { return read_nanoseconds(); });
  return {ticks, nanoseconds};
}

int64_t wall_offset() {
  const auto [monotonic, wall] = read_together([] { return read_nanoseconds(); },
                                               [] { return read_nanoseconds(CLOCK_REALTIME); });
  return static_cast<int64_t>(wall - monotonic);
}

}  // namespace weft::record
