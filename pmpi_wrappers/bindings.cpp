#include "pmpi_wrappers/bindings.hpp"

#include <algorithm>

#include "pmpi_wrappers/call.hpp"
#include "pmpi_wrappers/imports.hpp"
#include "pmpi_wrappers/loaded_mpi.hpp"

// The exported entries, in the order of `symbols`, as distances from this table.
extern "C" const int32_t weft_entries[];

namespace weft::pmpi {
namespace {

struct Pending {
  size_t symbol;
  const void* site;
};
[[gnu::tls_model("initial-exec")]] constinit thread_local Pending pending{};
[[gnu::tls_model("initial-exec")]] constinit thread_local BindingCall* current = nullptr;

// The code that stands between a Fortran call and a C wrapper. Zero where unused.
struct Range {
  std::atomic<uint64_t> begin, end;
};
constexpr const char* binding_markers[] = {"pmpi_init_", "pmpi_init__", "pmpi_init_f08_",
                                           "pmpir_init_f08_"};
constinit std::array<Range, std::size(binding_markers) + 1> ranges{};

void* entry_for_import(const char* name) {
  const std::string_view import = name;
  if (!import.starts_with("PMPI")) return nullptr;
  const auto name_of = [](const Symbol& symbol) { return std::string_view(symbol.name); };
  const Symbol* found = std::ranges::lower_bound(symbols, import.substr(1), {}, name_of);
  if (found == std::end(symbols) || name_of(*found) != import.substr(1)) return nullptr;
  // The bindings convert handles all the time, and on nobody's behalf.
  if (mpi::spec_of(found->function).kind == mpi::Kind::quiet) return nullptr;
  return const_cast<char*>(reinterpret_cast<const char*>(weft_entries)) +
         weft_entries[found - symbols];
}

void adopt(Range& range, const void* inside, void* (*replacement)(const char*)) {
  if (inside == nullptr || range.end != 0) return;
  const auto [begin, end] = redirect_imports(inside, replacement);
  range.begin = begin;
  range.end = end;
}

// Fortran passes only addresses and lengths, and no MPI function has more than sixteen. Passing on
// words that the caller never set is harmless.
template <class... Words>
uint64_t forward(Words... words) {
  const Pending call = pending;
  const auto next = reinterpret_cast<uint64_t (*)(Words...)>(next_definitions[call.symbol].load());
  if (record::writer.scope == record::busy) return next(words...);

  struct Scope {
    BindingCall call;
    BindingCall* outer = std::exchange(current, &call);
    uint64_t entry = record::read_clock();
    ~Scope() {
      current = outer;
      record::set_scope(call.outer_scope);
      if (!call.is_recorded)
        Call(call.function, call.site, false, entry);  // NOLINT(bugprone-unused-raii)
    }
  } scope{
      {symbols[call.symbol].function, reinterpret_cast<uint64_t>(call.site), record::writer.scope}};
  record::set_scope(in_binding);
  return next(words...);
}

template <size_t... Positions>
void* forwarder(std::index_sequence<Positions...> /*positions*/) {
  return reinterpret_cast<void*>(forward<decltype(Positions)...>);
}

}  // namespace

BindingCall& this_binding_call() { return *current; }

bool adopt_bindings(const void* definition) {
  bool found = false;
  for (size_t i = 0; i < std::size(binding_markers); ++i) {
    const void* marker =
        ranges[i].end != 0 ? nullptr : next_definition(binding_markers[i], definition);
    adopt(ranges[i], marker, entry_for_import);
    found = found || ranges[i].end != 0;
  }
  // A binding that ends in a tail call returns into `forward`.
  adopt(ranges.back(), weft_entries, [](const char*) -> void* { return nullptr; });
  return found;
}

bool is_inside_binding(uint64_t address) {
  return std::ranges::any_of(
      ranges, [&](const Range& range) { return address < range.end && address >= range.begin; });
}

void* begin_binding_call(size_t symbol, const void* site) {
  pending = {symbol, site};
  return forwarder(std::make_index_sequence<16>());
}

}  // namespace weft::pmpi
