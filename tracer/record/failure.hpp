// How the recorder reports a failed system call to itself. recorder.cpp catches every one.
#pragma once

#include <sys/resource.h>

#include <cerrno>
#include <string>
#include <system_error>

namespace weft::record {

[[noreturn]] inline void fail(const std::string& what, int error = errno) {
  throw std::system_error(error, std::generic_category(), what);
}

// Growing a file past the limit would raise SIGXFSZ, which kills the application.
inline bool exceeds_size_limit(off_t size) {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 && static_cast<rlim_t>(size) > limit.rlim_cur;
}

[[noreturn]] inline void fail_for_size_limit(const std::string& path) {
  fail("cannot write " + path + " (ulimit -f)", EFBIG);
}

}  // namespace weft::record
