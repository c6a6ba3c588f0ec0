// Whether two runs are of one program, and how their circumstances differ.
#pragma once

#include "emulator/analysis/diff/comparison.hpp"

namespace weft {

// False if they share almost none.
bool share_code(const Report& one, const Report& other);

// By the names of Comparison::differences. What one run does not record does not differ.
ByName<Both<std::string>> differences_in_setup(const Report& base, const Report& changed);

}  // namespace weft
