// Records OpenMP through OMPT, as events of ovni's openmp model.
#pragma once

#include <atomic>

namespace weft {

// Whether a runtime has taken the tracer as its tool.
inline constinit std::atomic<bool> is_openmp_tool = false;

}  // namespace weft
