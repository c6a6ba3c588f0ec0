// CPython's three tables of lines. Each function takes a code object's table and first line, and an
// offset in its bytecode. The formats are in Objects/lnotab_notes.txt and
// InternalDocs/code_objects.md of its source.
#pragma once

#include "tracer/format/record.hpp"

namespace weft::unwind {

// 3.9: pairs of steps, in the bytecode and in lines.
inline int line_in_lnotab(Bytes table, int line, int64_t offset) {
  for (; table.size() >= 2 && (offset -= load<uint8_t>(table)) >= 0; table = table.subspan(2))
    line += load<int8_t>(table.subspan(1));
  return line;
}

// 3.10: pairs of a range's length and its step in lines.
inline int line_in_ranges(Bytes table, int line, int64_t offset) {
  constexpr int8_t no_line = -128;
  for (; table.size() >= 2 && offset >= 0; table = table.subspan(2)) {
    if (const auto step = load<int8_t>(table.subspan(1)); step != no_line) line += step;
    offset -= load<uint8_t>(table);
  }
  return line;
}

// From 3.11: entries whose first byte alone has its highest bit set.
inline int line_in_locations(Bytes table, int line, int64_t offset) {
  constexpr int one_line = 10, no_column = 13, long_form = 14;
  for (size_t at = 0; at < table.size() && offset >= 0; ++at) {
    const auto first = load<uint8_t>(table.subspan(at));
    if (first < 0x80) continue;
    offset -= int64_t{2} * ((first & 7) + 1);
    const int form = first >> 3 & 15;
    if (form >= one_line && form < no_column) line += form - one_line;
    if (form != no_column && form != long_form) continue;
    uint32_t step = 0;
    for (size_t i = 0; i < 4 && at + 1 + i < table.size(); ++i) {
      const auto part = load<uint8_t>(table.subspan(at + 1 + i));
      step |= (part & 0x3fU) << 6 * i;
      if (part < 0x40) break;
    }
    line += static_cast<int>(step >> 1) * ((step & 1) != 0 ? -1 : 1);
  }
  return line;
}

}  // namespace weft::unwind
