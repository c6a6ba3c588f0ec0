#include "tracer/record/sanitizers.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the runtimes' names.
extern "C" [[gnu::weak, gnu::visibility("default")]] void __tsan_init();
extern "C" [[gnu::weak, gnu::visibility("default")]] void __asan_handle_no_return();

// GCC's runtime would end the program for having a library preloaded ahead of it.
extern "C" [[gnu::visibility("default")]] const char* __asan_default_options() {
  return "verify_asan_link_order=0";
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

bool weft::has_thread_sanitizer() { return &__tsan_init != nullptr; }

void weft::forget_unwound_frames() {
  if (&__asan_handle_no_return != nullptr) __asan_handle_no_return();
}
