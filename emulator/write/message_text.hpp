// Messages, collectives and definitions as tables of text.
#pragma once

#include <cstdio>

#include "emulator/mpi/model.hpp"
#include "emulator/mpi/run.hpp"

namespace weft {

// Such as "rank 1 to rank 0, tag 7, 40 bytes, on MPI_COMM_WORLD: MPI_Send at ring.c:12, 1.20 ms: no
// receive is recorded".
std::string describe_unmatched(const mpi::Run& run, const mpi::Model& model,
                               const mpi::Envelope& envelope, const mpi::Half& half, bool is_send,
                               mpi::Mismatch why);

enum class MpiTable : uint8_t { messages, collectives, communicators, datatypes };

// A header line and then a line a row, with tabs between the columns.
void write_mpi_table(const mpi::Run& run, MpiTable table, std::FILE* out, Anomalies& anomalies);

}  // namespace weft
