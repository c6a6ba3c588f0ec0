// The order in which the loader would search the libraries for a caller's symbol.
//
// dlsym knows it, but waits for any dlopen in progress and erases the program's dlerror. So the
// order is worked out from what the process started with and from its calls of dlopen.
#pragma once

#include "pmpi_wrappers/libraries.hpp"

namespace weft::pmpi {

// Call this before dlopen. It allocates nothing, as the caller may be an allocator.
void note_opening(const char* name, int flags);
// Whether another thread may still be inside dlopen. The hook does not see dlopen return.
bool may_be_opening_elsewhere();
void forget_closed_openings(const Libraries& all);

// Whether the process started with this member of `all`. If so, it is never unloaded.
bool is_from_start(const Libraries& all, const Library& library);
// Those of them that come after libtrace.so. Only a deeply bound caller searches others first.
Libraries next_from_start(const Libraries& all);

// What `caller`, a member of `all`, searches after libtrace.so. For null, the global libraries.
Libraries search_order(const Libraries& all, const Library* caller);

}  // namespace weft::pmpi
