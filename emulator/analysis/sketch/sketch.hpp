// What the report's pass keeps of the timeline for a picture.
//
// It keeps each call and stretch until they exceed its budget. From then on it sums the short ones
// in blocks, which it merges as the run grows longer. So a picture needs no second pass, and every
// time in it is exact.
#pragma once

#include "emulator/analysis/sketch/arrows.hpp"
#include "emulator/analysis/sketch/row.hpp"
#include "emulator/analysis/waits/blame.hpp"
#include "emulator/timeline/listener.hpp"
#include "emulator/timeline/outline.hpp"

namespace weft {

// For a picture of about `items` calls and stretches.
struct PictureBudget {
  size_t items = 0;

  size_t extras() const { return items / 8; }
  size_t arrows() const { return items / 3; }
  // A block has twice the columns of a call, and a call may stand between any two.
  int64_t grain(int64_t elapsed, size_t rows) const {
    const size_t blocks = std::clamp<size_t>(items / 2 / std::max<size_t>(rows, 1), 1, 50'000);
    return elapsed / static_cast<int64_t>(blocks) + 1;
  }
};

struct Sketch {
  struct UnendedCall {
    Point point;  // Without a function, there is none.
    CallEnvelope envelope;
  };
  Table<ThreadId, SketchRow> rows;
  Table<ThreadId, UnendedCall> unended_calls;
  Extras extras;
  Arrows arrows;
  bool is_whole = true;  // It has no blocks.

  void merge(Sketch& next);
  void serialize(auto& archive) { archive(rows, unended_calls, extras, arrows, is_whole); }
};

// Whether each thread has a row.
std::vector<bool> threads_in_picture(const Trace& trace, const Selection& window);

class Sketcher : public Listener {
 public:
  Sketcher(const Trace& trace, const Share& share, const Selection& window, const Outline& outline,
           PictureBudget budget);

  // For WaitCosts::explained.
  void add_spans(uint32_t slot, const Blame& blame, std::span<const Activity> activities,
                 Workers& workers);
  // After the pass.
  void add_step(ThreadId thread, int64_t index, int64_t begin, int64_t end);

  Sketch sums;

 private:
  struct EndedStay {
    ThreadId thread;
    int64_t begin, end;
    CallEnvelope envelope;
  };
  struct Batch {
    std::vector<EndedStay> stays;
    int64_t begin = 0;  // Of the picture, as far as that is known.
  };
  struct OpenCall {
    CallEnvelope envelope;
    uint64_t id = 0;  // Of that message or collective.
  };
  struct NewExtra {
    Extras::Kind kind;
    uint32_t id;
    Extras::Instance instance;
  };

  void stay_ends(At at, int64_t time) override;
  void call_ends(At at, const Call& call) override;
  void transfer_starts(At at, int64_t time, const Transfer& transfer) override;
  void transfer_ends(At at, int64_t time, const Transfer& transfer) override;
  void collective_starts(At at, int64_t time, const Collective& part) override;
  void collective_ends(At at, int64_t time, const Collective& part) override;
  void region_ends(At at, int64_t time, const Region& region) override;
  void thread_ends(At at, int64_t time) override;
  void trace_ends(At at, int64_t time) override { thread_ends(at, time); }
  void parallel_ends(At at, int64_t time, const Parallel& region) override;
  void file_call_ends(At at, int64_t time, const FileCall& call) override;
  void sample(At at, int64_t time, const Sample& sample) override;
  void settle(Workers& workers) override;
  void finish(Workers& workers) override;

  int64_t begin() const { return std::max(outline_.bounds.begin(), window_.from); }
  void note_envelope(At at, uint64_t id, const CallEnvelope& envelope, bool ends);
  void note_transfer(At at, const Transfer& transfer, bool ends);
  void note_collective(At at, const Collective& part, bool ends);
  void add_extra(At at, Extras::Kind kind, uint32_t id, int64_t begin, int64_t end);

  void add_items(ThreadId thread, const Blame& blame, std::span<const EndedStay> stays,
                 std::span<const Activity> activities);
  void describe_wait(const Blame& blame, const Blame::Item& wait, SketchItem& item) const;
  void fit_budget(int64_t begin, Workers& workers);

  const Trace& trace_;
  const Share& share_;
  const Selection& window_;
  const Outline& outline_;
  const PictureBudget budget_;
  const std::vector<bool> is_shown_;
  const size_t shown_count_;
  Table<ThreadId, OpenCall> calls_;
  std::vector<NewExtra> new_extras_;
  Extras extras_;  // But for the stretches, which the follow-up puts into the sums.
  std::array<Batch, Outline::max_slots> batches_;
  // These are the follow-up's, as are the rows.
  int64_t latest_ = 0, grain_ = 0, grain_of_all_ = 0;
};

}  // namespace weft
