#include "pmpi_wrappers/loaded_mpi.hpp"

#include <algorithm>
#include <memory>

#include "pmpi_wrappers/search_order.hpp"
#include "tracer/format/platform.hpp"
#include "tracer/record/modules.hpp"

namespace weft::pmpi {
namespace {

using platform::mpi_mark;
// Every stand-in for an MPI defines this, and few tools do.
constexpr const char* basic_function = mpi_mark + 1;

// Never destroyed.
struct TracedMpi {
  Libraries scope;  // The MPI's own library first.
  Library executable;
  std::string path;
  bool is_opened;
  const BackEnd* back_end = nullptr;
};
constinit std::atomic<const TracedMpi*> traced = nullptr;
constinit std::atomic<bool> is_unloaded = false;

// The caller's own libraries come first. But it may rely on those of the plug-in that needs it, and
// after a tail call it is not known at all.
void* private_definition(const Libraries& all, const char* name, const Library* caller) {
  if (caller != nullptr) {
    const Libraries scope = all.scope_of(*caller);
    if (void* address = scope.definition(name)) return address;
  }
  for (const Library& library : all) {
    if (library.defines(name) && may_serve_traced_mpi(all, library) && &library != &all.front())
      return library.definition(name);
  }
  return nullptr;
}

// After a tail call, the site lies in the caller's caller. A plug-in that has bound the symbol to
// libtrace.so is then the best guess.
const Library* true_caller(const Libraries& all, const Symbol& symbol, const Library* at_site) {
  const auto calls_it = [&](const Library& library) {
    return library.any_import(
        [&](const Library::Import& import) { return import.address == entry_of(symbol); });
  };
  if (at_site != nullptr && calls_it(*at_site)) return at_site;
  for (const Library& library : all) {
    if (!is_from_start(all, library) && calls_it(library) && may_serve_traced_mpi(all, library))
      return &library;
  }
  return at_site;
}

// The whole order is slow to work out, and matters only where there is a choice.
bool has_choice(const Libraries& all, const char* name) {
  const auto defines = [&](const Library& library) { return library.defines(name); };
  return std::ranges::count_if(all, defines) > 1 || has_several_mpis(all);
}

// A tool takes the MPI's own handles, and an ABI shim others. Either may define every function, so
// this goes by what the program was linked with, and by whether `front` passes calls on by name.
bool is_tool(const Libraries& all, const Library& front, const Library& mpi,
             const Library* caller) {
  const auto is_linked = [&](const Library& library, const Library* without) {
    return all.scope_of(all.front(), without).contains(library) ||
           (caller != nullptr && all.scope_of(*caller, without).contains(library));
  };
  if (!front.defines(basic_function))
    return is_linked(mpi, nullptr) || all.scope_of(front).contains(mpi);
  if (!is_linked(mpi, &front)) return false;
  return !is_linked(front, nullptr) ||
         front.any_import([](const Library::Import& import) { return import.name == mpi_mark; });
}

// What a definition leads to.
struct Path {
  std::string file;  // That holds the definition.
  std::unique_ptr<TracedMpi> mpi;
};

Path path_of(const Libraries& all, const Symbol& symbol, void* address, void* first_mpi,
             const Library* caller) {
  const Library* front = all.at_address(address);
  const void* inside_mpi = front != nullptr && front->defines(mpi_mark) ? address : first_mpi;
  if (inside_mpi == nullptr)
    inside_mpi = private_definition(all, mpi_mark, symbol.language == Language::c ? caller : front);
  const Library* mpi = all.at_address(inside_mpi);
  Path path{front != nullptr ? front->path() : ""};
  // A Fortran binding gets its arguments untouched, so it need not be trusted.
  if (mpi != nullptr && (front == nullptr || front == mpi || symbol.language == Language::fortran ||
                         is_tool(all, *front, *mpi, caller)))
    path.mpi = std::make_unique<TracedMpi>(
        TracedMpi{all.scope_of(*mpi), all.front(), mpi->path(), !is_from_start(all, *mpi)});
  return path;
}

// Returns why it is not the traced MPI, or nothing.
std::string choose(std::unique_ptr<TracedMpi> mpi) {
  const Library library = mpi->scope.front();
  const TracedMpi* chosen = traced;
  if (chosen == nullptr) {
    const auto find = [&](const char* name) { return mpi->scope.definition(name); };
    const platform::Abi* abi = platform::abi_of(
        library.path(), [&](const char* name) { return library.definition(name); });
    mpi->back_end = abi != nullptr ? back_end_for(*abi) : nullptr;
    if (mpi->back_end == nullptr)
      return std::string("this libtrace.so has no back end for the MPI in ") + library.path();
    for (const char* query : mpi->back_end->required_queries) {
      if (find(query) == nullptr)
        return std::string(library.path()) + " lacks " + query + ", so it is older than MPI 3";
    }
    if (traced.compare_exchange_strong(chosen, mpi.get())) chosen = mpi.release();
  }
  if (is_unloaded)
    return std::string("the program calls ") + library.path() +
           " after it has unloaded its first MPI";
  if (chosen->scope.front() == library) return {};
  return std::string("the program calls a second MPI, ") + library.path() + ", beside " +
         chosen->path;
}

}  // namespace

Destination destination_of(const Symbol& symbol, const void* site) {
  Destination destination;
  Path path;
  with_libraries([&](const Libraries& all) {
    const Library* caller = all.at_address(site);
    if (caller == &all.front()) caller = nullptr;  // Its libraries are the global ones.
    Libraries order = next_from_start(all);
    destination.is_global = order.definer(symbol.name) != nullptr;
    if (!destination.is_global && has_choice(all, symbol.name)) {
      caller = true_caller(all, symbol, caller);
      order = search_order(all, caller);
    }
    destination.address = order.definition(symbol.name);
    if (destination.address == nullptr)
      destination.address = private_definition(all, symbol.name, caller);
    if (destination.address != nullptr)
      path = path_of(all, symbol, destination.address, order.definition(mpi_mark), caller);
  });
  if (path.mpi && is_first_copy()) {
    destination.refusal = choose(std::move(path.mpi));
    destination.is_traced = destination.refusal.empty();
  } else if (is_first_copy()) {
    destination.refusal = "the program's MPI calls go to " + path.file +
                          ", which is no MPI that weft knows, nor a tool in front of one";
  }
  return destination;
}

const BackEnd* traced_back_end() {
  const TracedMpi* mpi = traced;
  return mpi != nullptr ? mpi->back_end : nullptr;
}

const Library* traced_library() {
  const TracedMpi* mpi = traced;
  return mpi != nullptr && !is_unloaded ? &mpi->scope.front() : nullptr;
}

bool is_traced_mpi_opened() { return traced_library() != nullptr && traced.load()->is_opened; }

bool forget_unloaded_mpi(const Libraries& all) {
  if (traced_library() == nullptr) return false;
  const auto found = std::ranges::find(all, *traced_library());
  is_unloaded = found == all.end() || found->path() != traced.load()->path;
  return is_unloaded;
}

void* mpi_function(const char* name) {
  return is_unloaded ? nullptr : traced.load()->scope.definition(name);
}

void* mpi_object(const char* name) {
  void* own = mpi_function(name);
  void* copy = traced.load()->executable.definition(name);
  return own != nullptr && copy != nullptr ? copy : own;
}

bool is_inside_mpi(const void* address) {
  if (traced.load()->scope.front().holds(address)) return true;
  const std::string_view path = record::module_at(reinterpret_cast<uintptr_t>(address));
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return name.starts_with("mca_") || name.starts_with("libmca_");
}

bool may_serve_traced_mpi(const Libraries& all, const Library& library) {
  const Library* mpi = traced_library();
  if (mpi == nullptr) return true;
  const Libraries scope = all.scope_of(library);
  return scope.contains(*mpi) || scope.definer(mpi_mark) == nullptr;
}

bool has_several_mpis(const Libraries& all) {
  return std::ranges::count_if(all, [](const Library& library) {
           return library.defines(basic_function) || library.defines(mpi_mark);
         }) > 1;
}

}  // namespace weft::pmpi
