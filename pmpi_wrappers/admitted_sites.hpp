// The call sites that need nothing but their entry and exit recorded.
//
// One look-up here stands for every other check of the hot path: that recording has started, that
// the function is selected, and that the trace knows the site's module.
#pragma once

#include <array>
#include <atomic>

#include "tracer/events/mpi_functions.hpp"

namespace weft::pmpi {

class AdmittedSites {
 public:
  bool holds(mpi::Function function, uint64_t site) const {
    return keys_[slot(site)].load(std::memory_order_relaxed) == key(function, site);
  }

  // Read this before the checks that lead to `admit`.
  uint64_t epoch() const { return epoch_; }

  void admit(mpi::Function function, uint64_t site, uint64_t checked_in_epoch) {
    keys_[slot(site)] = key(function, site);
    if (epoch_ != checked_in_epoch) keys_[slot(site)] = 0;
  }

  // Call this after a change that the checks depend on.
  void clear() {
    ++epoch_;
    for (auto& key : keys_) key.store(0, std::memory_order_relaxed);
  }

 private:
  static constexpr size_t slots = 4096;

  // Calls are at least four bytes apart, so sites within 16 KiB of each other never collide.
  static size_t slot(uint64_t site) { return (site >> 2) % slots; }
  // A site can call several functions through a pointer. The sum keeps the constant small; two
  // keys in one slot differ by a multiple of 16 KiB, which no difference of ids reaches.
  static uint64_t key(mpi::Function function, uint64_t site) {
    return site + 4 * static_cast<uint64_t>(function);
  }
  static_assert(mpi::function_limit < slots);

  std::array<std::atomic<uint64_t>, slots> keys_{};
  std::atomic<uint64_t> epoch_ = 0;
};

}  // namespace weft::pmpi
