// Numbers a thread's call paths, and records what each number means before it is used.
#pragma once

#include <atomic>

#include "tracer/format/layout.hpp"
#include "tracer/record/path_cache.hpp"

namespace weft::record {

// Counts the times that addresses may have taken on a new meaning.
inline constinit std::atomic<uint64_t> code_epoch = 1;

struct Stacks;
struct ThreadPaths {
  uint64_t cache_epoch = 0;  // Or 0 without a cache, or if it has paths in Python.
  PathCache* cache = nullptr;
  uint64_t python_state = 0;  // Those hold only while the thread has this one.
  uint64_t stacks_epoch = 0;
  Stacks* stacks = nullptr;
};
[[gnu::tls_model("initial-exec")]] extern constinit thread_local ThreadPaths thread_paths;

[[gnu::always_inline]] inline uint64_t cached_path(Origin origin) {
  uint64_t key = 0;
  const uint16_t frame = thread_paths.cache->find(origin, key).frame;
  return frame != 0 ? format::path_bit | frame : 0;
}

// For a busy thread: what a call's entry records as its site, or 0 if that needs path_of.
[[gnu::always_inline]] inline uint64_t known_path(Origin origin) {
  if (thread_paths.cache_epoch != code_epoch.load(std::memory_order_relaxed)) [[unlikely]]
    return 0;
  return cached_path(origin);
}

// The same for any thread that is not busy, with the site's address as the last resort. What it
// records gets this clock.
uint64_t path_of(Origin origin, uint64_t clock) noexcept;

// The same for a busy thread that may be in a signal handler, or in the allocator.
uint64_t path_in_handler(Origin origin, uint64_t clock) noexcept;

// Before the first path. Returns the setting.
int read_stack_depth();

// The return address of a call whose beginning is recorded only at its end. A sample in between
// would move that beginning, as no event can be earlier than the one before it.
inline constinit thread_local uint64_t silent_call = 0;

// In the sampler's handler, on a busy thread.
void record_sample(const unwind::Registers& interrupted, uint32_t microseconds) noexcept;

// At the thread's end.
void release_paths() noexcept;

}  // namespace weft::record
