// Makes libtrace.so's exports of the functions in optional_functions.txt follow the loaded MPI.
//
// As linked, they are there for the loader and hidden from dlsym. Those that the MPI has are shown
// to dlsym, so that calls through its answer are recorded. Those that it lacks are withdrawn if no
// other MPI can take its place, so that a plug-in's weak reference stays null.
#pragma once

#include "pmpi_wrappers/libraries.hpp"

namespace weft::pmpi {

void export_optional_functions(const Libraries& all);

}  // namespace weft::pmpi
