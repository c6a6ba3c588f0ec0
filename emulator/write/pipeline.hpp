// Emulates window after window, formats the windows in parallel, and writes them in order.
#pragma once

#include <functional>
#include <span>

#include "emulator/write/view_writer.hpp"

namespace weft {

// `emulate_window` returns false once the events have ended. Only a few windows exist at a time,
// and the output does not depend on `workers`; 0 means one for each CPU.
void run_pipeline(const std::function<bool()>& emulate_window, std::span<ViewWriter* const> writers,
                  int workers);

}  // namespace weft
