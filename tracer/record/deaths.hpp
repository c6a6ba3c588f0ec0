// Records why a process dies, which tells it from those that the launcher then kills.
#pragma once

#include <csignal>

#include "tracer/events/payloads.hpp"

namespace weft::record {

// Safe in a signal handler. Only a process's first counts.
void note_death(event::Death death) noexcept;

// Stands in for the default action of each signal of a crash that has no handler by now.
void watch_for_crashes() noexcept;
// For the hooks of the C library: to the program, that handler is the default action.
bool is_crash_handler(sighandler_t handler) noexcept;
// The handlers of MPIs and language runtimes end by raising their signal with the default action.
void before_raising(int signal) noexcept;

}  // namespace weft::record
