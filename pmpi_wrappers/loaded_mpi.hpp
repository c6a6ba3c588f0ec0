// Finds the MPI that the process has loaded, also where a plug-in has it to itself.
//
// Nothing here takes a lock of its own, as the caller may be a library's constructor, which runs
// under the loader's lock.
#pragma once

#include <atomic>
#include <string>

namespace weft::pmpi {

// The definition that a call from `site` would reach without libtrace.so, or null. Its library
// stays loaded from then on.
void* next_definition(const char* name, const void* site);

// A function or object of the MPI library, or null.
void* mpi_symbol(const char* name);
// The same, without a search of other libraries: dlopen runs the constructors of one again if its
// destructors have run.
void* mpi_symbol_at_exit(const char* name);

// False for the builds of MPICH and Open MPI that have the MPI 5 standard ABI in place of their
// own.
bool has_native_abi();

// Whether a library of MPI's own holds the address.
bool is_inside_mpi(const void* address);

// The path of the loaded file that holds the address; empty if there is none.
std::string file_at(const void* address);

bool is_inside_weft(const void* address);

}  // namespace weft::pmpi
