// The error that ends a command. Its text names the file and the cause.
#pragma once

#include <fmt/format.h>

#include <stdexcept>

namespace weft {

class Refusal : public std::runtime_error {
 public:
  template <class... Arguments>
  explicit Refusal(fmt::format_string<Arguments...> format, Arguments&&... arguments)
      : std::runtime_error(fmt::format(format, std::forward<Arguments>(arguments)...)) {}
};

}  // namespace weft
