// Walks a thread's stack by its unwind tables, and tells which words of the stack it went by.
//
// libgcc's and libunwind's would not do. They take the loader's lock, which a signal handler must
// not, and fault on a wrong table. This one takes no lock, allocates nothing, and asks the kernel
// before it reads a page.
#pragma once

#include "tracer/unwind/frame_rule.hpp"
#include "tracer/unwind/loaded_code.hpp"

namespace weft::unwind {

struct Registers {
  uint64_t pc, stack_pointer, frame_pointer;
  uint64_t link;  // AArch64's register for the return address.
};

// They hold while the calling function runs.
[[gnu::always_inline]] inline Registers own_registers() {
  Registers own{};
#if defined(__x86_64__)
  asm volatile("mov %%rbp, %2\n mov %%rsp, %1\n lea 0(%%rip), %0"
               : "=r"(own.pc), "=r"(own.stack_pointer), "=r"(own.frame_pointer));
#else
  asm volatile("mov %2, x29\n mov %1, sp\n adr %0, ."
               : "=r"(own.pc), "=r"(own.stack_pointer), "=r"(own.frame_pointer));
#endif
  return own;
}

struct Word {
  uint64_t address, value;
};

// One frame of a walk.
struct Cursor {
  explicit Cursor(const Registers& start) : registers(start) {}

  // One past the frame's instruction, as a return address is.
  uint64_t address() const { return registers.pc + (was_interrupted ? 1 : 0); }

  Registers registers;
  bool was_interrupted = true;  // Or else it has made a call.
  // Where the frame pointer is saved, if it has not been read yet.
  uint64_t frame_pointer_at = 0;
  uint64_t readable_page = 0;
  // All that the last step depended on besides the stack pointer, in the order of its reading.
  std::array<Word, 3> reads{};
  size_t read_count = 0;
};

// For one thread. Zeroed memory is one that knows nothing yet.
class Unwinder {
 public:
  struct Listener {
    // Before any frame in that module is given out.
    virtual void meet(const LoadedCode& code, const char* path) = 0;

   protected:
    ~Listener() = default;
  };

  // Whether the frame's address is in code.
  bool is_in_code(const Cursor& frame, Listener& listener) {
    return known_at(frame, listener).is_code;
  }
  // Moves to the caller's frame, unless this is the outermost or has no rule.
  bool step(Cursor& frame, Listener& listener);

 private:
  struct Known {
    uint64_t instruction;
    FrameRule rule;
    bool is_code;
  };
  struct Module {
    LoadedCode code;
    std::array<uint64_t, 2> index_head;
  };

  const Known& known_at(const Cursor& frame, Listener& listener);
  const LoadedCode* code_at(uint64_t instruction, Listener& listener);

  std::array<Module, 64> modules_;
  size_t modules_met_;
  Mappings mappings_;
  std::array<Known, 2048> known_;
};

}  // namespace weft::unwind
