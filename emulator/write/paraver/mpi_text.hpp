// The lines of the mpi view.
#pragma once

#include "emulator/write/paraver/mpi_names.hpp"
#include "emulator/write/paraver/prv_text.hpp"

namespace weft {

// Where a text lacks a name that had no spelling yet.
struct MpiTextGap {
  size_t offset;
  MpiName name;
};

// Adds the records to the text, in the order of time. `objects` are by thread.
void write_mpi_text(const std::vector<MpiRecord>& records, std::span<const PrvText::Word> objects,
                    const Spellings& spellings, TimeOrder& order, PrvText& text,
                    std::vector<MpiTextGap>& gaps);

}  // namespace weft
