// Writes a view of channels, such as thread or cpu, as ovni numbers it.
#pragma once

#include "emulator/model/view.hpp"
#include "emulator/read/selection.hpp"
#include "emulator/write/view_writer.hpp"

namespace weft {

std::unique_ptr<ViewWriter> make_channel_view_writer(View& view,
                                                     const std::filesystem::path& folder,
                                                     int64_t date, const Selection& selection);

}  // namespace weft
