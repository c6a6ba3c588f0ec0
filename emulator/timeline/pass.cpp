#include "emulator/timeline/pass.hpp"

#include <absl/cleanup/cleanup.h>

#include "emulator/timeline/step_maker.hpp"
#include "emulator/timeline/ties.hpp"
#include "emulator/timeline/tracker.hpp"
#include "emulator/workers/threads.hpp"

namespace weft {
namespace {

// Hands names from the thread that makes a batch to the one that applies it.
template <class Name>
struct NewNames {
  void copy(const std::vector<Name>& all, size_t& copied) {
    names.assign(all.begin() + static_cast<ptrdiff_t>(copied), all.end());
    copied = all.size();
  }
  void move_to(auto& table) {
    for (Name& name : names) table.add(std::move(name));
  }
  std::vector<Name> names;
};

struct Batch {
  std::vector<Step> steps, sorted;
  TimeOrder order;
  int64_t frontier = 0;
  double fraction_done = 0;
  // Of all up to it. How far the reading has run ahead depends on the threads.
  Anomalies anomalies;
  int extra_frames = 0;
  NewNames<Site> sites, stacks;
  NewNames<std::string> files, labels;
};

class Batches {
 public:
  Batches(const mpi::Run& run, const ReadOptions& options, Anomalies& anomalies, Workers& workers)
      : anomalies_(anomalies),
        maker_(
            [&run, options](bool is_scout, Anomalies& found, Workers& team) {
              return std::make_unique<StepMaker>(run, options, is_scout, found, team);
            },
            anomalies, workers) {}

  bool fill(Batch& batch, Workers& workers) {
    std::optional<int64_t> frontier;
    while (!(frontier = maker_.take(batch.steps, workers)) && !maker_->rounds.has_ended())
      maker_->advance(workers);
    if (!frontier) return false;
    const StepMaker& furthest = maker_.furthest();
    if (!workers.is_alone()) {
      for (Step& step : batch.steps) furthest.renumber(step);
    }
    batch.frontier = *frontier;
    batch.fraction_done = maker_->rounds.fraction_done();
    batch.anomalies = anomalies_;
    batch.extra_frames = maker_->extra_frames;
    batch.sites.copy(furthest.model.sites().all(), sites_);
    batch.stacks.copy(furthest.model.sites().stacks.all(), stacks_);
    batch.files.copy(furthest.model.files().all(), files_);
    batch.labels.copy(furthest.marks.labels.all(), labels_);
    return true;
  }

  const StepMaker& maker() const { return *maker_; }

 private:
  const Anomalies& anomalies_;
  Scouted<StepMaker> maker_;
  size_t sites_ = 0, stacks_ = 0, files_ = 0, labels_ = 0;  // How many have been copied.
};

void sort_by_time(Batch& batch) {
  batch.sorted.clear();
  batch.order.visit(batch.steps, [&](const Step& step) { batch.sorted.push_back(step); });
  batch.steps.swap(batch.sorted);
  order_ties(batch.steps);
}

}  // namespace

void Pass::run(const mpi::Run& run, Outline& outline, const std::vector<Listener*>& listeners,
               Anomalies& anomalies, Workers& workers) const {
  Anomalies found(anomalies.is_strict());
  std::optional<Anomalies> found_by_the_stop;
  const absl::Cleanup tell_anomalies = [&] {
    anomalies.add_all(found_by_the_stop.value_or(found));
  };
  Batches batches(run, {.poll_gap = poll_gap, .counts_polls_by_site = true}, found, workers);
  const Rounds& rounds = batches.maker().rounds;
  Tracker tracker(run, rounds.share(), window, outline, listeners, has_spans);
  // Stages that take exchanges cannot run beside each other, and large batches leave no room.
  const uint32_t team = workers.is_alone() ? thread_count(threads, 4) : 1;
  std::vector<Batch> slots(team == 1 ? 1 : rounds.are_large() ? 2 : Outline::max_slots);
  int64_t stopped_at = never;
  const auto apply = [&](uint32_t slot) {
    Batch& batch = slots[slot];
    outline.slot = slot;
    outline.extra_frames = batch.extra_frames;
    batch.sites.move_to(outline.sites);
    batch.stacks.move_to(outline.stacks);
    batch.files.move_to(outline.files);
    batch.labels.move_to(outline.labels);
    if (order == Order::process) outline.bounds.foresee(batch.steps, workers);
    tracker.apply(batch.steps);
    tracker.settle(workers);
    const bool has_passed = batch.frontier > window.to && batch.frontier != never &&
                            tracker.has_passed(window.to, workers);
    if (goes_on(batch.fraction_done) && !has_passed) return true;
    stopped_at = batch.frontier;
    found_by_the_stop = batch.anomalies;
    return false;
  };
  Pipeline pipeline{.fill = [&](uint32_t slot) { return batches.fill(slots[slot], workers); },
                    .deliver = apply,
                    .follow_up = [&](uint32_t slot) { tracker.follow_up(slot, workers); }};
  if (order == Order::time) pipeline.prepare = [&](uint32_t slot) { sort_by_time(slots[slot]); };
  pipeline.run(team, slots.size());
  outline.reached = std::min(stopped_at, rounds.has_ended() ? batches.maker().now : never);
  outline.extra_frames = static_cast<int>(workers.most(outline.extra_frames));
  outline.site_names = tell_apart({outline.sites.begin(), outline.sites.end()});
  tracker.finish(workers);
}

}  // namespace weft
