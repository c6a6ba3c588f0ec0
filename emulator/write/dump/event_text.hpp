// Writes events as text, for `weft dump`.
#pragma once

#include <cstdio>

#include "emulator/order/merge.hpp"

namespace weft {

// A line an event: time, thread, code, meaning and fields.
void write_events(const Trace& trace, Merge& merge, std::FILE* out);

// A line a code, the most frequent first: code, count and meaning.
void write_event_counts(Merge& merge, std::FILE* out);

}  // namespace weft
