#include "emulator/timeline/pass.hpp"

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
  NewNames<Site> sites, stacks;
  NewNames<std::string> files, labels;
};

class Batches {
 public:
  Batches(const mpi::Run& run, const ReadOptions& options, Anomalies& anomalies, Workers& workers)
      : maker(
            [&run, options](bool is_scout, Anomalies& found, Workers& team) {
              return std::make_unique<StepMaker>(run, options, is_scout, found, team);
            },
            anomalies, workers) {}

  bool fill(Batch& batch, Workers& workers) {
    std::optional<int64_t> frontier;
    while (!(frontier = maker.take(batch.steps, workers)) && !maker->rounds.has_ended())
      maker->advance(workers);
    if (!frontier) return false;
    const StepMaker& furthest = maker.furthest();
    if (!workers.is_alone()) {
      for (Step& step : batch.steps) furthest.renumber(step);
    }
    batch.frontier = *frontier;
    batch.fraction_done = maker->rounds.fraction_done();
    batch.sites.copy(furthest.model.sites().all(), sites_);
    batch.stacks.copy(furthest.model.sites().stacks.all(), stacks_);
    batch.files.copy(furthest.model.files().all(), files_);
    batch.labels.copy(furthest.marks.labels.all(), labels_);
    return true;
  }

  Scouted<StepMaker> maker;

 private:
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
  Batches batches(run, {.poll_gap = poll_gap, .counts_polls_by_site = true}, anomalies, workers);
  Tracker tracker(run, batches.maker->rounds.share(), window, outline, listeners, has_spans);
  // One batch is made while another is applied, unless both take exchanges.
  const size_t spare = batches.maker->rounds.are_large() ? 0 : 1;
  std::vector<Batch> slots(workers.is_alone() ? 2 + spare : 1);
  std::optional<int64_t> stopped_at;
  const auto apply = [&](uint32_t slot) {
    Batch& batch = slots[slot];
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
    return false;
  };
  Pipeline pipeline{.fill = [&](uint32_t slot) { return batches.fill(slots[slot], workers); },
                    .deliver = apply};
  if (order == Order::time) pipeline.prepare = [&](uint32_t slot) { sort_by_time(slots[slot]); };
  pipeline.run(2, slots.size());
  outline.reached = std::min(stopped_at.value_or(never),
                             batches.maker->rounds.has_ended() ? batches.maker->now : never);
  outline.extra_frames = static_cast<int>(workers.most(batches.maker->extra_frames));
  outline.site_names = tell_apart({outline.sites.begin(), outline.sites.end()});
  tracker.finish(workers);
}

}  // namespace weft
