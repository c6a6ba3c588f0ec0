#include "pmpi_wrappers/front.hpp"

#include "pmpi_wrappers/admitted_sites.hpp"
#include "pmpi_wrappers/bindings.hpp"
#include "pmpi_wrappers/filter.hpp"
#include "pmpi_wrappers/imports.hpp"
#include "pmpi_wrappers/loaded_mpi.hpp"
#include "pmpi_wrappers/optional_functions.hpp"
#include "pmpi_wrappers/search_order.hpp"
#include "tracer/record/notice.hpp"
#include "tracer/record/recorder.hpp"
#include "tracer/record/undisturbed.hpp"

extern "C" {
extern std::atomic<void*> weft_slots[std::size(weft::pmpi::symbols)];
void* weft_bind(size_t index, void* site) noexcept;
void weft_enter_bind();
void weft_enter_binding();
}

namespace weft::pmpi {
namespace {

using mpi::Function;

struct Route {
  std::atomic<void*> target;  // Null until the first call.
  std::atomic<bool> is_global;
};
constinit Route routes[std::size(symbols)];
// As a target: each call must go through begin_binding_call.
void* const through_binding = routes;

// Where each plug-in has an MPI to itself, a symbol leads to several places. Its slot is then left
// unset, and each call is routed by its site.
constinit std::atomic<bool> routes_by_site = false, has_private_routes = false;
// While these differ, a library may come that `routes_by_site` does not reflect.
constinit std::atomic<uint64_t> expected_openings = 1, settled_openings = 0;
constinit std::atomic<uint64_t> counted_loads = 0, seen_unloads = 0;
constinit AdmittedSites sites_of_traced_mpi;

constinit std::atomic<bool> has_passed_through = false;

// A constructor that runs before libtrace.so's may test a weak reference, and find our entry.
int answer_no(int* flag) { return *flag = 0; }
int answer_unsupported() { return 16; }  // An error class in every MPI, and MPI_ERR_OTHER in some.

void* stand_in_for(const Symbol& symbol) {
  if (symbol.function == Function::MPI_Initialized_ ||
      symbol.function == Function::MPI_Finalized_) {
    return reinterpret_cast<void*>(answer_no);
  }
  record::notice(symbol.name, std::string("the program calls ") + symbol.name +
                                  ", which no loaded MPI defines; the call fails");
  return reinterpret_cast<void*>(answer_unsupported);
}

void* traced_target(size_t index, void* next) {
  const Symbol& symbol = symbols[index];
  if (mpi::spec_of(symbol.function).kind == mpi::Kind::quiet && !is_selected(symbol.function))
    return next;
  if (symbol.language == Language::fortran) return adopt_bindings(next) ? through_binding : next;
  if (void* wrapper = traced_back_end()->wrapper_of(index)) return wrapper;
  if (symbol.has_roles)
    record::report_gap("newer MPI", std::string(symbol.name) +
                                        " is newer than the MPIs that weft was built with, so its "
                                        "arguments go unrecorded; build weft with this MPI");
  return through_binding;
}

bool may_have_more_mpis() { return expected_openings != settled_openings; }

void count_mpis() {
  const uint64_t expected = expected_openings;
  const bool is_settled = !may_be_opening_elsewhere();
  if (load_counts().loads != counted_loads) {
    const record::Undisturbed undisturbed;
    with_libraries([](const Libraries& all) {
      routes_by_site = has_several_mpis(all);
      sites_of_traced_mpi.clear();
      export_optional_functions(all);
      counted_loads = load_counts().loads;
    });
  }
  if (is_settled) settled_openings = expected;
}

void unset_slot(size_t index) { weft_slots[index] = reinterpret_cast<void*>(weft_enter_bind); }

bool holds_for_every_site(const Route& route) {
  return route.is_global || (!may_have_more_mpis() && !routes_by_site);
}

void* follow_route(size_t index) {
  Route& route = routes[index];
  void* target = route.target;
  const bool is_of_binding = target == through_binding;
  if (holds_for_every_site(route)) {
    weft_slots[index] = is_of_binding ? reinterpret_cast<void*>(weft_enter_binding) : target;
    if (!holds_for_every_site(route)) unset_slot(index);  // Another thread has called dlopen.
  }
  return is_of_binding ? begin_binding_call(index) : target;
}

// Returns where this one call must go, or null if the symbol now has a route. Threads that race
// here come to the same answer.
void* find_route(size_t index, void* site) {
  const record::Undisturbed undisturbed;
  const Symbol& symbol = symbols[index];
  const uint64_t epoch = sites_of_traced_mpi.epoch();
  const Destination destination = destination_of(symbol, site);
  correct_weak_references(site);
  if (destination.address == nullptr) return stand_in_for(symbol);
  if (!destination.refusal.empty()) {
    has_passed_through = true;
    record::notice("untraced MPI", destination.refusal + "; those calls pass through unrecorded");
  }
  if (!destination.is_traced && !destination.is_global && routes_by_site) {
    bypass_tracer(site);
    return destination.address;
  }
  next_definitions[index] = destination.address;
  routes[index].is_global = destination.is_global;
  if (!destination.is_global) has_private_routes = true;
  routes[index].target =
      destination.is_traced ? traced_target(index, destination.address) : destination.address;
  sites_of_traced_mpi.admit(symbol.function, reinterpret_cast<uint64_t>(site), epoch);
  return nullptr;
}

}  // namespace

void expect_another_library() {
  ++expected_openings;
  if (!has_private_routes) return;
  for (size_t index = 0; index < std::size(routes); ++index) {
    if (!routes[index].is_global) unset_slot(index);
  }
}

void forget_unloaded_libraries() {
  if (load_counts().unloads == seen_unloads) return;
  const record::Undisturbed undisturbed;
  with_libraries([](const Libraries& all) {
    seen_unloads = load_counts().unloads;
    forget_closed_openings(all);
    forget_unloaded_bindings(all);
    const bool has_lost_mpi = forget_unloaded_mpi(all);
    if (has_lost_mpi) export_optional_functions(all);
    for (size_t index = 0; index < std::size(routes); ++index) {
      if (routes[index].target == nullptr) continue;
      if (!has_lost_mpi && all.at_address(next_definitions[index]) != nullptr) continue;
      unset_slot(index);
      routes[index].target = nullptr;
    }
  });
}

bool has_passed_calls_through() { return has_passed_through; }

}  // namespace weft::pmpi

void* weft_bind(size_t index, void* site) noexcept {
  using namespace weft::pmpi;
  const bool is_global = routes[index].target != nullptr && routes[index].is_global;
  if (!is_global && may_have_more_mpis()) count_mpis();
  const bool is_known =
      routes[index].target != nullptr &&
      (is_global || !routes_by_site ||
       sites_of_traced_mpi.holds(symbols[index].function, reinterpret_cast<uint64_t>(site)));
  if (!is_known) {
    if (void* once = find_route(index, site)) return once;
  }
  return follow_route(index);
}
