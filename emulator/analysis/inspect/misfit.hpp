// Whether the data that one call gives fit what another expects.
#pragma once

#include "emulator/analysis/inspect/problems.hpp"

namespace weft {

struct Misfit {
  ProblemKind kind;
  bool is_error;
  bool sizes_differ;  // So that MPI may fail, or wait for ever.
  std::string how;    // "40 B against 20 B", or the first item that differs.
};

// A receive may have room to spare. The members of a collective may not.
enum class Fit : uint8_t { within, exactly };

std::optional<Misfit> find_misfit(const mpi::Datatypes& datatypes, const mpi::Amount& given,
                                  const mpi::Amount& expected, Fit fit);

}  // namespace weft
