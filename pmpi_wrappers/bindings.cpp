#include "pmpi_wrappers/bindings.hpp"

#include <algorithm>

#include "pmpi_wrappers/call.hpp"
#include "pmpi_wrappers/imports.hpp"
#include "pmpi_wrappers/loaded_mpi.hpp"

namespace weft::pmpi {
namespace {

struct Pending {
  size_t symbol;
  const void* site;
};
[[gnu::tls_model("initial-exec")]] constinit thread_local Pending pending{};

// The code that stands between a Fortran call and a C wrapper. Zero where unused.
struct Range {
  std::atomic<uint64_t> begin, end;
};
constexpr const char* binding_markers[] = {"pmpi_init_", "pmpi_init__", "pmpi_init_f08_",
                                           "pmpir_init_f08_"};
constinit std::array<Range, std::size(binding_markers)> ranges{};

// Fortran passes only addresses and lengths, and no MPI function has more than sixteen. Passing on
// words that the caller never set is harmless.
template <class... Words>
uint64_t forward(Words... words) {
  WEFT_MARK_CALL_FRAME();
  const Pending call = pending;
  const auto next = reinterpret_cast<uint64_t (*)(Words...)>(next_definitions[call.symbol].load());
  if (record::writer.scope == record::busy) return next(words...);
  const BindingCall binding(symbols[call.symbol].function, reinterpret_cast<uint64_t>(call.site));
  return next(words...);
}

template <size_t... Positions>
void* forwarder(std::index_sequence<Positions...> /*positions*/) {
  return reinterpret_cast<void*>(forward<decltype(Positions)...>);
}

}  // namespace

bool is_binding(const Library& library) {
  return std::ranges::any_of(binding_markers,
                             [&](const char* marker) { return library.defines(marker); });
}

bool adopt_bindings(const void* definition) {
  bool found = false;
  with_libraries([&](const Libraries& all) {
    const Library* called = all.at_address(definition);
    if (called == nullptr) return;
    // A tool in front of the binding need not be linked with it.
    const Libraries scope = all.scope_of(is_binding(*called) ? *called : all.front());
    for (size_t i = 0; i < ranges.size(); ++i) {
      const Library* binding = ranges[i].end == 0 ? scope.definer(binding_markers[i]) : nullptr;
      if (binding != nullptr && may_serve_traced_mpi(all, *binding)) {
        follow_pmpi_calls(*binding);
        ranges[i].begin = binding->begin();
        ranges[i].end = binding->end();
      }
      found = found || ranges[i].end != 0;
    }
  });
  return found;
}

void forget_unloaded_bindings(const Libraries& all) {
  for (Range& range : ranges) {
    if (std::ranges::count(all, range.begin.load(), &Library::begin) == 0) range.end = 0;
  }
}

// A binding that ends in a tail call returns into `forward`.
bool is_inside_binding(uint64_t address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it was a return address.
  return is_inside_weft(reinterpret_cast<const void*>(address)) ||
         std::ranges::any_of(ranges, [&](const Range& range) {
           return address < range.end && address >= range.begin;
         });
}

void* begin_binding_call(size_t symbol, const void* site) {
  pending = {symbol, site};
  return forwarder(std::make_index_sequence<16>());
}

}  // namespace weft::pmpi
