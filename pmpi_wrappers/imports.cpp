#include "pmpi_wrappers/imports.hpp"

#include <algorithm>

#include "pmpi_wrappers/bindings.hpp"
#include "pmpi_wrappers/loaded_mpi.hpp"
#include "pmpi_wrappers/optional_functions.hpp"
#include "pmpi_wrappers/search_order.hpp"
#include "tracer/record/own_code.hpp"

namespace weft::pmpi {
namespace {

using Address = std::optional<void*>;

void correct_weak_references(const Libraries& all, const Library& library) {
  library.redirect([&](const Library::Import& import) -> Address {
    if (!import.is_weak || !record::is_tracers(import.address)) return std::nullopt;
    const Libraries own = all.scope_of(library);
    const bool has_own_mpi = own.definer(platform::mpi_mark) != nullptr;
    const bool is_defined = std::ranges::any_of(has_own_mpi ? own : all, [&](const Library& other) {
      return other.defines(import.name) && (has_own_mpi || may_serve_traced_mpi(all, other));
    });
    return is_defined ? std::nullopt : Address(nullptr);
  });
}

// The executable cannot be put behind libtrace.so, as a preloaded tool can.
void follow_own_wrappers(const Library& executable) {
  const auto has_wrapper = [&](const Library::Import& import) {
    return import.name.starts_with("PMPI") && executable.defines(import.name.substr(1));
  };
  if (executable.any_import(has_wrapper)) follow_pmpi_calls(executable);
}

// All that the process starts with has been relocated before any constructor runs.
[[gnu::constructor]] void correct_first_libraries() {
  with_libraries([](const Libraries& all) {
    export_optional_functions(all);
    if (!is_first_copy()) return;
    for (const Library& library : all) correct_weak_references(all, library);
    follow_own_wrappers(all.front());
  });
}

}  // namespace

void follow_pmpi_calls(const Library& library) {
  library.redirect([](const Library::Import& import) -> Address {
    const Symbol* symbol =
        import.name.starts_with("PMPI") ? symbol_named(import.name.substr(1)) : nullptr;
    // A null import is a weak one. Handles are converted all the time, and on nobody's behalf.
    if (symbol == nullptr || import.address == nullptr ||
        mpi::spec_of(symbol->function).kind == mpi::Kind::quiet)
      return std::nullopt;
    return entry_of(*symbol);
  });
}

void correct_weak_references(const void* site) {
  with_libraries([&](const Libraries& all) {
    const Library* caller = all.at_address(site);
    if (caller != nullptr && caller != &all.front()) correct_weak_references(all, *caller);
  });
}

void bypass_tracer(const void* site) {
  with_libraries([&](const Libraries& all) {
    const Library* caller = all.at_address(site);
    if (caller == nullptr || caller == &all.front()) return;
    const Libraries order = search_order(all, caller), own = all.scope_of(*caller);
    caller->redirect([&](const Library::Import& import) -> Address {
      if (symbol_named(import.name) == nullptr) return std::nullopt;
      void* address = order.definition(import.name);
      if (address == nullptr) address = own.definition(import.name);
      return address != nullptr ? Address(address) : std::nullopt;
    });
  });
}

// With several MPIs, the plug-in may be the inner half of an ABI shim: through libtrace.so, its
// calls would come back to the outer half.
bool follow_deep_plugin(const void* inside) {
  bool is_followed = false;
  with_libraries([&](const Libraries& all) {
    const Library* plugin = all.at_address(inside);
    if (plugin == nullptr || has_several_mpis(all)) return;
    is_followed = true;
    const Libraries scope = all.scope_of(*plugin);
    const Library* mpi = scope.definer(platform::mpi_mark);
    if (mpi == nullptr) return;
    const Libraries first = next_from_start(all);
    for (const Library& library : scope) {
      if (&library == mpi) continue;
      library.redirect([&](const Library::Import& import) -> Address {
        const Symbol* symbol = symbol_named(import.name);
        const Library* definer = symbol != nullptr ? scope.definer(import.name) : nullptr;
        if (definer == nullptr) return std::nullopt;
        const Library* global = first.definer(import.name);
        const bool is_shadowed = global != nullptr && *global != *definer;
        if (!is_shadowed && (definer == mpi || is_binding(*definer))) return entry_of(*symbol);
        is_followed = false;  // A tool would lose the call, or get one that is not meant for it.
        return std::nullopt;
      });
    }
  });
  return is_followed;
}

}  // namespace weft::pmpi
