// The tracer's messages to the user.
#pragma once

#include <string>
#include <string_view>

namespace weft::record {

// Prints "weft: message" on stderr, once for each topic among a launch's processes on this host.
// Returns whether the topic is new in this process.
bool notice(std::string_view topic, const std::string& message);

}  // namespace weft::record
