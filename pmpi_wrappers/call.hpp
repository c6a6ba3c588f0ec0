// Records one MPI call: its entry with the call site, and its exit.
#pragma once

#include "pmpi_wrappers/admitted_sites.hpp"
#include "pmpi_wrappers/open_calls.hpp"
#include "tracer/record/append.hpp"

namespace weft::pmpi {

using mpi::Function;

extern constinit AdmittedSites admitted_sites;

// Makes sure that the trace can name the address.
void make_known(uint64_t address);
// A library may have been unloaded, and its addresses can take on a new meaning.
void forget_addresses();

bool has_seen_mpi_start();

// Any call in any state. One that has details records them even when it is paused or filtered out.
class Call {
 public:
  Call(Function function, uint64_t site, bool has_details, uint64_t entry = record::now) noexcept;
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  bool wants_details() const { return mode_ > Mode::early; }
  // Its recorded entry, or 0 if it is hidden or inside another call.
  uint64_t entry() const { return entry_; }

 private:
  Mode choose_mode(uint64_t site, uint16_t outer, bool has_details) const;
  void enter(Mode mode, uint64_t site, uint64_t clock);

  Function function_;
  uint16_t outer_scope_;
  Mode mode_ = Mode::skipped;
  bool is_outermost_ = false;
  uint64_t entry_ = 0, records_after_entry_ = 0;
};

// A call of a Fortran binding, which one of the C calls inside it records.
class BindingCall {
 public:
  BindingCall(Function function, uint64_t site) noexcept;
  BindingCall(const BindingCall&) = delete;
  BindingCall& operator=(const BindingCall&) = delete;
  ~BindingCall();  // Records it, if none has.

  static void abandon();  // The innermost.

 private:
  friend class Call;

  Function function_;
  uint16_t outer_scope_;
  uint64_t site_, entry_;
  BindingCall* outer_;
  mutable bool is_recorded_ = false;
};

// For a QuickCall that has more to record than one batch: before its results, and after them.
void begin_slow_exit(Function function) noexcept;
void end_slow_exit(Function function) noexcept;

// The most requests that a QuickCall may have, so that their facts fit the room of its batches.
constexpr int few_requests = 16;
static_assert(few_requests * (4 + sizeof(event::Completed)) + 128 < record::room_for_an_exit);

// The common case of a frequent call, inlined: an admitted site, outside any other call. Its entry
// and its arguments are one batch, its results and its exit another.
template <Function function>
class QuickCall {
 public:
  // If this succeeds, a QuickCall must follow; if not, a Call.
  [[gnu::always_inline]] static bool enter(uint64_t site, record::Batch& batch) {
    if (__builtin_expect(record::writer.scope != 0, 0)) return false;
    if (__builtin_expect(!admitted_sites.holds(function, site), 0)) return false;
    if (!record::try_begin<true>(batch)) {
      record::set_scope(0);
      return false;
    }
    batch.add(spec.entry, site);
    return true;
  }

  [[gnu::always_inline]] explicit QuickCall(record::Batch& batch) {
    batch.publish();
    record::set_scope(static_cast<uint16_t>(function));
  }

  // `add_results` gets the batch, unless this returns false. Then the slow exit must follow.
  [[gnu::always_inline]] bool try_leave(auto add_results) {
    record::Batch batch;
    if (!record::try_begin<false>(batch)) return false;
    add_results(batch);
    batch.add(spec.exit);
    batch.publish();
    record::set_scope(0);
    return true;
  }

 private:
  static constexpr const mpi::FunctionSpec& spec = mpi::spec_of(function);
};

}  // namespace weft::pmpi
