// Reads from a module's .eh_frame how to get from a frame to its caller's.
#pragma once

#include "tracer/format/record.hpp"

namespace weft::unwind {

// The CFA, or canonical frame address, is the caller's stack pointer.
enum class Base : uint8_t { unknown, unchanged, cfa, stack_pointer, frame_pointer };

struct Place {
  Base base = Base::unknown;
  int32_t offset = 0;
};

// It follows no register but these, so a frame that is addressed from another ends a path.
struct FrameRule {
  Place cfa;
  Place return_address, frame_pointer;  // Where the caller's are saved.
  bool is_cfa_saved = false;            // The CFA is the word at its place, and not that place.
  bool is_of_signal = false;            // The caller was interrupted, and made no call.
};

// `index` is the module's .eh_frame_hdr. It takes no lock and allocates nothing.
FrameRule find_rule(Bytes index, uint64_t instruction);

}  // namespace weft::unwind
