// The process's recording: when it starts and stops, and which threads have a stream.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <utility>

#include "tracer/format/layout.hpp"

namespace weft::record {

enum class State : uint8_t {
  idle,  // Nothing has been written.
  recording,
  stopped,  // For good: after trouble, at exit, or in the child of a recording process.
};

State state() noexcept;

// Starts recording, if idle, with the calling thread running since `first_clock`.
void start(uint64_t first_clock) noexcept;

// The same for a hook that comes before MPI, or in a program that has none.
void start_without_mpi() noexcept;
// The same for a runtime that records the calling thread's life cycle itself, in nanoseconds.
void start_for_runtime() noexcept;
// From here on, a new thread gets a stream only when it records something.
void leave_threads_to_runtime() noexcept;
// Whether the threads that the calling thread starts are to call open_stream.
bool follows_new_threads() noexcept;
void open_stream() noexcept;

void stop_for_lack_of_memory() noexcept;

// These act on the calling thread's stream.
void describe(
    std::initializer_list<std::pair<std::string_view, std::string_view>> attributes) noexcept;
void add_landmark(const format::Landmark& landmark) noexcept;
void flush() noexcept;

// Before a spawn. A process that was started without a launcher has had one started for it by now.
void expect_spawned_jobs() noexcept;

// Some thread's CPU binding may have changed. The caller looks now, the others at their next event.
void affinity_changed() noexcept;

// How many streams this process has opened.
int stream_count() noexcept;

}  // namespace weft::record
