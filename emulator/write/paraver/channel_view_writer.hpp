// Writes a view of channels, such as thread or cpu, as ovni numbers it.
#pragma once

#include "emulator/model/view.hpp"
#include "emulator/trace/selection.hpp"
#include "emulator/write/paraver/view_writer.hpp"

namespace weft {

// It takes the view's changes once after each of the rounds.
std::unique_ptr<ViewWriter> make_channel_view_writer(View& view, const Trace& trace,
                                                     const Rounds& rounds,
                                                     const Destination& destination,
                                                     const Selection& selection, Workers& workers);

}  // namespace weft
