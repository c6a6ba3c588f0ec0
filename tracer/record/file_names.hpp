// Knows which descriptors are files, and records their names. It is safe in a signal handler.
#pragma once

#include <cstdint>

namespace weft::record {

// Whether it is known to be a socket, a pipe, a device or a file of the kernel's.
bool is_no_file(int descriptor) noexcept;

// These two are for a busy thread. They give the file's number, or 0 if it is none.
uint64_t file_of(int descriptor) noexcept;
// By the name that the program has used, and the descriptor that it has got, if any.
uint64_t name_file(int folder, const char* name, int descriptor, uint64_t clock) noexcept;

// Before they are closed, or after they have been replaced.
void forget_descriptors(unsigned first, unsigned last) noexcept;

}  // namespace weft::record
