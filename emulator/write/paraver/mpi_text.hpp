// The lines of the mpi view.
#pragma once

#include "emulator/write/paraver/mpi_labels.hpp"
#include "emulator/write/paraver/prv_text.hpp"

namespace weft {

// What FrameNumbers has by site and by stack. Its texts never move.
struct SiteWords {
  void update(const CallNumbers& numbers);

  std::vector<std::pair<int64_t, int64_t>> function_and_line;
  std::vector<std::string_view> calls, samples;
  size_t longest = 0;
};

// `objects` are by thread. The records are written in the order of time.
void write_mpi_text(const std::vector<MpiRecord>& records, std::span<const PrvText::Word> objects,
                    const SiteWords& words, TimeOrder& order, PrvText& text);

}  // namespace weft
