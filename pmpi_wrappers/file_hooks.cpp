// A thread can be cancelled in these functions, so the file is compiled without exceptions.
#include "pmpi_wrappers/file_hooks.hpp"

#include <fcntl.h>
#include <sys/uio.h>

#include <algorithm>
#include <atomic>
#include <cstdarg>
#include <cstdio>
#include <cstring>

#include "pmpi_wrappers/fatal_errors.hpp"
#include "pmpi_wrappers/libraries.hpp"
#include "tracer/record/file_calls.hpp"
#include "tracer/record/file_names.hpp"
#include "tracer/record/undisturbed.hpp"

namespace weft::pmpi {
namespace {

using record::FileCall;
using record::FileOperation;

// An allocator may open files before the tracer's constructors have run, and must not be entered
// again by the look-up.
class Next {
 public:
  constexpr explicit Next(const char* name) : name_(name) {}

  void* find() {
    if (address_.load(std::memory_order_relaxed) == nullptr) [[unlikely]] {
      const record::KeptErrno kept;
      address_ = next_definition(name_);
    }
    return address_.load(std::memory_order_relaxed);
  }
  template <class Function>
  Function* as(Function* /*hook*/) {
    return reinterpret_cast<Function*>(find());
  }

 private:
  const char* name_;
  std::atomic<void*> address_ = nullptr;
};

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the C library's names.
#define WEFT_OTHER(name) constinit Next next_##name(#name);
#define WEFT_ON_DESCRIPTOR(name, ...) WEFT_OTHER(name)
#define WEFT_ON_NAME(name, ...) WEFT_OTHER(name)
#define WEFT_OPEN(name, ...) WEFT_OTHER(name)
#include "pmpi_wrappers/file_hooks.def"
constinit Next next_stdio_read("_IO_file_read"), next_stdio_write("_IO_file_write"),
    next_stdio_close("_IO_file_close");

// The look-up takes a lock, which a signal handler or the child of a fork must not need.
[[gnu::constructor]] void find_next_functions() {
#define WEFT_OTHER(name) next_##name.find();
#define WEFT_ON_DESCRIPTOR(name, ...) WEFT_OTHER(name)
#define WEFT_ON_NAME(name, ...) WEFT_OTHER(name)
#define WEFT_OPEN(name, ...) WEFT_OTHER(name)
#include "pmpi_wrappers/file_hooks.def"
}

[[gnu::always_inline]] inline auto on_descriptor(FileOperation operation, record::Origin origin,
                                                 int descriptor, size_t size, auto call_next) {
  FileCall call(operation, origin, descriptor, size);
  if (operation == FileOperation::close) record::forget_descriptors(descriptor, descriptor);
  const auto result = call_next();
  call.end(operation == FileOperation::read || operation == FileOperation::write ? result : 0);
  return result;
}

ssize_t stdio_read(FILE* stream, void* data, ssize_t size) {
  return on_descriptor(FileOperation::read, WEFT_ORIGIN(), stream->_fileno, size,
                       [&] { return next_stdio_read.as(stdio_read)(stream, data, size); });
}

ssize_t stdio_write(FILE* stream, const void* data, ssize_t size) {
  notice_fatal_message(stream, {static_cast<const char*>(data), static_cast<size_t>(size)});
  return on_descriptor(FileOperation::write, WEFT_ORIGIN(), stream->_fileno, size,
                       [&] { return next_stdio_write.as(stdio_write)(stream, data, size); });
}

int stdio_close(FILE* stream) {
  return on_descriptor(FileOperation::close, WEFT_ORIGIN(), stream->_fileno, 0,
                       [&] { return next_stdio_close.as(stdio_close)(stream); });
}

constinit std::atomic<bool> follows_stdio = false;

// A descriptor gets a name only if its closing will be seen. The mode "m" has a table of its own.
[[gnu::always_inline]] inline FILE* open_stream(record::Origin origin, const char* name,
                                                const char* mode, auto call_next) {
  FileCall call(FileOperation::open, origin);
  FILE* stream = call_next();
  const bool is_followed = stream != nullptr && follows_stdio && std::strchr(mode, 'm') == nullptr;
  call.end(AT_FDCWD, name, is_followed ? stream->_fileno : -1);
  return stream;
}

int forgetting(int descriptor) {
  if (descriptor >= 0) record::forget_descriptors(descriptor, descriptor);
  return descriptor;
}

}  // namespace

void follow_stdio() {
  constexpr size_t table_size = 21;  // Of struct _IO_jump_t.
  const std::array<std::pair<void*, void*>, 3> hooks = {
      {{next_stdio_close.find(), reinterpret_cast<void*>(stdio_close)},
       {next_stdio_read.find(), reinterpret_cast<void*>(stdio_read)},
       {next_stdio_write.find(), reinterpret_cast<void*>(stdio_write)}}};
  with_libraries([&](const Libraries& all) {
    const Library* libc = all.at_address(hooks[0].first);
    const auto follow = [&](const char* name) {
      auto** table = static_cast<void**>(libc->definition(name));
      return table != nullptr && std::ranges::all_of(hooks, [&](const auto& hook) {
               return libc->replace({table, table_size}, hook.first, hook.second);
             });
    };
    if (libc != nullptr && follow("_IO_wfile_jumps") && follow("_IO_file_jumps"))
      follows_stdio = true;
  });
}

// Each hook has a name of its own in C++, since the headers declare and rename the library's.
#define WEFT_HOOK(result, name, parameters)                                    \
  [[gnu::visibility("default")]] result hook_##name parameters __asm__(#name); \
  result hook_##name parameters
#define WEFT_CALL_NEXT(name) next_##name.as(hook_##name)
#define WEFT_LIST(...) __VA_ARGS__

#define WEFT_OTHER(name)
#define WEFT_ON_DESCRIPTOR(name, result, parameters, arguments, operation, size) \
  WEFT_HOOK(result, name, parameters) {                                          \
    return on_descriptor(FileOperation::operation, WEFT_ORIGIN(), fd, size,      \
                         [&] { return WEFT_CALL_NEXT(name) arguments; });        \
  }
#define WEFT_ON_NAME(function, parameters, arguments, operation, folder) \
  WEFT_HOOK(int, function, parameters) {                                 \
    FileCall call(FileOperation::operation, WEFT_ORIGIN());              \
    const int result = WEFT_CALL_NEXT(function) arguments;               \
    call.end(folder, name, result);                                      \
    return result;                                                       \
  }
#define WEFT_OPEN(function, parameters, arguments, folder)                            \
  WEFT_HOOK(int, function, (WEFT_LIST parameters, int flags, ...)) {                  \
    va_list rest;                                                                     \
    va_start(rest, flags);                                                            \
    const bool has_mode = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE; \
    const mode_t mode = has_mode ? va_arg(rest, mode_t) : 0;                          \
    va_end(rest);                                                                     \
    FileCall call(FileOperation::open, WEFT_ORIGIN());                                \
    const int result = WEFT_CALL_NEXT(function)(WEFT_LIST arguments, flags, mode);    \
    call.end(folder, name, result);                                                   \
    return result;                                                                    \
  }
#include "pmpi_wrappers/file_hooks.def"

WEFT_HOOK(FILE*, fopen, (const char* name, const char* mode)) {
  return open_stream(WEFT_ORIGIN(), name, mode, [&] { return WEFT_CALL_NEXT(fopen)(name, mode); });
}

WEFT_HOOK(FILE*, fopen64, (const char* name, const char* mode)) {
  return open_stream(WEFT_ORIGIN(), name, mode,
                     [&] { return WEFT_CALL_NEXT(fopen64)(name, mode); });
}

// It first flushes the old file, so it is no call of its own. The new one is named at its first
// use.
WEFT_HOOK(FILE*, freopen, (const char* name, const char* mode, FILE* stream)) {
  const int descriptor = stream->_fileno;
  stream = WEFT_CALL_NEXT(freopen)(name, mode, stream);
  forgetting(descriptor);
  return stream;
}

WEFT_HOOK(FILE*, freopen64, (const char* name, const char* mode, FILE* stream)) {
  const int descriptor = stream->_fileno;
  stream = WEFT_CALL_NEXT(freopen64)(name, mode, stream);
  forgetting(descriptor);
  return stream;
}

WEFT_HOOK(int, dup2, (int from, int to)) { return forgetting(WEFT_CALL_NEXT(dup2)(from, to)); }

WEFT_HOOK(int, dup3, (int from, int to, int flags)) {
  return forgetting(WEFT_CALL_NEXT(dup3)(from, to, flags));
}

// glibc has these two from 2.34 on. On an older one, a program that looks for them finds the hooks.
WEFT_HOOK(int, close_range, (unsigned first, unsigned last, int flags)) {
  if (next_close_range.find() == nullptr) {
    errno = ENOSYS;
    return -1;
  }
  record::forget_descriptors(first, last);
  return WEFT_CALL_NEXT(close_range)(first, last, flags);
}

WEFT_HOOK(void, closefrom, (int first)) {
  record::forget_descriptors(std::max(first, 0), UINT32_MAX);
  if (next_closefrom.find() != nullptr) return WEFT_CALL_NEXT(closefrom)(first);
  for (int descriptor = std::max(first, 0), end = getdtablesize(); descriptor < end; ++descriptor)
    WEFT_CALL_NEXT(close)(descriptor);
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

}  // namespace weft::pmpi
