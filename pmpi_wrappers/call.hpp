// Records one MPI call: its entry with the call path, and its exit.
#pragma once

#include "pmpi_wrappers/admitted_sites.hpp"
#include "pmpi_wrappers/bindings.hpp"
#include "pmpi_wrappers/open_calls.hpp"
#include "tracer/record/append.hpp"
#include "tracer/record/paths.hpp"

namespace weft::pmpi {

using mpi::Function;

extern constinit AdmittedSites admitted_sites;

// A library may have been unloaded, and its addresses can take on a new meaning.
void forget_addresses();

bool has_seen_mpi_start();

// Any call in any state. One that has details records them even when it is paused or filtered out.
class Call {
 public:
  Call(Function function, record::Origin origin, bool has_details,
       uint64_t entry = record::now) noexcept;
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  bool wants_details() const { return mode_ > Mode::early; }

 private:
  Mode choose_mode(uint64_t site, uint16_t outer, bool has_details) const;
  void enter(Mode mode, record::Origin origin, uint64_t clock);

  Function function_;
  uint16_t outer_scope_;
  Mode mode_ = Mode::skipped;
  bool is_outermost_ = false;
  uint64_t records_after_entry_ = 0;
};

class BindingCall;
[[gnu::tls_model(
    "initial-exec")]] inline constinit thread_local const BindingCall* current_binding = nullptr;

// A call of a Fortran binding, which one of the C calls inside it records.
class BindingCall {
 public:
  BindingCall(Function function, record::Origin origin, uint64_t entry) noexcept
      : function_(function),
        outer_scope_(record::writer.scope),
        origin_(origin),
        entry_(entry),
        outer_(current_binding) {
    current_binding = this;
    open_calls.push({function, outer_scope_, Mode::binding, OpenCall::Phase::inside});
    record::set_scope(in_binding);
  }
  BindingCall(const BindingCall&) = delete;
  BindingCall& operator=(const BindingCall&) = delete;
  // Records it, if none has.
  ~BindingCall() {
    record::set_scope(outer_scope_);
    open_calls.pop();
    current_binding = outer_;
    if (!is_recorded_) Call(function_, origin_, false, entry_);  // NOLINT(bugprone-unused-raii)
  }

  bool is_recorded() const { return is_recorded_; }

  static void abandon();  // The innermost.

 private:
  friend class Call;
  template <Function>
  friend class QuickCall;

  Function function_;
  uint16_t outer_scope_;
  record::Origin origin_;
  uint64_t entry_;
  const BindingCall* outer_;
  mutable bool is_recorded_ = false;
};

// For a QuickCall that has more to record than one batch: before its results, and after them.
void begin_slow_exit(Function function, uint16_t outer_scope) noexcept;
void end_slow_exit(Function function, uint16_t outer_scope) noexcept;

// The most requests that a QuickCall may have, so that their facts fit the room of its batches.
constexpr int few_requests = 16;
static_assert(few_requests * (4 + sizeof(event::Completed)) + 128 < record::room_for_an_exit);

// The common case of a frequent call, inlined: an admitted site and a known path, outside any other
// call but its binding. Its entry and its arguments are one batch, its results and its exit
// another.
template <Function function>
class QuickCall {
 public:
  // If this succeeds, `publish_entry` must follow; if not, a Call.
  [[gnu::always_inline]] bool enter(record::Origin origin, record::Batch& batch) const {
    if (outer_scope != 0 && outer_scope != in_binding) [[unlikely]]
      return false;
    record::set_scope(record::busy);
    const uint64_t path = path_from(origin);
    if (__builtin_expect(path == 0, 0) || !record::try_begin<true>(batch)) {
      record::set_scope(outer_scope);
      return false;
    }
    batch.add(mpi::spec_of(function).entry, path);
    if (outer_scope != 0) [[unlikely]]
      current_binding->is_recorded_ = true;
    return true;
  }

  [[gnu::always_inline]] void publish_entry(record::Batch& batch) {
    batch.publish();
    record::set_scope(static_cast<uint16_t>(function));
  }

  // `add_results` gets the batch, unless this returns false. Then the slow exit must follow.
  [[gnu::always_inline]] bool try_leave(auto add_results) {
    record::Batch batch;
    if (!record::try_begin<false>(batch)) return false;
    add_results(batch);
    batch.add(mpi::spec_of(function).exit);
    batch.publish();
    record::set_scope(outer_scope);
    return true;
  }

  const uint16_t outer_scope = record::writer.scope;

 private:
  // Or 0, if the call needs more than its entry recorded.
  [[gnu::always_inline]] uint64_t path_from(record::Origin origin) const {
    if (outer_scope != 0) [[unlikely]] {
      const BindingCall& binding = *current_binding;
      if (binding.function_ != function || binding.outer_scope_ != 0 || binding.is_recorded_ ||
          !is_inside_binding(origin.site))
        return 0;
      origin = binding.origin_;
    }
    if (__builtin_expect(!admitted_sites.holds(function, origin.site), 0)) return 0;
    return record::known_path(origin);
  }
};

}  // namespace weft::pmpi
