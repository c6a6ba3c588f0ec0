// Calls that come through a Fortran binding.
//
// The binding turns handles, markers and array descriptors into C's, and calls the C function. So
// weft only notes the Fortran call's name and site, and has the binding's C calls come through its
// own wrappers: one of those is the user's call, and is recorded once, with true C arguments.
#pragma once

#include "pmpi_wrappers/libraries.hpp"
#include "pmpi_wrappers/symbols.hpp"

namespace weft::pmpi {

bool is_binding(const Library& library);

// Makes the loaded bindings call weft's C wrappers where they would call PMPI_ functions. False if
// the library at `definition` is no binding of the traced MPI.
bool adopt_bindings(const void* definition);
void forget_unloaded_bindings(const Libraries& all);
bool is_inside_binding(uint64_t address);

// Returns the function that a symbol's entry must now jump to. It records the call itself if no C
// wrapper does, so it also serves C functions that have no wrapper.
void* begin_binding_call(size_t symbol, const void* site);

}  // namespace weft::pmpi
