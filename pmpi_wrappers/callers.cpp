#include "pmpi_wrappers/callers.hpp"

#include <dlfcn.h>

#include <algorithm>

#include "pmpi_wrappers/call.hpp"
#include "tracer/record/notice.hpp"
#include "tracer/record/settings.hpp"
#include "tracer/record/undisturbed.hpp"

namespace weft::pmpi {
namespace {

constexpr int deepest = 32;
// The frames of the tracer, and of a Fortran binding, that lie inside the site.
constexpr int most_inner_frames = 10;

struct Unwinder {
  int depth = record::number_setting(variable::stack_depth, 1, deepest);
  int (*backtrace)(void**, int) = nullptr;

  // Loaded privately: libunwind also defines the functions that C++ exceptions use.
  Unwinder() {
    if (depth == 1) return;
    if (void* library = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL)) {
      backtrace = reinterpret_cast<decltype(backtrace)>(dlsym(library, "unw_backtrace"));
    }
    if (backtrace != nullptr) return;
    record::notice(variable::stack_depth.name, std::string(variable::stack_depth.name) +
                                                   " needs libunwind (" + dlerror() +
                                                   "); only call sites are recorded");
  }
};

const Unwinder& unwinder() {
  static const Unwinder loaded;
  return loaded;
}

}  // namespace

bool wants_callers() { return unwinder().backtrace != nullptr; }

void record_callers(uint64_t site) {
  const record::KeptErrno kept;
  uint64_t frames[most_inner_frames + deepest];
  const int depth = unwinder().depth;
  uint64_t* const end =
      frames + unwinder().backtrace(reinterpret_cast<void**>(frames), most_inner_frames + depth);
  const uint64_t* own = std::find(frames, end, site);
  if (own == end) return;
  for (const uint64_t caller : std::span(own + 1, std::min<size_t>(end - own, depth) - 1)) {
    make_known(caller);
    record::append_fact(event::Caller{caller});
  }
}

}  // namespace weft::pmpi
