#include "pmpi_wrappers/bindings.hpp"

#include <algorithm>

#include "pmpi_wrappers/call.hpp"
#include "pmpi_wrappers/imports.hpp"
#include "pmpi_wrappers/loaded_mpi.hpp"

// entries.S uses this, and weft_forwarder.
extern "C" {
[[gnu::tls_model("initial-exec")]] constinit thread_local size_t weft_pending_symbol = 0;
}

namespace weft::pmpi {
namespace {

// A binding that is known to reach a wrapper leaves the reading of the clock to that.
constinit std::atomic<bool> reaches_wrapper[std::size(symbols)];

constexpr const char* binding_markers[binding_code.size()] = {"pmpi_init_", "pmpi_init__",
                                                              "pmpi_init_f08_", "pmpir_init_f08_"};

// Fortran passes only addresses and lengths, and no MPI function has more than sixteen. Passing on
// words that the caller never set is harmless.
template <class... Words>
uint64_t forward(Words... words) {
  WEFT_MARK_CALL_FRAME();
  const size_t symbol = weft_pending_symbol;
  const auto next = reinterpret_cast<uint64_t (*)(Words...)>(next_definitions[symbol].load());
  if (record::writer.scope == record::busy) {
    record::note_missed_event();
    return next(words...);
  }
  const bool is_known = reaches_wrapper[symbol].load(std::memory_order_relaxed);
  const BindingCall binding(symbols[symbol].function, WEFT_ORIGIN(),
                            is_known ? record::now : record::read_clock());
  const uint64_t result = next(words...);
  if (!is_known && binding.is_recorded()) reaches_wrapper[symbol] = true;
  return result;
}

template <size_t... Positions>
constexpr auto forwarder(std::index_sequence<Positions...> /*positions*/) {
  return &forward<decltype(Positions)...>;
}

}  // namespace

extern "C" {
constinit auto* weft_forwarder = forwarder(std::make_index_sequence<16>());
}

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
    for (size_t i = 0; i < binding_code.size(); ++i) {
      const Library* binding =
          binding_code[i].end == 0 ? scope.definer(binding_markers[i]) : nullptr;
      if (binding != nullptr && may_serve_traced_mpi(all, *binding)) {
        follow_pmpi_calls(*binding);
        binding_code[i].begin = binding->begin();
        binding_code[i].end = binding->end();
      }
      found = found || binding_code[i].end != 0;
    }
  });
  return found;
}

void forget_unloaded_bindings(const Libraries& all) {
  for (CodeRange& range : binding_code) {
    if (std::ranges::count(all, range.begin.load(), &Library::begin) == 0) range.end = 0;
  }
}

void* begin_binding_call(size_t symbol) {
  weft_pending_symbol = symbol;
  return reinterpret_cast<void*>(weft_forwarder);
}

}  // namespace weft::pmpi
