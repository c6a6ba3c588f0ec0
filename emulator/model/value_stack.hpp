// The values that a thread has entered on one channel, and not left.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace weft {

class ValueStack {
 public:
  static constexpr size_t deepest = 32768;  // Above the tracer's limit for OpenMP.

  size_t depth() const { return depth_; }
  int64_t top() const { return depth_ == 0 ? 0 : slots_[depth_]; }

  // When it is full, the outermost value is forgotten.
  void push(int64_t value) {
    if (depth_ == deepest) {
      slots_.erase(slots_.begin() + 1);
      --depth_;
    }
    slots_.resize(std::max(slots_.size(), ++depth_ + 2));
    slots_[depth_] = value;
  }
  void pop() { depth_ -= depth_ > 0 ? 1 : 0; }
  // Pops what lies above the value. False, and nothing is popped, if that is not in it.
  bool unwind_to(int64_t value) {
    size_t depth = depth_;
    while (depth > 0 && slots_[depth] != value) --depth;
    if (depth > 0) depth_ = depth;
    return depth > 0;
  }

  // A push or a pop without a branch between them: among several threads it cannot be predicted.
  bool can_step(bool pushes) const {
    return depth_ + 1 < slots_.size() && depth_ + static_cast<size_t>(pushes) - 1 < deepest;
  }
  int64_t step(bool pushes, int64_t value) {
    slots_[depth_ + 1] = value;
    depth_ += 2 * static_cast<size_t>(pushes) - 1;
    return slots_[depth_];
  }

 private:
  std::vector<int64_t> slots_;  // A zero, the values, and spare room.
  size_t depth_ = 0;
};

}  // namespace weft
