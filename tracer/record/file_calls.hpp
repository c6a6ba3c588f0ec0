// Records the program's calls on files outside MPI.
//
// They may come from a signal handler, or from an allocator that holds its lock. So, as for a
// sample, nothing here allocates or waits. They are cancellation points, so nothing needs to be
// destroyed.
#pragma once

#include "tracer/events/payloads.hpp"
#include "tracer/record/path_cache.hpp"

namespace weft::record {

using event::FileOperation;

class FileCall {
 public:
  // On a descriptor; `size` is the most bytes that it moves.
  FileCall(FileOperation operation, Origin origin, int descriptor, size_t size) noexcept;
  // On a name.
  FileCall(FileOperation operation, Origin origin) noexcept;

  // One of these follows the call. They keep errno.
  void end(int64_t bytes) noexcept;
  // `result` is the descriptor of an open, and negative after a failure.
  void end(int folder, const char* name, int result) noexcept;

 private:
  void enter();
  bool announce();

  FileOperation operation_;
  Origin origin_;
  uint64_t file_ = 0, entry_ = 0;  // The second is 0 unless it is recorded.
  bool is_announced_ = false;
};

bool is_in_file_call() noexcept;
// Before a jump, which may leave it.
void leave_file_call() noexcept;

}  // namespace weft::record
