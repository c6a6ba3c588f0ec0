// The lines of the mpi view.
#pragma once

#include "emulator/write/mpi_records.hpp"
#include "emulator/write/prv_text.hpp"

namespace weft {

// `objects` are by thread, and `functions` by site. The records are written in the order of time.
void write_mpi_text(const std::vector<MpiRecord>& records, std::span<const PrvText::Word> objects,
                    std::span<const int64_t> functions, TimeOrder& order, PrvText& text);

}  // namespace weft
