// Corrects where other libraries' references to MPI lead, where preloading alone gets that wrong.
#pragma once

#include "pmpi_wrappers/libraries.hpp"

namespace weft::pmpi {

// The library calls PMPI_ functions on the program's behalf: they are to come through the wrappers.
void follow_pmpi_calls(const Library& library);

// A weak reference asks whether the MPI has a function, and must not find libtrace.so's entry if it
// has not. This corrects those of the library at `site`.
void correct_weak_references(const void* site);

// The library at `site` has an MPI to itself which is not the traced one. Its calls are to go
// there.
void bypass_tracer(const void* site);

// The plug-in was opened with RTLD_DEEPBIND, which binds it past libtrace.so. False if it stays so.
bool follow_deep_plugin(const void* inside);

}  // namespace weft::pmpi
