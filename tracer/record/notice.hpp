// The tracer's messages to the user.
#pragma once

#include <string>
#include <string_view>

namespace weft::record {

// Prints "weft: message" on stderr, once for each topic among a launch's processes on this host.
// Returns whether the topic is new in this process.
bool notice(std::string_view topic, const std::string& message);

// Whether no other living process of the launch on this host has asked about the topic.
bool is_first_on_host(size_t topic);

}  // namespace weft::record
