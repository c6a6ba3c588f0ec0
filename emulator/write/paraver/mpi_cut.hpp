// Cuts the records of the mpi view to a selection, and moves its window to time 0.
#pragma once

#include "emulator/trace/selection.hpp"
#include "emulator/write/paraver/mpi_records.hpp"

namespace weft {

class MpiCut {
 public:
  MpiCut(const Trace& trace, const Selection& selection, const MarkTypes& types);

  // Takes each round's records, which lie before its frontier. One that is left out becomes
  // nothing.
  void apply(std::vector<MpiRecord>& records, int64_t frontier);

 private:
  int64_t moved(int64_t time) const { return selection_.overlap(0, time); }
  MarkType::Holds how_it_holds(int64_t type) const;
  int64_t share_of(int64_t amount, int64_t begin, int64_t end) const;
  bool cut_segment(MpiRecord& record);
  bool cut_arrow(MpiRecord& record) const;
  bool cut_pairs(MpiRecord& record);
  void open_window(std::vector<MpiRecord>& records);

  const Trace& trace_;
  const Selection& selection_;
  const MarkTypes& types_;
  std::vector<bool> is_chosen_;
  std::vector<std::pair<int64_t, int64_t>> calls_;  // The function and site that each thread is in.
  // By thread and type, from before the window: the values that still hold, and when a counter was
  // last read.
  std::map<std::pair<ThreadId, int64_t>, std::vector<int64_t>> held_;
  std::map<std::pair<ThreadId, int64_t>, int64_t> last_reads_;
};

}  // namespace weft
