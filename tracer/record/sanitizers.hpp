// Lets programs that are built with a sanitizer be traced.
#pragma once

namespace weft {

// If so, a new thread must not allocate before the sanitizer's own start routine has run.
bool has_thread_sanitizer();
// ASan does not see the exceptions of a static libstdc++, and would keep their frames poisoned.
void forget_unwound_frames();

}  // namespace weft
