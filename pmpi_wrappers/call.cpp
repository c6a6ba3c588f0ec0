#include "pmpi_wrappers/call.hpp"

#include "pmpi_wrappers/bindings.hpp"
#include "pmpi_wrappers/control.hpp"
#include "pmpi_wrappers/early_calls.hpp"
#include "pmpi_wrappers/file_hooks.hpp"
#include "pmpi_wrappers/filter.hpp"
#include "pmpi_wrappers/gpu_libraries.hpp"
#include "pmpi_wrappers/imports.hpp"
#include "pmpi_wrappers/loaded_mpi.hpp"
#include "pmpi_wrappers/missed_calls.hpp"
#include "pmpi_wrappers/python.hpp"
#include "tracer/record/modules.hpp"
#include "tracer/record/perf.hpp"
#include "tracer/record/recorder.hpp"
#include "tracer/record/sampler.hpp"
#include "tracer/record/undisturbed.hpp"

namespace weft::pmpi {

constinit AdmittedSites admitted_sites;

namespace {

constinit AdmittedSites known_addresses;
// Another hook may have started the recording before.
constinit std::atomic<bool> has_seen_start = false;

// Starts with the first call that starts MPI, or that finds it started behind our back. Traffic
// before that is about to end the job.
void start_if_due(Function function) {
  const BackEnd& back_end = *traced_back_end();
  const bool missed_start = back_end.world_is_running();
  if ((!starts_mpi(function) && !missed_start && !mpi::is_traffic(function)) ||
      has_seen_start.exchange(true))
    return;
  forget_addresses();  // They may be known from the trace of a parent process.
  start_with_early_calls();
  record::describe({{format::attribute::mpi_state, format::mpi_state::starting}});
  apply_start_setting();
  report_earlier_tool();
  report_openshmem();
  note_gpu_libraries();
  follow_stdio();
  // Each reads its setting now, while nothing can interrupt that.
  is_selected(function);
  look_for_python();
  record::wants_perf();
  if (missed_start) back_end.describe_world();
}

// MPI-IO layers call MPI_ functions themselves. Elsewhere, communication that seems to come from
// the library is a user's callback that ends in a tail call.
bool is_made_by_mpi(Function function, uint64_t site, uint16_t outer) {
  using enum mpi::Family;
  if (outer == 0 || outer == in_binding) return false;
  const mpi::Family family = mpi::spec_of(function).family;
  const bool suspect = mpi::function_specs[outer].family == io || family == io ||
                       family == datatypes || family == requests || family == common;
  if (!suspect) return false;
  const record::Undisturbed undisturbed;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the site was a return address.
  return is_inside_mpi(reinterpret_cast<const void*>(site));
}

// Rough times take almost no room in the trace. Several threads need exact ones, which order their
// use of the process's handles.
uint64_t rough_clock() {
  constexpr uint64_t fine_bits = (1 << 20) - 1;
  return record::stream_count() > 1 ? record::now
                                    : record::now_for(record::writer.buffer) & ~fine_bits;
}

void append_exit(Function function) {
  record::set_scope(static_cast<uint16_t>(function));
  record::append(mpi::spec_of(function).exit, {});
  record::set_scope(0);
}

// Makes sure that the trace can name the address.
void make_known(uint64_t address) {
  if (known_addresses.holds(Function::none, address)) return;
  const record::Undisturbed undisturbed;
  const uint64_t epoch = known_addresses.epoch();
  if (record::define_module_at(address)) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it was a return address.
    correct_weak_references(reinterpret_cast<void*>(address));
    look_for_python();
    record::keep_binaries();
  }
  known_addresses.admit(Function::none, address, epoch);
}

}  // namespace

void forget_addresses() {
  ++record::code_epoch;
  if (traced_back_end() == nullptr) return;
  known_addresses.clear();
  admitted_sites.clear();
}

bool has_seen_mpi_start() { return has_seen_start; }

Mode Call::choose_mode(uint64_t site, uint16_t outer, bool has_details) const {
  if (!has_seen_start && record::state() != record::State::stopped && outer == 0) {
    const record::Undisturbed undisturbed;
    start_if_due(function_);
    if (is_selected(function_) && record::state() != record::State::recording && !has_seen_start) {
      begin_early_call(site);
      return Mode::early;
    }
  }
  const uint64_t epoch = admitted_sites.epoch();
  if (record::state() != record::State::recording || is_made_by_mpi(function_, site, outer))
    return Mode::skipped;
  const bool paused = record::is_paused;
  if (paused && !starts_mpi(function_) && !ends_mpi(function_))
    return has_details ? Mode::paused : Mode::skipped;
  if (!is_selected(function_)) return has_details ? Mode::filtered : Mode::skipped;
  make_known(site);
  if (record::wants_perf()) return Mode::shown_with_counters;
  if (has_seen_start) admitted_sites.admit(function_, site, epoch);
  return Mode::shown;
}

Call::Call(Function function, record::Origin origin, bool has_details, uint64_t entry) noexcept
    : function_(function), outer_scope_(record::writer.scope) {
  if (outer_scope_ == record::busy) {
    record::note_missed_event();
    return;
  }
  open_calls.push({function, outer_scope_, Mode::skipped, OpenCall::Phase::entering});
  uint16_t outer = outer_scope_;
  if (outer == in_binding && is_inside_binding(origin.site)) {
    const BindingCall& binding = *current_binding;
    if (binding.is_recorded_ || (function != binding.function_ &&
                                 mpi::base_name(function) != mpi::base_name(binding.function_))) {
      // The binding's own business. It may build a datatype that the user's call then sends.
      enter(has_details ? Mode::filtered : Mode::skipped, origin, entry);
      return;
    }
    binding.is_recorded_ = true;
    origin = binding.origin_;
    outer = binding.outer_scope_;
  }
  is_outermost_ = outer == 0;
  Mode mode = Mode::shown;
  if (!admitted_sites.holds(function, origin.site)) {
    try {
      mode = choose_mode(origin.site, outer, has_details);
    } catch (const std::bad_alloc&) {
      record::stop_for_lack_of_memory();
      mode = Mode::skipped;
    }
  }
  enter(mode, origin, entry);
}

void Call::enter(Mode mode, record::Origin origin, uint64_t clock) {
  const mpi::FunctionSpec& spec = mpi::spec_of(function_);
  OpenCall& open = open_calls.innermost();
  open.mode = mode_ = mode;
  if (mode == Mode::shown || mode == Mode::shown_with_counters) {
    const uint64_t site = record::path_of(origin, clock);
    if (mode == Mode::shown_with_counters) clock = record::end_burst(clock);
    if (clock != record::now || !record::try_append<true>(outer_scope_, spec.entry, site)) {
      record::set_scope(is_outermost_ ? 0 : outer_scope_);
      record::append(spec.entry, record::fields_of(site), {}, clock);
    }
    open.phase = OpenCall::Phase::inside;
  } else if (mode == Mode::paused || mode == Mode::filtered) {
    const event::HiddenEntry entry{static_cast<uint32_t>(function_),
                                   mode == Mode::paused ? 1U : 0U};
    const bool rough = mode == Mode::paused || spec.kind == mpi::Kind::poll;
    record::append(entry.code, record::fields_of(entry), {}, rough ? rough_clock() : record::now);
    open.phase = OpenCall::Phase::inside;
    records_after_entry_ = record::writer.buffer->records_end;
  }
  if (mode > Mode::early) record::note_mpi_call();
  record::set_scope(static_cast<uint16_t>(function_));
}

Call::~Call() {
  if (outer_scope_ == record::busy) return;
  open_calls.innermost().phase = OpenCall::Phase::leaving;
  if (mode_ == Mode::early) {
    end_early_call(function_);
  } else if (mode_ == Mode::shown || mode_ == Mode::shown_with_counters) {
    if (!record::try_append<false>(0, mpi::spec_of(function_).exit)) append_exit(function_);
    if (mode_ == Mode::shown_with_counters) record::begin_burst();
  } else if (mode_ != Mode::skipped) {
    // A filtered call that has done something may be the end of an arrow.
    const bool rough =
        mode_ == Mode::paused || record::writer.buffer->records_end == records_after_entry_;
    record::append(event::HiddenExit::code, {}, {}, rough ? rough_clock() : record::now);
  }
  record::set_scope(outer_scope_);
  open_calls.pop();
  if (is_outermost_ && mode_ >= Mode::shown) record::start_sampling();
}

void BindingCall::abandon() {
  if (current_binding != nullptr) current_binding = current_binding->outer_;
}

void begin_slow_exit(Function function, uint16_t outer_scope) noexcept {
  open_calls.push({function, outer_scope, Mode::shown, OpenCall::Phase::leaving});
  record::set_scope(static_cast<uint16_t>(function));
}

void end_slow_exit(Function function, uint16_t outer_scope) noexcept {
  append_exit(function);
  record::set_scope(outer_scope);
  open_calls.pop();
}

}  // namespace weft::pmpi
