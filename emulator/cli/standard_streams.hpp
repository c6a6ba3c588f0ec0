// Standard input, output and error, any of which may be closed or full.
#pragma once

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>

namespace weft::cli {

// Keeps files from getting the number of a closed one, and with it the text that is printed there.
// Reading and writing still fail, and a program that weft starts finds the descriptor closed.
inline void reserve_standard_descriptors() {
  for (const int number : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(number, F_GETFD) < 0) open("/dev/null", O_PATH | O_CLOEXEC);
  }
}

// Prints to stderr. Unlike fmt::print it ignores a failure, which could be told to nobody.
template <class... Arguments>
void print_notice(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  std::fputs(fmt::format(format, std::forward<Arguments>(arguments)...).c_str(), stderr);
}

}  // namespace weft::cli
