// How the recorder reports a failed system call to itself. recorder.cpp catches every one.
#pragma once

#include <cerrno>
#include <string>
#include <system_error>

namespace weft::record {

[[noreturn]] inline void fail(const std::string& what, int error = errno) {
  throw std::system_error(error, std::generic_category(), what);
}

}  // namespace weft::record
