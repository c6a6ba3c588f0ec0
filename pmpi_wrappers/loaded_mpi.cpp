#include "pmpi_wrappers/loaded_mpi.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <memory>

#include "tracer/format/platform.hpp"
#include "tracer/record/modules.hpp"

namespace weft::pmpi {
namespace {

using platform::mpi_mark;
// Every stand-in for an MPI defines this, and few tools do.
constexpr const char* basic_function = mpi_mark + 1;

// Never destroyed, and its libraries are never unloaded.
struct TracedMpi {
  Libraries scope;  // The MPI's own library first.
  Library executable;
  const BackEnd* back_end = nullptr;
};
constinit std::atomic<const TracedMpi*> traced = nullptr;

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

Path path_of(const Libraries& all, const Symbol& symbol, void* address, void* global_mpi,
             const Library* caller) {
  const Library* front = all.at_address(address);
  // A second copy of libtrace.so passes the call on as it is.
  const void* inside_mpi = front != nullptr && front->defines(mpi_mark) ? address : global_mpi;
  if (inside_mpi == nullptr)
    inside_mpi = private_definition(all, mpi_mark, symbol.language == Language::c ? caller : front);
  const Library* mpi = all.at_address(inside_mpi);
  Path path{front != nullptr ? front->path() : ""};
  // A Fortran binding gets its arguments untouched, so it need not be trusted.
  if (mpi != nullptr && (front == nullptr || front == mpi || symbol.language == Language::fortran ||
                         is_tool(all, *front, *mpi, caller)))
    path.mpi = std::make_unique<TracedMpi>(TracedMpi{all.scope_of(*mpi), all.front()});
  return path;
}

// Opening a library for the first time runs its constructors again if its destructors have begun.
// So each is opened once, at the first call that reaches it.
void keep_loaded(const char* path) {
  static std::array<std::atomic<size_t>, 16> kept;
  const size_t hash = std::hash<std::string_view>{}(path) | 1;
  for (auto& slot : kept) {
    size_t found = 0;
    if (slot.compare_exchange_strong(found, hash)) break;
    if (found == hash) return;
  }
  dlopen(path, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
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
    keep_loaded(library.path());
    if (traced.compare_exchange_strong(chosen, mpi.get())) chosen = mpi.release();
  }
  if (chosen->scope.front() == library) return {};
  return std::string("the program calls a second MPI, ") + library.path() + ", beside " +
         chosen->scope.front().path();
}

}  // namespace

Destination destination_of(const Symbol& symbol, const void* site) {
  Destination destination{dlsym(RTLD_NEXT, symbol.name)};
  destination.is_global = destination.address != nullptr;
  void* const global_mpi = dlsym(RTLD_NEXT, mpi_mark);
  Path path;
  with_libraries([&](const Libraries& all) {
    const Library* caller = all.at_address(site);
    if (caller == &all.front()) caller = nullptr;  // Its libraries are the global ones.
    if (!destination.is_global) destination.address = private_definition(all, symbol.name, caller);
    if (destination.address != nullptr)
      path = path_of(all, symbol, destination.address, global_mpi, caller);
  });
  if (!path.file.empty()) keep_loaded(path.file.c_str());
  if (path.mpi && is_first_copy()) {
    destination.refusal = choose(std::move(path.mpi));
    destination.is_traced = destination.refusal.empty();
  } else if (is_first_copy()) {
    destination.refusal = "the program's MPI calls go to " + path.file +
                          ", which is no MPI that weft knows, nor a tool in front of one";
  }
  dlerror();  // The application must not find our failed look-ups there.
  return destination;
}

const BackEnd* traced_back_end() {
  const TracedMpi* mpi = traced;
  return mpi != nullptr ? mpi->back_end : nullptr;
}

void* mpi_function(const char* name) { return traced.load()->scope.definition(name); }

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
  const TracedMpi* mpi = traced;
  if (mpi == nullptr) return true;
  const Libraries scope = all.scope_of(library);
  return scope.contains(mpi->scope.front()) || scope.definer(mpi_mark) == nullptr;
}

bool has_several_mpis(const Libraries& all) {
  return std::ranges::count_if(all, [](const Library& library) {
           return library.defines(basic_function) || library.defines(mpi_mark);
         }) > 1;
}

}  // namespace weft::pmpi
