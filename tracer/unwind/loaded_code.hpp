// Finds the module that holds an address, without the loader's locks.
#pragma once

#include <link.h>

#include <array>
#include <climits>

#include "tracer/format/record.hpp"

namespace weft::unwind {

// One segment of a module, or a mapping of generated code. Empty where there is neither.
struct LoadedCode {
  uint64_t begin = 0, end = 0, bias = 0;
  Bytes build_id, unwind_index;

  bool holds(uint64_t address) const { return address - begin < end - begin; }
};

LoadedCode code_in(std::span<const ElfW(Phdr)> segments, uint64_t bias, uint64_t address);

// Reads the kernel's list of mappings, which a signal handler may do.
class Mappings {
 public:
  LoadedCode find(uint64_t address);
  // Of the last that was found, ended by a zero; empty for generated code.
  const char* path() const { return path_; }

 private:
  std::array<char, 2 * PATH_MAX> text_;
  const char* path_;
};

}  // namespace weft::unwind
