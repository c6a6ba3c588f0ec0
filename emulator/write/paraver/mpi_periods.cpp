#include "emulator/write/paraver/mpi_periods.hpp"

#include "emulator/run/periods.hpp"

namespace weft {
namespace {

bool is_all_recorded(const mpi::Run& run) {
  return !run.trace.starts_late() && run.trace.has_ended_in_order() &&
         std::ranges::all_of(run.definitions.communicators.groups, [](const mpi::Groups& groups) {
           return groups.traced_members == groups.members.size();
         });
}

// Which of them an address meant depends on all loading before.
bool has_overlaps(const std::vector<Module>& modules) {
  return std::ranges::any_of(modules, [&](const Module& one) {
    return std::ranges::any_of(modules, [&](const Module& other) {
      return one.begin < other.end && other.begin < one.end && one != other;
    });
  });
}

class PeriodWriter {
 public:
  PeriodWriter(const MpiSource& source, const PeriodPlan& plan, std::vector<int64_t> seams,
               const PeriodSink& sink)
      : source_(source),
        plan_(plan),
        sink_(sink),
        seams_(std::move(seams)),
        count_(seams_.size() + 1),
        frames_defined_(source.run.trace.threads.size()) {
    seams_.insert(seams_.begin(), 0);
    seams_.push_back(never);
  }

  // The last is made first. Most trouble shows at the end of a run, and little is then lost.
  WrittenPeriods run() && {
    std::vector<std::unique_ptr<Slot>> slots(plan_.threads + 1);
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
      return (is_needed_ = last->period->is_whole || make_again(*last));
    };
    Pipeline{fill, [&](uint32_t slot) { make(*slots[slot], 0); }, deliver}.run(plan_.threads,
                                                                               slots.size());
    if (is_needed_) write(*last);
    return std::move(written_);
  }

 private:
  struct Slot {
    size_t number = 0;
    bool is_made_again = false;
    PrvText text;
    std::optional<MpiPeriod> period;
  };

  void make(Slot& slot, size_t seams_back) {
    const size_t number = slot.number;
    slot.is_made_again = seams_back > 0;
    slot.period.emplace(
        source_, MpiPeriod::Times{seams_[number - seams_back], seams_[number], seams_[number + 1]},
        slot.text, is_needed_);
  }

  // A loop of polls, or a rank that runs far ahead, may have reached across its checkpoints.
  bool make_again(Slot& slot) {
    if (slot.number == 0 || slot.is_made_again) return false;
    make(slot, std::min(plan_.periods, slot.number));
    return slot.period->is_whole;
  }

  bool fits(const Slot& slot) const {
    return slot.period->is_whole && (slot.number == 0 || slot.period->states[0] == state_);
  }

  // False if the periods end here.
  bool write(Slot& slot) {
    if (!fits(slot) && !(make_again(slot) && fits(slot))) return false;
    MpiPeriod& period = *slot.period;
    for (size_t thread = 0; thread < frames_defined_.size(); ++thread) {
      frames_defined_[thread] += period.frames_defined[thread];
      if (frames_defined_[thread] >= Sites::max_call_paths) return false;
    }
    sink_.announce(period.size(),
                   static_cast<double>(slot.number + 1) / static_cast<double>(count_));
    period.write(sink_.append);
    state_ = period.states[1];
    written_.until = seams_[slot.number + 1];
    written_.usage.merge(period.usage);
    written_.anomalies.interleave(period.anomalies);
    written_.events += period.events;
    written_.messages += period.messages;
    written_.collectives += period.collectives;
    written_.duration = period.reached.latest;
    return is_worth_going_on(slot);
  }

  // Each period reads on to its far ends, which one pass would look for only once. And each reads a
  // process without checkpoints from its start.
  bool is_worth_going_on(const Slot& slot) {
    constexpr uint64_t grace = 1'000'000;  // The first periods may have few events.
    const MpiPeriod& period = *slot.period;
    const auto reached = std::ranges::lower_bound(seams_, period.reached.time) - seams_.begin();
    read_again_ += std::max<size_t>(reached, slot.number + 2) - (slot.number + 2);
    skipped_events_ += period.skipped_events;
    return read_again_ <= 2 * count_ &&
           skipped_events_ <= plan_.threads * (written_.events + grace);
  }

  const MpiSource& source_;
  const PeriodPlan& plan_;
  const PeriodSink& sink_;
  std::vector<int64_t> seams_;  // With the run's two ends.
  const size_t count_;
  std::atomic<bool> is_needed_ = true;
  WrittenPeriods written_;
  size_t state_ = 0;                    // At the end of those.
  std::vector<size_t> frames_defined_;  // In those, by thread. Only one pass can apply their limit.
  size_t read_again_ = 0;               // In periods.
  uint64_t skipped_events_ = 0;
};

}  // namespace

// A period's text waits in memory, with about 5 MB for each checkpoint. So with more processes it
// is shorter than the time between their checkpoints, and more threads are needed to make up for
// what each reads before its start. Two threads are as fast in a pipeline, and more than six would
// wait for the writing.
PeriodPlan PeriodPlan::of(const Trace& trace, int allowed_threads) {
  constexpr size_t checkpoints_a_period = 4;
  const size_t checkpoints = std::max(trace.processes.size(), checkpoints_a_period),
               periods = (checkpoints - 1) / checkpoints_a_period + 1;
  const uint32_t threads = thread_count(allowed_threads, 6);
  return {threads >= 2 + periods ? threads : 0, checkpoints, periods};
}

WrittenPeriods write_periods(const MpiSource& source, const PeriodPlan& plan,
                             const PeriodSink& sink) {
  if (plan.threads == 0 || source.poll_gap == 0 || !is_all_recorded(source.run) ||
      std::ranges::any_of(source.run.definitions.modules, has_overlaps))
    return {};
  std::vector<int64_t> seams =
      find_seams(source.run.trace, source.origin, plan.checkpoints, plan.periods);
  if (seams.size() < plan.threads) return {};
  return PeriodWriter(source, plan, std::move(seams), sink).run();
}

}  // namespace weft
