// The lines of the mpi view.
#pragma once

#include "emulator/write/paraver/mpi_labels.hpp"
#include "emulator/write/paraver/prv_text.hpp"

namespace weft {

// By site: the numbers of its function and line, and the events that give both.
struct SiteWords {
  void update(const CallNumbers& numbers);

  std::vector<int64_t> functions, lines;
  std::vector<PrvText::Word> sites;
};

// `objects` are by thread. The records are written in the order of time.
void write_mpi_text(const std::vector<MpiRecord>& records, std::span<const PrvText::Word> objects,
                    const SiteWords& words, TimeOrder& order, PrvText& text);

}  // namespace weft
