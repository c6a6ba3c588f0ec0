#include "emulator/write/paraver/mpi_stretches.hpp"

#include "emulator/run/stretches.hpp"

namespace weft {
namespace {

// Beside those that threads are making: the last, and one that is being written.
constexpr size_t waiting_stretches = 2;

class StretchWriter {
 public:
  StretchWriter(const MpiSource& source, std::vector<int64_t> seams, const StretchSink& sink)
      : source_(source),
        sink_(sink),
        seams_(std::move(seams)),
        count_(seams_.size() + 1),
        frames_defined_(source.run.trace.threads.size()) {
    seams_.insert(seams_.begin(), 0);
    seams_.push_back(never);
  }

  // The last is made first. Most trouble shows at the end of a run, and little is then lost.
  WrittenStretches run(uint32_t threads) && {
    std::vector<std::unique_ptr<Slot>> slots(threads + 1);
    std::unique_ptr<Slot> last;
    size_t begun = 0;
    const auto fill = [&](uint32_t slot) {
      if (begun == count_) return false;
      if (!slots[slot]) slots[slot] = std::make_unique<Slot>();
      slots[slot]->number = (begun++ + count_ - 1) % count_;
      return true;
    };
    const auto deliver = [&](uint32_t slot) {
      if (last) return (is_needed_ = write(*slots[slot]));
      last = std::move(slots[slot]);
      return (is_needed_ = last->stretch->is_whole || make_again(*last));
    };
    Pipeline{fill, [&](uint32_t slot) { make(*slots[slot], 0); }, deliver}.run(threads,
                                                                               slots.size());
    if (is_needed_) write(*last);
    return std::move(written_);
  }

 private:
  struct Slot {
    size_t number = 0;
    bool is_made_again = false;
    PrvText text;
    std::optional<MpiStretch> stretch;
  };

  void make(Slot& slot, size_t seams_back) {
    const size_t number = slot.number;
    slot.is_made_again = seams_back > 0;
    slot.stretch.emplace(
        source_, MpiStretch::Times{seams_[number - seams_back], seams_[number], seams_[number + 1]},
        slot.text, is_needed_);
  }

  // A loop of polls, or a rank that runs far ahead, may have reached across its checkpoints.
  bool make_again(Slot& slot) {
    if (slot.number == 0 || slot.is_made_again) return false;
    make(slot, 1);
    return slot.stretch->is_whole;
  }

  bool fits(const Slot& slot) const {
    return slot.stretch->is_whole && (slot.number == 0 || slot.stretch->states[0] == state_);
  }

  // False if the stretches end here.
  bool write(Slot& slot) {
    if (!fits(slot) && !(make_again(slot) && fits(slot))) return false;
    MpiStretch& stretch = *slot.stretch;
    for (size_t thread = 0; thread < frames_defined_.size(); ++thread) {
      frames_defined_[thread] += stretch.frames_defined[thread];
      if (frames_defined_[thread] >= Sites::max_call_paths) return false;
    }
    sink_.announce(stretch.size(),
                   static_cast<double>(slot.number + 1) / static_cast<double>(count_));
    stretch.write(sink_.append);
    state_ = stretch.states[1];
    written_.until = seams_[slot.number + 1];
    written_.usage.merge(stretch.usage);
    written_.events += stretch.events;
    written_.messages += stretch.messages;
    written_.collectives += stretch.collectives;
    written_.duration = stretch.reached.latest;
    // Each stretch reads on to its far ends, which one pass would look for only once.
    const auto reached = std::ranges::lower_bound(seams_, stretch.reached.time) - seams_.begin();
    read_again_ += std::max<size_t>(reached, slot.number + 2) - (slot.number + 2);
    return read_again_ <= 2 * count_;
  }

  const MpiSource& source_;
  const StretchSink& sink_;
  std::vector<int64_t> seams_;  // With the run's two ends.
  const size_t count_;
  std::atomic<bool> is_needed_ = true;
  WrittenStretches written_;
  size_t state_ = 0;                    // At the end of those.
  std::vector<size_t> frames_defined_;  // In those, by thread. Only one pass can apply their limit.
  size_t read_again_ = 0;               // In stretches.
};

}  // namespace

// A stretch's text waits in memory, with about 5 MB for each checkpoint in it. Two threads do as
// well in a pipeline, and six keep up with the writing.
StretchPlan StretchPlan::of(const Trace& trace, int allowed_threads) {
  constexpr size_t max_checkpoints_at_once = 120;
  const size_t checkpoints = std::max<size_t>(trace.processes.size(), 4);
  const size_t stretches = std::max(max_checkpoints_at_once / checkpoints, waiting_stretches);
  const uint32_t threads =
      thread_count(allowed_threads, std::min<size_t>(stretches - waiting_stretches, 6));
  return {threads > 2 ? threads : 0, checkpoints};
}

// Checkpoints bound a stretch only if every busy process makes them.
size_t StretchPlan::max_size() const { return (size_t{2} << 30) / (threads + waiting_stretches); }

WrittenStretches write_stretches(const MpiSource& source, const StretchPlan& plan,
                                 const StretchSink& sink) {
  const Trace& trace = source.run.trace;
  if (plan.threads == 0 || trace.starts_late() || !trace.has_ended_in_order() ||
      source.poll_gap == 0)
    return {};
  std::vector<int64_t> seams = find_seams(trace, source.origin, plan.checkpoints);
  if (seams.size() < 2) return {};
  return StretchWriter(source, std::move(seams), sink).run(plan.threads);
}

}  // namespace weft
