// The calls that a thread is in, so that they can be closed when it leaves them other than by their
// return: by an exception, a cancellation or a longjmp.
//
// The wrappers have no exception handlers. Those would run libgcc's unwinder on the state of the
// program's, which may be a private copy or another make. In their place each call has exactly one
// marked stack frame, whose personality routine closes the call and lets the unwinding go on.
#pragma once

#include <algorithm>
#include <atomic>

#include "tracer/events/mpi_functions.hpp"

// The function must be compiled without exceptions and in one piece, and end in no tail call.
#define WEFT_MARK_CALL_FRAME() \
  asm volatile(".cfi_personality 0x1b, weft_leave_frame\n.cfi_lsda 0x1b, weft_leave_frame")

namespace weft::pmpi {

// The thread's scope while a binding runs.
constexpr uint16_t in_binding = UINT16_MAX - 1;

enum class Mode : uint8_t { binding, skipped, early, paused, filtered, shown, shown_with_counters };

struct OpenCall {
  // While a call enters or leaves, only the buffer tells whether that has been recorded.
  enum class Phase : uint8_t { entering, inside, leaving };

  mpi::Function function;
  uint16_t outer_scope;
  Mode mode;
  Phase phase;
};

// A QuickCall is not among them: it is the outermost but for its binding, and the thread's scope
// names it.
class OpenCalls {
 public:
  size_t depth() const { return depth_; }
  OpenCall& innermost() { return calls_[std::min<size_t>(depth_, calls_.size()) - 1]; }

  void push(OpenCall call) {
    calls_[std::min<size_t>(depth_, calls_.size() - 1)] = call;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    ++depth_;
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }
  void pop() { --depth_; }

 private:
  std::array<OpenCall, 32> calls_{};  // Deeper calls share the last.
  uint32_t depth_ = 0;
};

[[gnu::tls_model("initial-exec")]] inline constinit thread_local OpenCalls open_calls;

}  // namespace weft::pmpi
