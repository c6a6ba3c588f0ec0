// What input may claim. Past these it is refused; docs/limits.md lists them for users.
#pragma once

#include <cstdint>

namespace weft::limit {

constexpr int32_t ranks = 1 << 24;
// These cost memory without taking room in the trace.
constexpr int32_t untraced_ranks = 1 << 20;
constexpr int64_t untraced_members = 1 << 26;   // Summed over the communicators.
constexpr int64_t dropped_envelopes = 1 << 23;  // With more sends than receives, or the reverse.
constexpr int32_t paraver_threads = 1 << 20;
constexpr int32_t cpus_of_a_host = 8192;

constexpr uint64_t text_mib = 64;  // Of a file that is read whole, a line, or an event.
constexpr int json_depth = 64;

}  // namespace weft::limit
