#include "tracer/record/off_cpu.hpp"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "tracer/record/append.hpp"
#include "tracer/record/undisturbed.hpp"

namespace weft::record {
namespace {

// The second number of schedstat is the time on a run queue, in which a cgroup's throttling counts.
// These system calls are no cancellation points.
uint64_t time_without_cpu() {
  std::array<char, 64> text{};
  const int64_t file =
      syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
  if (file < 0) return cpu_watch.ready;
  syscall(SYS_read, file, text.data(), text.size());
  syscall(SYS_close, file);
  uint64_t time = cpu_watch.ready;
  if (const char* space = std::ranges::find(text, ' '); space != text.end())
    std::from_chars(space + 1, text.end(), time);
  return time;
}

uint32_t in_microseconds(int64_t time) { return std::clamp<int64_t>(time / 1000, 0, UINT32_MAX); }

}  // namespace

[[gnu::tls_model("initial-exec")]] constinit thread_local CpuWatch cpu_watch;

event::CpusAllowed allowed_cpus() {
  std::array<cpu_set_t, 8> mask{};  // The kernel knows at most 8192 CPUs.
  event::CpusAllowed allowed{0, -1, -1};
  if (sched_getaffinity(0, sizeof mask, mask.data()) != 0) return allowed;
  const int count = CPU_COUNT_S(sizeof mask, mask.data());
  for (int cpu = 0; allowed.count < count; ++cpu) {
    if (!CPU_ISSET_S(cpu, sizeof mask, mask.data())) continue;
    allowed = {allowed.count + 1, allowed.count == 0 ? cpu : allowed.first, cpu};
  }
  return allowed;
}

// The thread's CPU time is cheap to read, and tells whether the file is worth opening.
void note_time_off_cpu(format::BufferHeader* buffer, uint64_t clock) noexcept {
  constexpr int64_t least_noted = 20'000;
  const KeptErrno kept;
  CpuWatch& watch = cpu_watch;
  watch.slice = slice_of(clock);
  const uint64_t running = read_nanoseconds(CLOCK_THREAD_CPUTIME_ID), wall = read_nanoseconds();
  const bool is_first = watch.wall == 0;
  const auto off = static_cast<int64_t>(wall - std::exchange(watch.wall, wall) -
                                        (running - std::exchange(watch.running, running)));
  if (off < least_noted) return;
  const uint64_t before = std::exchange(watch.ready, time_without_cpu());
  if (is_first) return;
  const int64_t ready = std::min(static_cast<int64_t>(watch.ready - before), off);
  if (ready >= least_noted) {
    const event::CpusAllowed allowed = allowed_cpus();
    if (!std::ranges::equal(fields_of(allowed), fields_of(watch.allowed)))
      put_event(buffer, event::CpusAllowed::code, fields_of(watch.allowed = allowed), {}, clock);
  }
  const event::OffCpu time{in_microseconds(ready), in_microseconds(off - ready)};
  put_event(buffer, event::OffCpu::code, fields_of(time), {}, clock);
}

void note_yield() noexcept {
  format::BufferHeader* buffer = writer.buffer;
  if (writer.scope != 0 || buffer->records_end == cpu_watch.yielded_at) return;
  set_scope(busy);
  if (is_ready(buffer) && last_clock(buffer) != 0)
    put_event(buffer, event::Yields::code, {}, {}, last_clock(buffer));
  cpu_watch.yielded_at = buffer->records_end;
  set_scope(0);
}

}  // namespace weft::record
