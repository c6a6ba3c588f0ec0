// Messages, collectives and definitions as tables of text.
#pragma once

#include <cstdio>

#include "emulator/mpi/model.hpp"
#include "emulator/mpi/run.hpp"

namespace weft {

enum class MpiTable : uint8_t { messages, collectives, communicators, datatypes };

// A header line and then a line a row, with tabs between the columns.
void write_mpi_table(const mpi::Run& run, MpiTable table, std::FILE* out, Anomalies& anomalies);

}  // namespace weft
