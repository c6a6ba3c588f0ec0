// What the ABI-neutral code needs of the code built for one MPI ABI.
#pragma once

#include <cstdint>

#include <span>

#include "tracer/format/platform.hpp"

namespace weft::pmpi {

struct BackEnd {
  const platform::Abi* abi;
  std::span<const char* const> required_queries;
  void* (*wrapper_of)(size_t symbol);  // Null if no MPI that weft was built with declares it.
  bool (*world_is_running)();
  void (*describe_world)();
  void (*notice_unseen_end)();  // Records an MPI_Finalize that went past the tracer.
  // Its number in mpi_errors.def, or 0. It calls no MPI function.
  uint32_t (*error_class_of)(int code);
};

// Null if this build has none.
const BackEnd* back_end_for(const platform::Abi& abi);

}  // namespace weft::pmpi
