#include "pmpi_wrappers/call.hpp"

#include "pmpi_wrappers/back_end.hpp"
#include "pmpi_wrappers/early_calls.hpp"
#include "pmpi_wrappers/filter.hpp"
#include "pmpi_wrappers/loaded_mpi.hpp"
#include "tracer/record/modules.hpp"
#include "tracer/record/recorder.hpp"
#include "tracer/record/undisturbed.hpp"

namespace weft::pmpi {

constinit AdmittedSites admitted_sites;

namespace {

// Starts with the first call that starts MPI, or that finds it started behind our back.
void start_if_due(Function function) {
  const BackEnd& back_end = *fitting_back_end();
  const bool missed_start = back_end.world_is_running();
  if (!starts_mpi(function) && !missed_start) return;
  record::on_unload = [] { admitted_sites.clear(); };
  start_with_early_calls();
  record::describe({{format::attribute::mpi_state, format::mpi_state::starting}});
  if (missed_start) back_end.describe_world();
}

// MPI-IO layers call MPI_ functions themselves. Elsewhere, communication that seems to come from
// the library is a user's callback that ends in a tail call.
bool is_made_by_mpi(Function function, uint64_t site, Function outer) {
  using enum mpi::Family;
  const mpi::Family family = mpi::spec_of(function).family;
  const bool suspect = mpi::spec_of(outer).family == io || family == io || family == datatypes ||
                       family == requests || family == common;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the site was a return address.
  return suspect && is_inside_mpi(reinterpret_cast<const void*>(site));
}

}  // namespace

Call::Mode Call::choose_mode(uint64_t site) const {
  const auto outer = static_cast<Function>(outer_scope_);
  if (record::state() == record::State::idle && outer == Function::none) {
    start_if_due(function_);
    if (record::state() == record::State::idle && is_selected(function_)) {
      begin_early_call(site);
      return Mode::early;
    }
  }
  const uint64_t epoch = admitted_sites.epoch();
  if (record::state() != record::State::recording || !is_selected(function_)) return Mode::skipped;
  if (outer != Function::none && is_made_by_mpi(function_, site, outer)) return Mode::skipped;
  record::define_module_at(site);
  admitted_sites.admit(function_, site, epoch);
  return Mode::shown;
}

Call::Call(Function function, const void* return_address) noexcept
    : function_(function), outer_scope_(record::writer.scope) {
  if (outer_scope_ == record::busy) return;  // A signal handler has interrupted the tracer.
  const auto site = reinterpret_cast<uint64_t>(return_address);
  if (admitted_sites.holds(function, site)) {
    mode_ = Mode::shown;
  } else {
    const record::Undisturbed undisturbed;
    try {
      mode_ = choose_mode(site);
    } catch (const std::bad_alloc&) {
      record::stop_for_lack_of_memory();
    }
  }
  const Code entry = mpi::spec_of(function).entry;
  if (mode_ == Mode::shown && !record::try_append<true>(outer_scope_, entry, site)) {
    record::set_scope(outer_scope_);
    record::append(entry, record::fields_of(site));
  }
  record::set_scope(static_cast<uint16_t>(function));
}

Call::~Call() {
  if (mode_ == Mode::early) end_early_call(function_);
  if (mode_ == Mode::shown && !record::try_append<false>(0, mpi::spec_of(function_).exit)) {
    leave_slowly(function_);
  }
  record::set_scope(outer_scope_);
}

void leave_slowly(Function function) noexcept {
  record::set_scope(static_cast<uint16_t>(function));
  record::append(mpi::spec_of(function).exit, {});
  record::set_scope(0);
}

}  // namespace weft::pmpi
