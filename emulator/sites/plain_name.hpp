// A function's name as its author wrote it.
#pragma once

#include <string>

namespace weft {

// Of a symbol: `Solver<double>::step` or `physics::radiation`, without parameters, a result, or
// the marks that a compiler gives to its copies.
std::string plain_name(std::string_view symbol);

inline bool is_of_cpp_library(std::string_view name) {
  return name.starts_with("std::") || name.starts_with("__gnu_cxx::");
}

}  // namespace weft
