// Which paths the loader's variables can hold.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace weft::loader {

// The loader replaces these, as ld.so(8) says.
inline bool has_token(std::string_view path) {
  return std::ranges::any_of(std::array{"$ORIGIN", "$LIB", "$PLATFORM", "${"},
                             [&](const char* token) { return path.find(token) != path.npos; });
}

// Whether the loader takes a path in LD_PRELOAD as it stands. There is no way to quote.
inline bool fits_in_preload(std::string_view path) {
  return path.find_first_of(" :") == path.npos && !has_token(path);
}

// The same for a folder in LD_LIBRARY_PATH.
inline bool fits_in_library_path(std::string_view path) {
  return path.find_first_of(":;") == path.npos && !has_token(path);
}

}  // namespace weft::loader
