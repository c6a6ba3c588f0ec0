// A study of scaling as one page without scripts: POP's coloured table, and curves.
#pragma once

#include <filesystem>

#include "emulator/analysis/scaling/scaling.hpp"

namespace weft {

void write_scaling_page(const std::filesystem::path& path, const Scaling& scaling);

}  // namespace weft
