// Reads the process's own memory where a wrong address must not fault.
#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

#include "tracer/format/record.hpp"

namespace weft::unwind {

constexpr uint64_t smallest_page = 4096;

// The kernel copies the new mask before it looks at the operation, which here is none. It sets
// errno.
inline bool is_readable(uint64_t address) {
  return address >= smallest_page &&
         syscall(SYS_rt_sigprocmask, -1, address & ~uint64_t{7}, nullptr, sizeof(uint64_t)) != 0 &&
         errno == EINVAL;
}

// NOLINTBEGIN(performance-no-int-to-ptr): registers and unwind tables hold addresses as integers.
inline Bytes memory_at(uint64_t address, size_t size) {
  return {reinterpret_cast<const std::byte*>(address), size};
}

// Other functions' frames are not the sanitizer's to check.
[[gnu::no_sanitize_address]] inline uint64_t word_at(uint64_t address) {
  return *reinterpret_cast<const volatile uint64_t*>(address);
}
// NOLINTEND(performance-no-int-to-ptr)

// Empty unless both of its ends can be read.
inline Bytes readable_memory_at(uint64_t address, size_t size) {
  return is_readable(address) && is_readable(address + size - 1) ? memory_at(address, size)
                                                                 : Bytes();
}

inline uint64_t address_of(Bytes bytes) { return reinterpret_cast<uint64_t>(bytes.data()); }

}  // namespace weft::unwind
