// Which package of the system a binary is from.
#pragma once

#include <string>

namespace weft {

// Empty unless dpkg on this machine has installed it.
std::string package_of(const std::string& binary);

}  // namespace weft
