#include "emulator/convert/conversion.hpp"

#include <algorithm>

#include "emulator/convert/pipeline.hpp"
#include "emulator/model/emulator.hpp"
#include "emulator/order/seek.hpp"
#include "emulator/sites/label_sites.hpp"
#include "emulator/write/paraver/channel_view_writer.hpp"
#include "emulator/write/paraver/mpi_view_writer.hpp"
#include "emulator/write/paraver/path_view.hpp"

namespace weft {
namespace {

[[gnu::flatten, gnu::noinline]] void apply_round(Rounds& rounds, Emulator& emulator) {
  rounds.run([&](const Merge& merge) { emulator.apply(merge); });
}

// The mpi view has a pass of its own, because it sees runs of polls folded.
class Converter {
 public:
  Converter(const mpi::Run& run, const Conversion& conversion, Anomalies& anomalies)
      : run_(run),
        trace_(run.trace),
        workers_(*run.trace.workers),
        conversion_(conversion),
        selection_(conversion.selection),
        destination_{conversion.folder, conversion.compresses},
        anomalies_(anomalies),
        until_(anomalies.is_strict() ? never : selection_.to) {}

  ConversionResult run() && {
    selection_.check_ranks(trace_);
    const bool has_mpi = trace_.has_messages(),
               wants_path = conversion_.views.contains("critical-path");
    if (!has_mpi && (conversion_.views.contains("mpi") || wants_path) && workers_.is_first()) {
      anomalies_.remark(
          "no mpi view",
          trace_.folder.string() + " has no MPI calls that weft recorded, so it has no mpi view");
    }
    const bool wants_mpi = has_mpi && is_wanted("mpi");
    // The emulator's pass also checks the events. For that alone it runs only if there is cause.
    const bool emulates = !wants_mpi || is_wanted("thread") || is_wanted("cpu") ||
                          conversion_.breakdowns || anomalies_.is_strict();
    passes_ = (emulates ? 1 : 0) + (wants_mpi ? 1 : 0);
    if (emulates) emulate();
    if (wants_mpi) follow_mpi();
    for (const Output& output : outputs_)
      result_.files.push_back(output.writer->finish(selection_.overlap(0, output.duration)));
    if (has_mpi && wants_path) {
      Anomalies reported_above;
      const Measurement measurement(run_, selection_, reported_above, conversion_.progress);
      if (workers_.is_first()) result_.files.push_back(write_path_view(measurement, destination_));
    }
    return std::move(result_);
  }

 private:
  // No file gets its name before all passes have succeeded.
  struct Output {
    std::unique_ptr<ViewWriter> writer;
    int64_t duration = 0;
  };

  bool is_wanted(const std::string& view) const {
    return conversion_.views.empty() || conversion_.views.contains(view);
  }

  void run_pass(const Rounds& rounds, std::span<ViewWriter* const> writers,
                const std::function<bool()>& emulate_round) {
    const auto step = [&] {
      if (rounds.has_ended() || !emulate_round()) return false;
      if (rounds.count() % 8 == 0 && workers_.is_first())
        conversion_.progress(std::min((passes_done_ + rounds.fraction_done()) / passes_, 1.0));
      return true;
    };
    run_pipeline(step, writers, rounds, conversion_.threads, workers_);
    ++passes_done_;
  }

  // `latest` is the trace's end, if the rounds have come that far.
  int64_t note_extent(const Rounds& rounds, int64_t latest) {
    result_.events = rounds.count_events();
    if (result_.events == 0) throw Refusal("{} holds no events", trace_.folder.string());
    result_.is_whole = rounds.has_ended() && (selection_.from == 0 || anomalies_.is_strict());
    result_.duration = rounds.has_ended() ? latest : rounds.frontier().time;
    selection_.check_duration(trace_, result_.duration);
    return result_.duration;
  }

  void emulate() {
    const std::vector<bool> is_chosen = selection_.threads_of(trace_);
    Rounds rounds(trace_, Rounds::Unit::loom, anomalies_, {.without_facts = true});
    Emulator& emulator = emulator_.emplace(
        trace_, anomalies_,
        Emulator::Options{conversion_.breakdowns,
                          label_sites(run_.trace, run_.definitions.modules, anomalies_)});
    std::vector<ViewWriter*> writers;
    for (View* view : emulator.views()) {
      view->is_wanted = is_wanted(view->name()) || view->name().ends_with("breakdown");
      if (view->is_wanted)
        writers.push_back(outputs_
                              .emplace_back(Output{make_channel_view_writer(
                                  *view, trace_, rounds, destination_, selection_)})
                              .writer.get());
    }
    run_pass(rounds, writers, [&] {
      if (rounds.frontier().time > until_) return false;
      if (selection_.ranks.empty()) {
        apply_round(rounds, emulator);
      } else {
        rounds.run([&](const Merge& merge) {
          is_chosen[merge.thread()] ? emulator.apply(merge) : emulator.skip(merge);
        });
      }
      emulator.end_round(rounds.frontier());
      return true;
    });
    if (rounds.has_ended()) emulator.finish();
    emulator.gather_labels();
    result_.bursts = emulator.burst_statistics();
    const int64_t duration = note_extent(rounds, workers_.most(emulator.system().latest()));
    for (Output& output : std::span(outputs_).last(writers.size())) output.duration = duration;
  }

  void follow_mpi() {
    Anomalies of_reading;
    Rounds rounds(trace_, Rounds::Unit::process, of_reading, {.poll_gap = conversion_.poll_gap});
    auto owned = std::make_unique<MpiViewWriter>(run_, layout_.emplace(run_), destination_,
                                                 selection_, anomalies_);
    MpiViewWriter& writer = *owned;
    run_pass(rounds, std::array<ViewWriter*, 1>{&writer}, [&] {
      if (writer.has_passed_selection() && until_ != never) return false;
      rounds.run([&](const Merge& merge) { writer.apply(merge.thread(), merge.event()); });
      writer.end_round(rounds.frontier());
      return true;
    });
    result_.messages = writer.model().count_messages();
    result_.collectives = writer.model().count_operations();
    if (!emulator_ && workers_.any(writer.model().has_seen_faults() || !of_reading.kinds().empty()))
      emulate();
    outputs_.insert(outputs_.begin(),
                    {std::move(owned), note_extent(rounds, rounds.frontier().latest)});
  }

  const mpi::Run& run_;
  const Trace& trace_;
  Workers& workers_;
  const Conversion& conversion_;
  const Selection& selection_;
  Destination destination_;
  Anomalies& anomalies_;
  int64_t until_;  // Nothing after it needs to be read.
  int passes_ = 1, passes_done_ = 0;
  std::optional<Emulator> emulator_;
  std::optional<MpiLayout> layout_;
  std::vector<Output> outputs_;
  ConversionResult result_;
};

}  // namespace

// Up to three threads do better in a pipeline, where one writes while another emulates.
ConversionResult convert(mpi::Run& run, const Conversion& conversion, Anomalies& anomalies) {
  if (!anomalies.is_strict()) seek(run.trace, conversion.selection.from);
  const uint32_t team = mpi::team_size(run.trace, conversion.threads);
  ConversionResult result;
  mpi::share_among_threads(run, team > 3 ? team : 1, anomalies,
                           [&](const mpi::Run& own, Anomalies& found) {
                             ConversionResult made = Converter(own, conversion, found).run();
                             if (&own == &run) result = std::move(made);
                           });
  return result;
}

}  // namespace weft
