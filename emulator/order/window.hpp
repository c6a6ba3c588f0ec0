// Lets a pass leave out what its selection does not depend on.
//
// Pairing counts messages from the start. But if all ranks meet without an open request, and as
// many receives as sends have been started, then no message is under way. The traffic before such a
// landmark can be left out whole, and the rest pairs as it would have.
#pragma once

#include "emulator/trace/selection.hpp"
#include "emulator/workers/workers.hpp"

namespace weft {

struct Window : Selection {
  std::vector<Shortcut> shortcuts;  // By thread, for this worker's; or empty.
};

Window find_window(const Trace& trace, const Selection& selection, Workers& workers);

// A thread's events, with the shortcut that the options have for it.
std::unique_ptr<StreamReader> open_stream(const Trace& trace, ThreadId thread, ReadOptions options,
                                          Anomalies& anomalies);

}  // namespace weft
