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

 private:
  enum class Mode : uint8_t { skipped, early, paused, filtered, shown, shown_with_callers };

  Mode choose_mode(uint64_t site, uint16_t outer, bool has_details) const;
  void enter(Mode mode, uint64_t site, uint64_t clock);

  Function function_;
  uint16_t outer_scope_;
  Mode mode_ = Mode::skipped;
  uint64_t records_after_entry_ = 0;
};

void leave_slowly(Function function) noexcept;

// The common case of a frequent call, inlined: an admitted site, outside any other call.
template <Function function>
class QuickCall {
 public:
  // If this succeeds, a QuickCall must follow; if not, a Call.
  [[gnu::always_inline]] static bool enter(uint64_t site) {
    if (__builtin_expect(record::writer.scope != 0, 0)) return false;
    if (__builtin_expect(!admitted_sites.holds(function, site), 0)) return false;
    if (record::try_append<true>(static_cast<uint16_t>(function), spec.entry, site)) return true;
    record::set_scope(0);
    return false;
  }

  QuickCall() = default;
  QuickCall(const QuickCall&) = delete;
  QuickCall& operator=(const QuickCall&) = delete;
  [[gnu::always_inline]] ~QuickCall() {
    if (!record::try_append<false>(0, spec.exit)) leave_slowly(function);
  }

 private:
  static constexpr const mpi::FunctionSpec& spec = mpi::spec_of(function);
};

}  // namespace weft::pmpi
