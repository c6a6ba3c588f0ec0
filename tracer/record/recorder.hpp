// The process's recording: when it starts and stops, and which threads have a stream.
#pragma once

#include <atomic>
#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <utility>

#include "tracer/format/layout.hpp"

namespace weft::record {

enum class State : uint8_t {
  idle,  // Nothing has been written.
  recording,
  forked,   // In the child of a recording process. Only a start of MPI records again.
  stopped,  // For good: after trouble, at exit, or in the child of a rank.
};

State state() noexcept;
// By MPI_Pcontrol. Marks and OpenMP's events go on.
inline constinit std::atomic<bool> is_paused = false;

// False in the child of a vfork.
bool is_recording_process() noexcept;

// Makes the process a rank. Starts recording, if need be, with the calling thread running since
// `first_clock`.
void start(uint64_t first_clock) noexcept;

// The same for a hook that comes before MPI, or in a program that has none.
void start_without_mpi() noexcept;
// The same for a runtime that records the calling thread's life cycle itself, in nanoseconds.
void start_for_runtime() noexcept;
// From here on, a new thread gets a stream only when it records something.
void leave_threads_to_runtime() noexcept;
// Whether the threads that the calling thread starts are to get a row.
bool follows_new_threads() noexcept;

// Whether the calling thread records, by the tracer's own clock.
bool may_record_in_handler() noexcept;

// A thread's own function, and its stream, which its creator has allocated.
struct ThreadStart {
  void* (*routine)(void*);
  void* argument;
};
struct Row;
Row* prepare_row(ThreadStart start) noexcept;  // Null if that fails.
void discard_row(Row* row) noexcept;           // If the thread could not be started.
ThreadStart open_row(Row* row) noexcept;       // On the new thread.

void stop_for_lack_of_memory() noexcept;
void stop_for(const char* cause) noexcept;
// Tells the user, and the trace's reader, that something goes unrecorded.
void report_gap(std::string_view topic, const std::string& sentence) noexcept;

// These act on the calling thread's stream.
void describe(
    std::initializer_list<std::pair<std::string_view, std::string_view>> attributes) noexcept;
void note_mpi_call() noexcept;
void flush() noexcept;

// See kept_binaries.hpp. The end of the process does it again, for those of the samples.
void keep_binaries() noexcept;

// No rank of the job is yet to start.
void all_ranks_have_joined() noexcept;
// Once MPI has started, and before a spawn. For a process without a launcher, MPI may have set one
// up by then, whose key the processes that it starts will have.
void expect_descendants() noexcept;

// Some thread's CPU binding may have changed. The caller looks now, the others at their next event.
void affinity_changed() noexcept;
// Records the CPU that the thread is on, if it has moved since the last time.
void note_cpu() noexcept;

// How many streams this process has opened.
int stream_count() noexcept;

}  // namespace weft::record
