// Records one MPI call: its entry with the call site, and its exit, also by an exception.
#pragma once

#include "pmpi_wrappers/admitted_sites.hpp"
#include "tracer/record/append.hpp"

namespace weft::pmpi {

using mpi::Function;

extern constinit AdmittedSites admitted_sites;

// Any call in any state.
class Call {
 public:
  Call(Function function, const void* return_address) noexcept;
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  bool wants_details() const { return mode_ == Mode::shown; }

 private:
  enum class Mode : uint8_t { shown, early, skipped };

  Mode choose_mode(uint64_t site) const;

  Function function_;
  uint16_t outer_scope_;
  Mode mode_ = Mode::skipped;
};

void leave_slowly(Function function) noexcept;

// The common case of a frequent call, inlined: an admitted site, outside any other call.
template <Function function>
class QuickCall {
 public:
  // If this succeeds, a QuickCall must follow; if not, a Call.
  [[gnu::always_inline]] static bool enter(const void* return_address) {
    const auto site = reinterpret_cast<uint64_t>(return_address);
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
