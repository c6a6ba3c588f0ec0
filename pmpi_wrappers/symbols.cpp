#include "pmpi_wrappers/symbols.hpp"

#include <algorithm>

// The exported entries, in the order of `symbols`, as distances from this table.
extern "C" const int32_t weft_entries[];

namespace weft::pmpi {

std::atomic<void*> next_definitions[std::size(symbols)];

const Symbol* symbol_named(std::string_view name) {
  const auto name_of = [](const Symbol& symbol) { return std::string_view(symbol.name); };
  const Symbol* found = std::ranges::lower_bound(symbols, name, {}, name_of);
  return found != std::end(symbols) && name_of(*found) == name ? found : nullptr;
}

void* entry_of(const Symbol& symbol) {
  return const_cast<char*>(reinterpret_cast<const char*>(weft_entries)) +
         weft_entries[&symbol - symbols];
}

}  // namespace weft::pmpi
