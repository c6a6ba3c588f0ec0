// The OpenMP constructs that a thread is in, with their labels and sites.
#pragma once

#include <tuple>

#include "tracer/record/append.hpp"

namespace weft::ompt {

struct Span {
  Code begin, end;
  bool is_work = false;
};

constexpr Span span(const char* begin, const char* end, bool is_work = false) {
  return {code_of(begin), code_of(end), is_work};
}

// A span is known by its address.
inline constexpr Span fork = span("PCf", "PCF"), microtask = span("PMu", "PMU"),
                      task = span("PT[", "PT]"), loop = span("PWs", "PWS", true),
                      sections = span("PWe", "PWE", true), single = span("PWi", "PWI", true),
                      distribute = span("PWd", "PWD"), dynamic_loop = span("PWc", "PWC", true),
                      barrier = span("PBb", "PBB"), join = span("PBj", "PBJ"),
                      taskwait = span("PTt", "PTT"), taskgroup = span("PTg", "PTG"),
                      acquiring = span("PIa", "PIA"), critical = span("PI[", "PI]"),
                      worker = span("PH[", "PH]");

// The runtime does not report every end (none for a `single` that GCC compiled), and the recording
// may start inside a construct. So each thread keeps what it has begun, and ends only that.
struct Frame {
  const Span* span;
  uint32_t label, task;
  const void* code;  // Of a fork.
  bool has_ended;    // In the trace, though the runtime has yet to say so.
};
struct Frames {
  static constexpr size_t deepest = 30'000;  // More than fit a stack of 8 MiB.
  size_t count, too_deep;
  uint64_t lock_asked_at;
  const void *lock_site, *taskloop_site;
  unsigned team_size;
  int generation;  // A forked child has begun none of its parent's.
  std::tuple<const char*, const void*, uint32_t> recent_labels[32];
  const void* recent_sites[32];
  Frame items[deepest];
};

// When the runtime takes the tool. `runtime` is an address in its code.
void prepare_frames(const void* runtime);
// The thread's. Null while nothing is recorded; what follows needs them.
Frames* frames();

// A construct's label is its kind and address, which the emulator turns into a place in the source.
uint32_t label_of(const char* kind, const void* code);
bool is_in_runtime(const void* code);
// For some constructs, the runtime gives an address of its own.
const void* programs_site(const void* code);
// Without an address in the program, the construct goes by its parallel region.
void record_site(const void* code, uint64_t object = 0, uint64_t clock = record::now);

void begin(const Span& what, uint32_t label = 0, uint32_t task_id = 0, const void* code = nullptr);
void end(const Span& what);
void record_end(Frame& frame);
// Worksharings neither nest nor hold a barrier, so one that is still open by then has ended.
void end_work(Frames& open);
void end_all();

}  // namespace weft::ompt
