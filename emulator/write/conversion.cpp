#include "emulator/write/conversion.hpp"

#include <algorithm>

#include "emulator/model/emulator.hpp"
#include "emulator/mpi/label_sites.hpp"
#include "emulator/write/channel_view_writer.hpp"
#include "emulator/write/mpi_view_writer.hpp"
#include "emulator/write/path_view.hpp"
#include "emulator/write/pipeline.hpp"

namespace weft {
namespace {

// Hands every event to `apply`, and the records that follow from them to the writers. Returns how
// many events there were.
uint64_t run_pass(Merge& merge, const auto& apply, const auto& end,
                  std::span<ViewWriter* const> writers, int workers, const auto& progress) {
  // Small enough for a window's records and text to stay in the cache between the stages.
  constexpr uint64_t events_a_window = 8192;
  uint64_t events = 0;
  const auto emulate_window = [&] {
    while (merge.next()) {
      apply();
      if (++events % events_a_window != 0) continue;
      if (events % (64 * events_a_window) == 0) progress(merge.fraction_done());
      return true;
    }
    end();
    return false;
  };
  run_pipeline(emulate_window, writers, workers);
  return events;
}

}  // namespace

// The mpi view has a pass of its own, because it sees runs of polls folded. The first pass always
// runs: it is the one that checks the events.
ConversionResult convert(const mpi::Run& run, const Conversion& conversion, Anomalies& anomalies) {
  const Trace& trace = run.trace;
  const auto is_wanted = [&](const std::string& view) {
    return conversion.views.empty() || conversion.views.contains(view);
  };
  const bool has_mpi = trace.has_messages();
  const bool wants_path = conversion.views.contains("critical-path");
  const Selection& selection = conversion.selection;
  const std::vector<bool> is_chosen = selection.threads_of(trace);
  if (!has_mpi && (conversion.views.contains("mpi") || wants_path)) {
    anomalies.remark(
        "no mpi view",
        trace.folder.string() + " has no MPI calls that weft recorded, so it has no mpi view");
  }
  const double passes = has_mpi && is_wanted("mpi") ? 2 : 1;

  ConversionResult result;
  std::vector<std::unique_ptr<ViewWriter>> writers;
  std::optional<Merge> merge(std::in_place, trace, anomalies);
  Emulator emulator(trace, *merge, anomalies,
                    {conversion.breakdowns, mpi::label_sites(run, anomalies)});
  std::vector<ViewWriter*> active;
  for (View* view : emulator.views()) {
    view->is_wanted = is_wanted(view->name()) || view->name().ends_with("breakdown");
    if (view->is_wanted)
      active.push_back(writers
                           .emplace_back(make_channel_view_writer(*view, conversion.folder,
                                                                  trace.start_date, selection))
                           .get());
  }
  result.events = run_pass(
      *merge, [&] { is_chosen[merge->thread()] ? emulator.apply() : emulator.skip(); },
      [&] { emulator.finish(); }, active, conversion.workers,
      [&](double done) { conversion.progress(done / passes); });
  if (result.events == 0) throw Refusal("{} holds no events", trace.folder.string());
  result.bursts = emulator.burst_statistics();
  result.duration = emulator.system().time();

  selection.check_duration(trace, result.duration);

  if (passes == 2) {
    Anomalies reported_by_the_first_pass;
    merge.emplace(trace, reported_by_the_first_pass, ReadOptions{.poll_gap = conversion.poll_gap});
    auto writer = std::make_unique<MpiViewWriter>(run, conversion.folder, selection, anomalies);
    run_pass(
        *merge, [&] { writer->apply(merge->thread(), merge->event()); },
        [&] { writer->end(result.duration); }, std::array<ViewWriter*, 1>{writer.get()},
        conversion.workers, [&](double done) { conversion.progress((1 + done) / 2); });
    result.messages = writer->model().messages();
    result.collectives = writer->model().operations();
    writers.insert(writers.begin(), std::move(writer));
  }
  for (const auto& writer : writers)
    result.files.push_back(writer->finish(selection.overlap(0, result.duration)));
  if (has_mpi && wants_path) {
    Anomalies reported_by_the_first_pass;
    result.files.push_back(write_path_view(
        Measurement(run, selection, reported_by_the_first_pass, conversion.progress),
        conversion.folder));
  }
  return result;
}

}  // namespace weft
