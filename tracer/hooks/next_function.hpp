// Finds the C library's function that a hook stands in front of.
#pragma once

#include <dlfcn.h>

#define WEFT_LOOK_UP(function) reinterpret_cast<decltype(&(function))>(dlsym(RTLD_NEXT, #function))

// dlsym waits for any dlopen in progress, whose constructors may be waiting for this thread. So
// the look-up is made when the tracer is loaded.
#define WEFT_FIND_NEXT(function) static const auto next_##function = WEFT_LOOK_UP(function)

// Other libraries' constructors can run before the tracer's.
#define WEFT_NEXT(function) (next_##function != nullptr ? next_##function : WEFT_LOOK_UP(function))
