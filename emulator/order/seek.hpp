// Lets the readers of a trace pass over what a window does not depend on.
//
// Pairing counts messages from the start. But if all ranks meet without an open request, and as
// many receives as sends have been started, then no message is under way. The traffic before such a
// landmark can be left out whole, and the rest pairs as it would have.
#pragma once

#include "emulator/trace/trace.hpp"

namespace weft {

// An exchange. From then on, the trace is right only from that time.
void seek(Trace& trace, int64_t time);

}  // namespace weft
