// What the ABI-neutral code needs of the code built for one MPI ABI.
#pragma once

#include <cstddef>

namespace weft::pmpi {

struct BackEnd {
  bool (*fits)();                      // Whether the loaded MPI has this ABI.
  void* (*wrapper_of)(size_t symbol);  // Null if the MPI that weft was built with lacks it.
  bool (*world_is_running)();
  void (*describe_world)();
};

// Null until an MPI is loaded, and for one that no back end fits.
const BackEnd* fitting_back_end();

}  // namespace weft::pmpi
