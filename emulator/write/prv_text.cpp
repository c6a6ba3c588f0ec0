#include "emulator/write/prv_text.hpp"

#include <fmt/chrono.h>

namespace weft {

std::string prv_header(int64_t date, int64_t duration) {
  return fmt::format("#Paraver ({:%d/%m/%Y at %H:%M}):{:020}_ns", fmt::gmtime(date), duration);
}

}  // namespace weft
