// What the MPI standard says of a function's way of waiting.
#pragma once

#include <string>

#include "tracer/events/mpi_functions.hpp"

namespace weft::mpi {

// What ties a call to other processes.
enum class Flow : uint8_t {
  // The way that the data of a collective go.
  barrier,
  all_to_all,
  from_root,
  to_root,
  prefix,
  neighbours,
  // The collectives of windows and files.
  window_creation,
  window_freeing,
  fence,
  file,
  // One end of a message.
  out,
  in,
  // What a call needs of one partner, without a message.
  neighbour,
  post,
  complete,
  lock,
  progress,
  // Among OpenMP's threads.
  team,
  mutex,
};

enum class SendMode : uint8_t { standard, synchronous, buffered };

// What may keep a call from returning.
enum class Waiting : uint8_t {
  unassigned,
  nothing,           // It is local, or only starts an operation.
  parts,             // Its messages, its collective, or those of the requests that it waits for.
  polls,             // It returns at once, but a loop of it waits.
  split_collective,  // The collective that its file has begun.
  members,           // The others that make a persistent collective, or a communicator of a group.
  freeing,           // The others that free its communicator.
  leaders,           // Its collective, and then the leaders of both sides.
  epoch,             // A post, a completion or a lock of its window.
  buffer,            // The receivers of its buffered sends.
  finalize,
  unseen,  // Its collective, if it has one, and something that no trace shows.
};

struct Semantics {
  std::string operation;  // "Bcast" for MPI_Ibcast_c and MPI_Bcast_init too.
  Flow flow = Flow::all_to_all;
  Waiting waiting = Waiting::unassigned;
  SendMode send_mode = SendMode::standard;
  bool relays_whole = false;   // Each step of its tree carries all the data, and not a share.
  bool has_one_count = false;  // All members of its all-to-all move data, if one does.
  bool starts_mpi = false;
  bool accesses_window = false;
  bool joins_its_handle = false;  // It is collective over the group of a window or a file.
  bool communicates = false;      // It sends, receives, completes or is collective.
  bool waits_for_any = false;     // One of its requests is enough.
  bool returns_at_once = false;   // It starts an operation, or polls.
};

constexpr bool is_of_handles(Flow flow) {
  return flow >= Flow::window_creation && flow <= Flow::file;
}

const std::array<Semantics, function_limit>& all_semantics();
inline const Semantics& semantics_of(Function function) {
  static const Semantics* const table = all_semantics().data();
  return table[static_cast<size_t>(function)];
}

}  // namespace weft::mpi
