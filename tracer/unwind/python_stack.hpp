// Reads a thread's Python frames out of CPython's own structures, from version 3.9 to 3.14.
//
// It neither calls the interpreter nor takes its lock: a thread's frames change only while that
// thread runs. A sample may find them half made, so no address is trusted.
#pragma once

#include <optional>

#include "tracer/unwind/unwinder.hpp"

namespace weft::unwind {

struct Interpreter {
  int minor_version;
  uint64_t begin, end;  // Of its library or executable.
  uint64_t code_type;   // The address of PyCode_Type.
};

// Only the first counts, and only if its version is known.
void follow_python(const Interpreter& found);
bool is_in_python(uint64_t address);
// The calling thread's PyThreadState, or 0.
uint64_t python_thread_state();

struct PythonFrame {
  std::string_view name_and_file;  // In UTF-8, with a tab between.
  int line;
};

struct PythonLayout;

// From the innermost frame outwards.
class PythonStack {
 public:
  static constexpr size_t max_words = 1024;
  struct Listener {
    // Each word that the frames depend on, in the order of its reading.
    virtual void depend_on(Word word) = 0;

   protected:
    ~Listener() = default;
  };

  // The texts of the frames are made in `room`.
  PythonStack(uint64_t thread_state, std::span<char> room, Listener* listener);
  std::optional<PythonFrame> next();

 private:
  Bytes bytes_at(uint64_t address, uint64_t size);
  uint64_t word(uint64_t address) { return load<uint64_t>(bytes_at(address, sizeof address)); }
  uint64_t follow(uint64_t address);
  size_t append_text(uint64_t string, size_t used);
  int line_of(uint64_t frame, uint64_t code);

  const PythonLayout& layout_;
  std::span<char> room_;
  Listener* listener_;
  std::array<uint64_t, 16> readable_pages_{};
  size_t words_ = 0;
  uint64_t link_ = 0;  // Where the next frame's address is.
};

}  // namespace weft::unwind
