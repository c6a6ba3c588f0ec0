// The hooks of the C library's functions on files.
#pragma once

namespace weft::pmpi {

// stdio reads and writes without passing any hook, but through a table of functions. With the hooks
// in that table, every function of stdio is followed, and only costs when it asks the kernel.
void follow_stdio();

}  // namespace weft::pmpi
