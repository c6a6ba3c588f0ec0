// Sums the samples: by stack, and by process, stretch and function.
#pragma once

#include "emulator/timeline/listener.hpp"
#include "emulator/timeline/outline.hpp"

namespace weft {

class CodeTimes : public Listener {
 public:
  struct OfStack {
    int64_t time = 0, samples = 0;
    double variance = 0;  // Its part in that of its function's time.

    void operator+=(const OfStack& more) {
      time += more.time;
      samples += more.samples;
      variance += more.variance;
    }
  };
  // The stack is a Sample::function.
  using ByStretch = absl::flat_hash_map<std::pair<Activity, StackId>, int64_t>;

  struct Sums {
    Table<ProcessId, ByStretch> processes;
    std::vector<OfStack> stacks;

    void merge(Sums& next);
    void serialize(auto& archive) { archive(processes, stacks); }
  } sums;

  CodeTimes(const Trace& trace, const Share& share, const Selection& selection,
            const Outline& outline);

  void sample(At at, int64_t time, const Sample& sample) override;
  void stretch_ends(At at, int64_t /*time*/, Point to) override { end_stretch(at, to); }
  void trace_ends(At at, int64_t /*time*/) override { end_stretch(at, {}); }

 private:
  struct Row {
    // By innermost region and function, until the next call says which stretch they are in.
    absl::flat_hash_map<std::pair<LabelId, StackId>, int64_t> pending;
    Sample first_in_row;  // Of the latest samples in one function.
    int64_t in_row = 0;
  };

  void end_row(Row& row);
  void end_stretch(At at, Point to);

  const Selection& selection_;
  const Outline& outline_;
  std::vector<bool> is_chosen_;
  Table<ThreadId, Row> rows_;
};

}  // namespace weft
