// Gives each thread that the program starts a row, from its start to its end.
#include <dlfcn.h>
#include <pthread.h>

#include <atomic>
#include <string>

#include "tracer/hooks/next_function.hpp"
#include "tracer/hooks/openmp.hpp"
#include "tracer/record/append.hpp"
#include "tracer/record/modules.hpp"
#include "tracer/record/notice.hpp"
#include "tracer/record/recorder.hpp"
#include "tracer/record/sanitizers.hpp"
#include "tracer/record/undisturbed.hpp"

namespace weft {
namespace {

void* run_thread(void* row) {
  const record::ThreadStart start = record::open_row(static_cast<record::Row*>(row));
  return start.routine(start.argument);
}

// A row costs a file, which a program that starts threads all the time cannot afford.
bool is_within_limit() {
  constexpr uint64_t max_threads = 256;
  static std::atomic<uint64_t> started;
  const uint64_t earlier = started++;
  if (earlier == max_threads) {
    const record::Undisturbed undisturbed;
    record::notice("many threads",
                   "a process has started " + std::to_string(max_threads) +
                       " threads; from here on, a thread gets a row only if it records something");
  }
  return earlier < max_threads;
}

void notice_unseen_openmp(void* (*routine)(void*)) {
  const record::Undisturbed undisturbed;
  const std::string_view library = record::module_at(reinterpret_cast<uintptr_t>(routine));
  const auto is = [&](const char* name) { return library.find(name) != std::string_view::npos; };
  if (is_openmp_tool || !(is("libgomp") || is("libomp") || is("libiomp") || is("libnvomp"))) return;
  static std::atomic<bool> is_told;
  if (!is_told.exchange(true)) record::describe({{format::attribute::unseen_openmp, "1"}});
  if (!is("libgomp") || dlsym(RTLD_DEFAULT, "__kmpc_fork_call") != nullptr) return;
  dlerror();
  record::notice("libgomp",
                 "OpenMP goes unrecorded: GCC's libgomp has no interface for tools. `weft run "
                 "--openmp` uses LLVM's libomp instead");
}

}  // namespace
}  // namespace weft

WEFT_FIND_NEXT(pthread_create);

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's names are reserved.
extern "C" [[gnu::visibility("default")]] int pthread_create(pthread_t* thread,
                                                             const pthread_attr_t* attributes,
                                                             void* (*routine)(void*),
                                                             void* argument) noexcept {
  using namespace weft;
  const auto next = WEFT_NEXT(pthread_create);
  // The threads that MPI starts for itself, inside a call or from one of them, are not the
  // program's.
  const bool is_followed = record::follows_new_threads() && record::writer.scope == 0 &&
                           !has_thread_sanitizer() && is_within_limit();
  record::Row* row = is_followed ? record::prepare_row({routine, argument}) : nullptr;
  if (row == nullptr) return next(thread, attributes, routine, argument);
  notice_unseen_openmp(routine);
  record::append(event::ThreadCreate{-1, reinterpret_cast<uint64_t>(routine)});
  const int result = next(thread, attributes, run_thread, row);
  if (result != 0) record::discard_row(row);
  return result;
}
