#include "emulator/analysis/picture/picture.hpp"

#include "emulator/analysis/picture/rows.hpp"

namespace weft {
namespace {

// By rank, and the main thread first.
std::vector<ThreadId> order_of_rows(const Measurement& measured) {
  const Trace& trace = measured.run.trace;
  const std::vector<bool> is_shown = threads_in_picture(trace, measured.window);
  std::vector<ThreadId> threads;
  for (const ThreadId thread : trace.threads.ids()) {
    if (is_shown[thread]) threads.push_back(thread);
  }
  std::ranges::stable_sort(threads, {}, [&](ThreadId thread) {
    return std::pair(trace.rank_of(thread), !measured.outline.bounds.is_main(thread));
  });
  return threads;
}

void add_arrows(Arrows arrows, size_t max_arrows, const Trace& trace, const Canvas& canvas,
                PictureData& picture) {
  std::erase_if(arrows.kept, [&](const Arrows::Arrow& arrow) {
    return arrow.sent > canvas.end || arrow.received < canvas.begin;
  });
  arrows.limit(max_arrows);
  picture.has_all_arrows = arrows.has_all;
  const auto place_of = [&](ThreadId thread) {
    return canvas.rows[thread] >= 0 ? canvas.rows[thread] : -1 - trace.rank_of(thread);
  };
  PictureArrows& all = picture.arrows;
  for (int64_t last = canvas.begin; const Arrows::Arrow& arrow : arrows.kept) {
    all.steps.push_back(arrow.sent - std::exchange(last, arrow.sent));
    all.lengths.push_back(arrow.received != never ? arrow.received - arrow.sent : -1);
    all.senders.push_back(place_of(arrow.sender));
    all.hops.push_back(place_of(arrow.receiver) - place_of(arrow.sender));
    all.bytes.push_back(arrow.bytes);
    all.tags.push_back(arrow.tag);
  }
}

}  // namespace

PictureData take_picture(const mpi::Run& run, const Measurement& measured, const Report& report,
                         PictureBudget budget) {
  const Sketch& sketch = measured.sketch;
  const std::vector<ThreadId> threads = order_of_rows(measured);
  PictureData picture;
  Canvas canvas{measured.begin(), measured.end(), 0, std::vector(run.trace.threads.size(), -1)};
  size_t items = 0;
  for (const ThreadId thread : threads) {
    canvas.rows[thread] = static_cast<int32_t>(picture.rows.size());
    picture.rows.push_back({run.trace.rank_of(thread)});
    items += sketch.rows[thread].size();
  }
  if (!sketch.is_whole || items > budget.items ||
      add_task_tracks(run, canvas, budget.items, picture) > budget.items) {
    picture.grain = canvas.grain = budget.grain(canvas.end - canvas.begin, threads.size());
    add_task_tracks(run, canvas, SIZE_MAX, picture);
  }

  Extras extras = sketch.extras;
  PictureCodes codes(measured.outline);
  PictureRows rows(run, canvas, codes, picture);
  for (const ThreadId thread : threads) {
    rows.add(canvas.rows[thread],
             sketch.rows[thread].coarsened(thread, {canvas.grain, measured.window, extras}),
             sketch.unended_calls[thread]);
  }
  extras.limit(budget.extras());
  codes.add_extras(extras, canvas, picture);
  codes.describe(report, picture);
  add_arrows(sketch.arrows, canvas.grain == 0 ? budget.arrows() : 0, run.trace, canvas, picture);
  picture.path = track_critical_path(measured, canvas);
  for (const mpi::WaitKindSpec& kind : mpi::wait_kinds)
    picture.wait_titles.emplace_back(kind.title);
  return picture;
}

}  // namespace weft
