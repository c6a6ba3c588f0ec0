// Reads a status's private fields in place, since two more MPI calls would double a call's cost. A
// query could also end the job: MPI leaves those fields unset for a send.
#pragma once

#include "pmpi_wrappers/roles/abi.hpp"
#include "tracer/events/mpi_constants.hpp"

namespace weft::pmpi::WEFT_ABI {

inline int64_t count_in_mpich(int low, int high_and_cancelled) {
  return int64_t{static_cast<uint32_t>(high_and_cancelled) >> 1} << 32 | static_cast<uint32_t>(low);
}

#if defined(OPEN_MPI)
inline void learn_status_layout() {}
inline bool is_mpich() { return false; }
inline bool is_cancelled(const MPI_Status& status) { return status._cancelled != 0; }
inline int64_t count_in(const MPI_Status& status) { return static_cast<int64_t>(status._ucount); }

#elif defined(MPICH)
inline void learn_status_layout() {}
inline bool is_mpich() { return true; }
inline bool is_cancelled(const MPI_Status& status) {
  return (status.count_hi_and_cancelled & 1) != 0;
}
inline int64_t count_in(const MPI_Status& status) {
  return count_in_mpich(status.count_lo, status.count_hi_and_cancelled);
}

#else
// The standard ABI leaves the fields to each MPI. So the MPI is asked to fill in a status once, and
// the fields are where the values land.
struct StatusLayout {
  bool is_mpich = false;
  int cancelled = -1, count = -1;  // Else the indices of a flag and of a 64-bit number, if any.
};
inline constinit StatusLayout status_layout;

inline bool is_mpich() { return status_layout.is_mpich; }

inline bool is_cancelled(const MPI_Status& status) {
  if (is_mpich()) return (status.MPI_internal[1] & 1) != 0;
  return status_layout.cancelled >= 0 && status.MPI_internal[status_layout.cancelled] != 0;
}

inline int64_t count_in(const MPI_Status& status) {
  if (is_mpich()) return count_in_mpich(status.MPI_internal[0], status.MPI_internal[1]);
  if (status_layout.count < 0) return mpi::unknown_bytes;
  return load<int64_t>(std::as_bytes(std::span(status.MPI_internal).subspan(status_layout.count)));
}

inline void learn_status_layout() {
  constexpr int64_t count = 0x5'0000'0007;
  MPI_Status status{};
  WEFT_PMPI(Status_set_elements_x)(&status, MPI_BYTE, count);
  WEFT_PMPI(Status_set_cancelled)(&status, 1);
  const std::span words(status.MPI_internal);
  StatusLayout layout{count_in_mpich(words[0], words[1]) == count && (words[1] & 1) != 0};
  for (int i = 0; i < std::ssize(words); ++i) {
    if (words[i] == 1) layout.cancelled = i;
    if (load<int64_t>(std::as_bytes(words.subspan(i))) == count) layout.count = i;
  }
  status_layout = layout;
}
#endif

}  // namespace weft::pmpi::WEFT_ABI
