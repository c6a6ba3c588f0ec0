// The hooks of dlopen and dlclose.
#include <dlfcn.h>

#include <algorithm>
#include <cstring>

#include "pmpi_wrappers/call.hpp"
#include "pmpi_wrappers/front.hpp"
#include "pmpi_wrappers/imports.hpp"
#include "pmpi_wrappers/loaded_mpi.hpp"
#include "pmpi_wrappers/missed_calls.hpp"
#include "pmpi_wrappers/search_order.hpp"
#include "tracer/hooks/next_function.hpp"
#include "tracer/record/undisturbed.hpp"

WEFT_FIND_NEXT(dlopen);
WEFT_FIND_NEXT(dlclose);

namespace weft::pmpi {
namespace {

// The loader searches for a library along paths that depend on dlopen's caller: its $ORIGIN and its
// RUNPATH for the name, and its RPATH and those of the libraries that led to it for all.
bool is_found_alike_from_here(const char* name, const void* site) {
  if (std::strchr(name, '$') != nullptr) return false;
  const bool is_searched = std::strchr(name, '/') == nullptr;
  bool is_alike = true;
  const auto compare = [&](const Library& library) {
    is_alike = is_alike && !(is_searched && library.has_entry(DT_RUNPATH));
  };
  with_libraries([&](const Libraries& all) {
    const Library* caller = all.at_address(site);
    is_alike = caller == &all.front() ||
               std::none_of(all.begin() + 1, all.end(),
                            [](const Library& library) { return library.has_entry(DT_RPATH); });
    if (caller != nullptr) compare(*caller);
    compare(own_library());
  });
  return is_alike;
}

void* open_and_follow(const char* name, int flags) {
  void* plugin = WEFT_NEXT(dlopen)(name, flags);
  const record::Undisturbed undisturbed;
  const link_map* map = nullptr;
  if (plugin != nullptr && dlinfo(plugin, RTLD_DI_LINKMAP, &map) == 0 &&
      !follow_deep_plugin(map->l_ld))
    suspect_deep_plugin();
  return plugin;
}

// The loader keeps a library while others are bound to it, but they are bound to libtrace.so
// instead. So this handle keeps an MPI that the program has opened, until it is finalized.
constinit std::atomic<void*> kept_mpi = nullptr;
constinit std::atomic<bool> is_finalized = false, is_exiting = false;

// From here on, opening a library may run its constructors again.
[[gnu::destructor]] void note_exit() { is_exiting = true; }

// MPI closes libraries of its own while it starts and ends, and is not asked then.
bool may_unload_mpi() {
  if (record::writer.scope != 0) return false;
  if (is_finalized) return true;
  const auto ask = reinterpret_cast<int (*)(int*)>(mpi_function("PMPI_Finalized"));
  int answer = 0;
  if (ask(&answer) != 0 || answer == 0) return false;
  if (has_seen_mpi_start()) traced_back_end()->notice_unseen_end();
  is_finalized = true;
  return true;
}

void keep_mpi() {
  if (!is_traced_mpi_opened() || is_exiting || may_unload_mpi() || is_finalized ||
      kept_mpi != nullptr)
    return;
  const record::Undisturbed undisturbed;
  void* handle = WEFT_NEXT(dlopen)(traced_library()->path(), RTLD_LAZY | RTLD_NOLOAD);
  if (void* spare = kept_mpi.exchange(handle)) WEFT_NEXT(dlclose)(spare);
}

void release_mpi() {
  if (kept_mpi == nullptr || is_exiting || !may_unload_mpi()) return;
  if (void* handle = kept_mpi.exchange(nullptr)) WEFT_NEXT(dlclose)(handle);
}

}  // namespace
}  // namespace weft::pmpi

// The exported dlopen, in entries.S, jumps to the address that this returns. So the C library's
// function still sees the program as its caller.
extern "C" void* weft_route_dlopen(const char* name, int flags, const void* site) noexcept {
  using namespace weft::pmpi;
  auto* target = reinterpret_cast<void*>(WEFT_NEXT(dlopen));
  if (name == nullptr || (flags & (RTLD_NOLOAD | RTLD_GLOBAL)) == RTLD_NOLOAD) return target;
  forget_unloaded_libraries();  // A deeply bound plug-in's dlclose goes past the hook.
  note_opening(name, flags);
  expect_another_library();
  if ((flags & (RTLD_NOLOAD | RTLD_DEEPBIND)) != RTLD_DEEPBIND) return target;
  const weft::record::Undisturbed undisturbed;
  if (is_first_copy() && is_found_alike_from_here(name, site))
    return reinterpret_cast<void*>(open_and_follow);
  suspect_deep_plugin();
  return target;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's names are reserved.
extern "C" [[gnu::visibility("default")]] int dlclose(void* library) noexcept {
  using namespace weft::pmpi;
  forget_unloaded_libraries();
  report_deep_plugins();
  keep_mpi();
  const int result = WEFT_NEXT(dlclose)(library);
  if (result == 0) release_mpi();
  forget_unloaded_libraries();
  forget_addresses();
  return result;
}
