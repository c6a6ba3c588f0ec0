// The manual's list of events, made from the event tables.
#pragma once

#include <string>

namespace weft {

std::string event_manual();

}  // namespace weft
