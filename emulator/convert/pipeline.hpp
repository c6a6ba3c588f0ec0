// Emulates round after round, formats the rounds in parallel, and writes them in order.
#pragma once

#include <functional>
#include <span>

#include "emulator/write/paraver/view_writer.hpp"

namespace weft {

// `emulate_round` returns false when there was none left. The writers have their rounds ready at
// the same times. Only a few rounds exist at once, and the output does not depend on `threads`; 0
// means one for each CPU. Workers that are not alone use one each.
void run_pipeline(const std::function<bool()>& emulate_round, std::span<ViewWriter* const> writers,
                  const Rounds& rounds, int threads, const Workers& workers);

}  // namespace weft
