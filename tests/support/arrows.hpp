// Writes the two ends of a message, and names the fields of its arrow in a .prv.
#pragma once

#include "tests/support/weft_folder.hpp"

namespace weft::test {

constexpr size_t sender = 3, sent = 5, receiver = 9, received = 12, bytes = 13;

inline void send(Rank& rank, int to, int64_t size, int64_t time) {
  rank.call(mpi::Function::MPI_Send_, time, time + 10, event::Send{world, byte_type, size, to, 0});
}

inline void receive(Rank& rank, int from, int64_t size, int64_t time) {
  rank.call(mpi::Function::MPI_Recv_, time - 10, time,
            event::Receive{world, byte_type, 99, from, 0}, event::Status{from, 0, size});
}

}  // namespace weft::test
