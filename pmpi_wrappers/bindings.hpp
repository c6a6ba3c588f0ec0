// Calls that come through a Fortran binding.
//
// The binding turns handles, markers and array descriptors into C's, and calls the C function. So
// weft only notes the Fortran call's name and site, and has the binding's C calls come through its
// own wrappers: one of those is the user's call, and is recorded once, with true C arguments.
#pragma once

#include <algorithm>

#include "pmpi_wrappers/libraries.hpp"
#include "pmpi_wrappers/symbols.hpp"
#include "tracer/record/own_code.hpp"

namespace weft::pmpi {

bool is_binding(const Library& library);

// Makes the loaded bindings call weft's C wrappers where they would call PMPI_ functions. False if
// the library at `definition` is no binding of the traced MPI.
bool adopt_bindings(const void* definition);
void forget_unloaded_bindings(const Libraries& all);

// The code that stands between a Fortran call and a C wrapper. Zero where unused.
struct CodeRange {
  std::atomic<uint64_t> begin, end;
};
inline constinit std::array<CodeRange, 4> binding_code{};

// A binding that ends in a tail call returns into the tracer.
inline bool is_inside_binding(uint64_t address) {
  const auto holds = [&](const CodeRange& range) {
    return address < range.end && address >= range.begin;
  };
  return std::ranges::any_of(binding_code, holds) || record::is_tracers(address);
}

// Returns the function that a symbol's entry must now jump to. It records the call itself if no C
// wrapper does, so it also serves C functions that have no wrapper.
void* begin_binding_call(size_t symbol);

}  // namespace weft::pmpi
