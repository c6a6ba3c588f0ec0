// The MPI symbols that libtrace.so exports.
#pragma once

#include <atomic>

#include "tracer/events/mpi_functions.hpp"

namespace weft::pmpi {

enum class Language : uint8_t { c, fortran };

struct Symbol {
  char name[52];  // In place, so that the table needs no relocation.
  mpi::Function function;
  Language language;
  bool has_roles;    // Its arguments matter to the trace.
  bool is_optional;  // It is in optional_functions.txt.
};

// Sorted by name.
inline constexpr Symbol symbols[] = {
#define WEFT_SYMBOL(index, name, function, language, has_roles, visibility) \
  {#name, mpi::Function::function, Language::language, has_roles,           \
   std::string_view(#visibility) == "linked_only"},
#include "symbols.inc"
#undef WEFT_SYMBOL
};

// Where each symbol's wrapper passes its call: another tool, or the MPI library.
[[gnu::visibility("hidden")]] extern std::atomic<void*> next_definitions[std::size(symbols)];

// Null for any other name.
const Symbol* symbol_named(std::string_view name);
// The address that libtrace.so exports for it.
void* entry_of(const Symbol& symbol);

}  // namespace weft::pmpi
