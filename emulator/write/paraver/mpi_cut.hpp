// Cuts the records of the mpi view to a selection, and moves its window to time 0.
#pragma once

#include "emulator/trace/selection.hpp"
#include "emulator/write/paraver/mpi_records.hpp"

namespace weft {

class MpiCut {
 public:
  MpiCut(const Trace& trace, const Selection& selection)
      : selection_(selection),
        is_chosen_(selection.threads_of(trace)),
        calls_(trace.threads.size()) {}

  // Takes the records in order. One that is left out becomes nothing.
  void apply(MpiRecord& record) {
    const bool is_kept = is_chosen_[record.thread] && record.time <= selection_.to &&
                         (record.kind == MpiRecord::Kind::segment ? cut_segment(record)
                          : record.kind == MpiRecord::Kind::arrow ? cut_arrow(record)
                                                                  : record.time >= selection_.from);
    if (!is_kept) record.kind = MpiRecord::Kind::nothing;
    record.time = moved(record.time);
  }

 private:
  int64_t moved(int64_t time) const { return selection_.overlap(0, time); }

  bool cut_segment(MpiRecord& record) {
    using namespace segment_field;
    auto& values = record.values;
    if (record.time < selection_.from) {
      auto& call = calls_[record.thread];
      if (values[left] != 0 || values[entered] != 0) call = {values[entered], values[site]};
      if (values[end] < selection_.from) return false;
      values[left] = 0;
      std::tie(values[entered], values[site]) = call;
    }
    values[end] = moved(values[end]);
    return true;
  }

  // An arrow needs both its ends.
  bool cut_arrow(MpiRecord& record) const {
    using namespace arrow_field;
    auto& values = record.values;
    if (record.time < selection_.from || values[physical_receive] > selection_.to ||
        !is_chosen_[values[receiver]])
      return false;
    for (const size_t field : {logical_send, logical_receive, physical_receive})
      values[field] = moved(values[field]);
    return true;
  }

  const Selection& selection_;
  std::vector<bool> is_chosen_;
  std::vector<std::pair<int64_t, int64_t>> calls_;  // The function and site that each thread is in.
};

}  // namespace weft
