// What is wrong with one call by itself.
#pragma once

#include "emulator/analysis/inspect/problems.hpp"

namespace weft {

struct Fault {
  ProblemKind kind;
  std::string text;  // A clause.
  bool is_error = true;
};

// A call that has failed also gets the faults that are only likely.
std::optional<Fault> find_fault(const Wording& wording, const mpi::DescribedCall& call,
                                bool has_failed);

}  // namespace weft
