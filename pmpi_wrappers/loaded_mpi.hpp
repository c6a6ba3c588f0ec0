// Finds where a call would lead without libtrace.so, and whether that is an MPI that can be traced.
//
// One MPI is traced: the first of a known ABI that a call of the program reaches. Nothing here
// takes a lock of its own, as the caller may be a constructor, which runs under the loader's lock.
// Nor does it call the loader, as the caller may be a thread that such a constructor waits for.
#pragma once

#include <string>

#include "pmpi_wrappers/back_end.hpp"
#include "pmpi_wrappers/libraries.hpp"
#include "pmpi_wrappers/symbols.hpp"

namespace weft::pmpi {

struct Destination {
  void* address = nullptr;  // Null if nothing defines the symbol.
  bool is_global = false;   // All callers reach it, for good. Else it depends on the caller.
  bool is_traced = false;   // It belongs to the traced MPI, or to a tool in front of that.
  std::string refusal;      // If not, why its calls go unrecorded.
};
Destination destination_of(const Symbol& symbol, const void* site);

// Null until a call has reached the traced MPI.
const BackEnd* traced_back_end();

// The traced MPI's library. Null if there is none yet, or no longer.
const Library* traced_library();
// Whether the program opened it, and so may unload it.
bool is_traced_mpi_opened();
// True if it has just been found to be gone. From then on no MPI is traced.
bool forget_unloaded_mpi(const Libraries& all);

// A function of the traced MPI, or null.
void* mpi_function(const char* name);
// The same for an object, whose one live copy may be the executable's.
void* mpi_object(const char* name);

// Whether a library of the traced MPI's own holds the address.
bool is_inside_mpi(const void* address);

// False for what belongs to an MPI other than the traced one.
bool may_serve_traced_mpi(const Libraries& all, const Library& library);

// Whether several libraries define MPI's functions, so that two callers may reach different ones.
bool has_several_mpis(const Libraries& all);

}  // namespace weft::pmpi
