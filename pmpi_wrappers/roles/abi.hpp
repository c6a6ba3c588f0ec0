// How a back end reaches its MPI without being linked to it.
//
// The files in this folder are compiled once for each ABI, in the namespace WEFT_ABI. They take
// only types and constants from its header: what the MPI that runs can do is asked at run time.
#pragma once

#include "pmpi_wrappers/loaded_mpi.hpp"

#ifdef WEFT_STANDARD_ABI
#include "pmpi_wrappers/roles/standard_abi.h"
#else
#include "pmpi_wrappers/roles/mpi_header.h"
#endif

// The MPI that runs may have sessions, though the one that weft was built with has none.
#if !defined(MPI_SESSION_NULL) && defined(OPEN_MPI)
using MPI_Session = struct ompi_instance_t*;
#elif !defined(MPI_SESSION_NULL)
using MPI_Session = int;
#endif

#define WEFT_CACHED_SYMBOL(Type, look_up)                  \
  ([] {                                                    \
    static std::atomic<void*> cache;                       \
    void* address = cache.load(std::memory_order_relaxed); \
    if (address == nullptr) [[unlikely]]                   \
      cache = address = look_up;                           \
    return reinterpret_cast<Type>(address);                \
  }())

namespace weft::pmpi::WEFT_ABI::query {
#define WEFT_QUERY(name, ...) using name = int (*)(__VA_ARGS__);
#define WEFT_OPTIONAL_QUERY WEFT_QUERY
#include "pmpi_wrappers/roles/queries.def"
}  // namespace weft::pmpi::WEFT_ABI::query

// The tracer's own queries: WEFT_PMPI(Comm_rank)(comm, &rank).
#define WEFT_PMPI(function) WEFT_CACHED_SYMBOL(query::function, mpi_function("PMPI_" #function))

// Open MPI's predefined handles are the addresses of its global objects.
#ifdef OPEN_MPI
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(Type, global) WEFT_CACHED_SYMBOL(Type, mpi_object(#global))
#endif
