// Tells the tracer's own code from the program's.
#pragma once

#include <cstdint>

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): the linker's names.
extern "C" [[gnu::visibility("hidden")]] const char __ehdr_start[], etext[];

namespace weft::record {

inline bool is_tracers(uint64_t address) {
  return address >= reinterpret_cast<uint64_t>(__ehdr_start) &&
         address <= reinterpret_cast<uint64_t>(etext);
}
inline bool is_tracers(const void* address) {
  return is_tracers(reinterpret_cast<uint64_t>(address));
}

}  // namespace weft::record
