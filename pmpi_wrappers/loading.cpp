// The hooks of dlopen and dlclose.
#include <dlfcn.h>

#include <algorithm>
#include <cstring>

#include "pmpi_wrappers/call.hpp"
#include "pmpi_wrappers/front.hpp"
#include "pmpi_wrappers/imports.hpp"
#include "pmpi_wrappers/missed_calls.hpp"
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

}  // namespace
}  // namespace weft::pmpi

// The exported dlopen, in entries.S, jumps to the address that this returns. So the C library's
// function still sees the program as its caller.
extern "C" void* weft_route_dlopen(const char* name, int flags, const void* site) noexcept {
  using namespace weft::pmpi;
  auto* target = reinterpret_cast<void*>(WEFT_NEXT(dlopen));
  if (name == nullptr || (flags & RTLD_NOLOAD) != 0) return target;
  expect_another_library();
  if ((flags & RTLD_DEEPBIND) == 0) return target;
  const weft::record::Undisturbed undisturbed;
  if (is_first_copy() && is_found_alike_from_here(name, site))
    return reinterpret_cast<void*>(open_and_follow);
  suspect_deep_plugin();
  return target;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's names are reserved.
extern "C" [[gnu::visibility("default")]] int dlclose(void* library) noexcept {
  weft::pmpi::report_deep_plugins();
  const int result = WEFT_NEXT(dlclose)(library);
  weft::pmpi::forget_addresses();
  return result;
}
