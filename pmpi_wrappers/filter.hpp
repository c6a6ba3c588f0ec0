// Which functions the user wants recorded.
#pragma once

#include "tracer/events/mpi_functions.hpp"

namespace weft::pmpi {

bool is_selected(mpi::Function function);

// The calls that start and end a run are left out by no setting.
constexpr bool ends_mpi(mpi::Function function) {
  using enum mpi::Function;
  return function == MPI_Finalize_ || function == MPI_Session_finalize_ || function == MPI_Abort_;
}

}  // namespace weft::pmpi
