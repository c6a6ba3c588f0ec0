// Reads the lines of the program's source that have time.
#pragma once

#include "emulator/write/html/page_data.hpp"

namespace weft {

// The files with the most time first.
std::vector<SourceFile> sources_of(const Measurement& measured, const Report& report);

}  // namespace weft
