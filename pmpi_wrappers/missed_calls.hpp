// Says so when calls go past libtrace.so: a trace that lacks them must not pass for a whole one.
#pragma once

namespace weft::pmpi {

// A tool that comes before libtrace.so calls PMPI_ functions. Call this once recording has started.
void report_earlier_tool();

// Returns whether the program uses it.
bool report_openshmem();

// A plug-in may have been bound straight to the MPI.
void suspect_deep_plugin();
// Call this before a library is unloaded, and before MPI ends.
void report_deep_plugins();

}  // namespace weft::pmpi
