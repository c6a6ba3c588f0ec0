// Decides, at each symbol's first call, where that symbol leads.
#pragma once

namespace weft::pmpi {

// A library is about to be loaded, which may bring an MPI of its own.
void expect_another_library();

// Forgets what led into the libraries that have been unloaded since the last call of this.
void forget_unloaded_libraries();

// Whether some call has passed through to an MPI that is not traced.
bool has_passed_calls_through();

}  // namespace weft::pmpi
