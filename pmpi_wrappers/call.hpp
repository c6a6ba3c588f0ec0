// Records one MPI call: its entry with the call site, and its exit, also by an exception.
#pragma once

#include "pmpi_wrappers/admitted_sites.hpp"
#include "tracer/record/append.hpp"

namespace weft::pmpi {

using mpi::Function;

extern constinit AdmittedSites admitted_sites;

// Makes sure that the trace can name the address.
void make_known(uint64_t address);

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
  enum class Mode : uint8_t { skipped, early, paused, filtered, shown, shown_with_extras };

  Mode choose_mode(uint64_t site, uint16_t outer, bool has_details) const;
  void enter(Mode mode, uint64_t site, uint64_t clock);

  Function function_;
  uint16_t outer_scope_;
  Mode mode_ = Mode::skipped;
  bool is_outermost_ = false;
  uint64_t entry_ = 0, records_after_entry_ = 0;
};

void leave_slowly(Function function) noexcept;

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
  QuickCall(const QuickCall&) = delete;
  QuickCall& operator=(const QuickCall&) = delete;
  [[gnu::always_inline]] ~QuickCall() {
    if (!has_left_) leave_slowly(function);
  }

  // `add_results` gets the batch, unless this returns false.
  [[gnu::always_inline]] bool try_leave(auto add_results) {
    record::Batch batch;
    if (!record::try_begin<false>(batch)) {
      record::set_scope(static_cast<uint16_t>(function));
      return false;
    }
    add_results(batch);
    batch.add(spec.exit);
    batch.publish();
    record::set_scope(0);
    return has_left_ = true;
  }

 private:
  static constexpr const mpi::FunctionSpec& spec = mpi::spec_of(function);
  bool has_left_ = false;
};

}  // namespace weft::pmpi
