// How a back end reaches its MPI without being linked to it.
//
// The files in this folder are compiled once for each ABI, in the namespace WEFT_ABI.
#pragma once

#include "pmpi_wrappers/loaded_mpi.hpp"
#include "pmpi_wrappers/roles/mpi_header.h"

#define WEFT_CACHED_SYMBOL(Type, name)                     \
  ([] {                                                    \
    static std::atomic<void*> cache;                       \
    void* address = cache.load(std::memory_order_relaxed); \
    if (address == nullptr) [[unlikely]]                   \
      cache = address = weft::pmpi::mpi_symbol(name);      \
    return reinterpret_cast<Type>(address);                \
  }())

// The tracer's own queries: WEFT_PMPI(Comm_rank)(comm, &rank). They are local and send nothing.
#define WEFT_PMPI(function) WEFT_CACHED_SYMBOL(decltype(&PMPI_##function), "PMPI_" #function)

// Open MPI's predefined handles are the addresses of its global objects.
#ifdef OPEN_MPI
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(Type, global) WEFT_CACHED_SYMBOL(Type, #global)
#endif
