#include "emulator/convert/conversion.hpp"

#include <algorithm>

#include "emulator/model/emulator.hpp"
#include "emulator/sites/label_sites.hpp"
#include "emulator/workers/threads.hpp"
#include "emulator/write/paraver/channel_view_writer.hpp"
#include "emulator/write/paraver/mpi_view_writer.hpp"
#include "emulator/write/paraver/path_view.hpp"

namespace weft {
namespace {

[[gnu::flatten, gnu::noinline]] void apply_round(Rounds& rounds, Emulator& emulator,
                                                 Workers& workers) {
  rounds.run(workers, [&](const Merge& merge) { emulator.apply(merge); });
}

// The mpi view has a pass of its own, because it sees runs of polls folded.
class Converter {
 public:
  Converter(const mpi::Run& run, const Conversion& conversion, const Selection& window,
            Anomalies& anomalies, Workers& workers)
      : run_(run),
        trace_(run.trace),
        workers_(workers),
        conversion_(conversion),
        selection_(window),
        destination_{conversion.folder, conversion.compresses},
        anomalies_(anomalies),
        until_(anomalies.is_strict() ? never : selection_.to) {}

  ConversionResult run() && {
    if (std::ranges::count(selection_.threads_of(trace_), true) == 0)
      throw Refusal("{} has nothing of the chosen ranks", trace_.folder.string());
    names_ = find_mark_names(run_, until_, workers_);
    const bool has_mpi = trace_.has_messages(),
               wants_path = conversion_.views.contains("critical-path");
    if (!has_mpi && (conversion_.views.contains("mpi") || wants_path) && workers_.is_first()) {
      anomalies_.add(
          Anomaly::no_mpi_view,
          trace_.folder.string() + " has no MPI calls that weft recorded, so it has no mpi view");
    }
    const bool wants_mpi = has_mpi && is_wanted("mpi");
    // The emulator's pass also checks the events. For that alone it runs only if there is cause.
    const bool emulates = !wants_mpi || is_wanted("thread") || is_wanted("cpu") ||
                          conversion_.breakdowns || anomalies_.is_strict();
    passes_ = (emulates ? 1 : 0) + (wants_mpi ? 1 : 0);
    if (emulates) emulate();
    if (wants_mpi) follow_mpi();
    Anomalies reported_above;
    const auto path = has_mpi && wants_path
                          ? measure(run_, {selection_, conversion_.progress, conversion_.threads},
                                    reported_above, workers_)
                          : nullptr;
    publish(path.get());
    return std::move(result_);
  }

 private:
  // No file gets its name before all passes have succeeded.
  struct Output {
    std::unique_ptr<ViewWriter> writer;
    int64_t duration = 0;
  };

  void publish(const Measurement* path) {
    for (const Output& output : outputs_)
      output.writer->seal(selection_.overlap(0, output.duration));
    std::optional<ViewFolder> folder;
    if (workers_.is_first() && (!outputs_.empty() || path != nullptr))
      result_.replaces_another_run = folder.emplace(destination_.folder, trace_).held_another_run();
    for (const Output& output : outputs_)
      result_.files.push_back(output.writer->finish(folder ? &*folder : nullptr, workers_));
    if (path != nullptr && folder)
      result_.files.push_back(write_path_view(*path, destination_, *folder));
  }

  // The pass's files grow in step with the reading, once they are large enough to tell.
  void watch_size(std::span<ViewWriter* const> writers, size_t next_bytes, double fraction_done) {
    if (has_warned_of_size_ || !workers_.is_first()) return;
    auto own = static_cast<double>(next_bytes * workers_.count()), all = own;
    for (const ViewWriter* writer : writers) own += static_cast<double>(writer->size());
    for (const Output& output : outputs_) all += static_cast<double>(output.writer->size());
    const auto limit = static_cast<double>(conversion_.large_output);
    if (own > limit / 50 && selection_.from == 0 && selection_.to == never)
      all += own * (1 / std::max(fraction_done, 1e-6) - 1);
    has_warned_of_size_ = all > limit;
    if (has_warned_of_size_) conversion_.warn_of_size(static_cast<int64_t>(all));
  }

  bool is_wanted(const std::string& view) const {
    return conversion_.views.empty() || conversion_.views.contains(view);
  }

  // Rounds are emulated and written in turn, and formatted side by side. The writers have their
  // parts ready at the same times. `emulate_round` returns false if no more is needed.
  void run_pass(const Rounds& rounds, std::span<ViewWriter* const> writers,
                const std::function<bool()>& emulate_round) {
    // One thread emulates, and it keeps no more than this many busy with formatting and writing.
    const uint32_t threads = thread_count(conversion_.threads, rounds.are_large() ? 3 : 8);
    const uint32_t spare = threads > 1 && !rounds.are_large() ? 2 : 0;
    std::vector<std::vector<std::unique_ptr<ViewWriter::Part>>> slots(
        workers_.is_alone() ? threads + spare : 1);
    for (auto& parts : slots) {
      for (const ViewWriter* writer : writers) parts.push_back(writer->make_part());
    }
    std::vector<double> fractions_done(slots.size());
    const auto fraction_done = [&] { return std::max(rounds.fraction_done(), in_periods_); };
    const auto fill = [&](uint32_t slot) {
      for (;;) {
        bool is_ready = false;
        for (size_t i = 0; i < writers.size(); ++i)
          is_ready = writers[i]->take(*slots[slot][i], workers_);
        if (is_ready) {
          fractions_done[slot] = fraction_done();
          return true;
        }
        if (rounds.has_ended() || !emulate_round()) return false;
        if (rounds.count() % 8 == 0 && workers_.is_first())
          conversion_.progress(std::min((passes_done_ + fraction_done()) / passes_, 1.0));
      }
    };
    const auto format = [&](uint32_t slot) {
      for (size_t i = 0; i < writers.size(); ++i) writers[i]->format(*slots[slot][i]);
    };
    const auto write = [&](uint32_t slot) {
      size_t bytes = 0;
      for (const auto& part : slots[slot]) bytes += ViewWriter::size_of(*part);
      watch_size(writers, bytes, fractions_done[slot]);
      for (size_t i = 0; i < writers.size(); ++i) writers[i]->write(*slots[slot][i]);
      return true;
    };
    Pipeline{fill, format, write}.run(threads, slots.size());
    ++passes_done_;
    in_periods_ = 0;
  }

  // `latest` is the trace's end, if the rounds have come that far.
  int64_t note_extent(const Rounds& rounds, int64_t latest) {
    result_.events = rounds.count_events(workers_);
    if (result_.events == 0) throw Refusal("{} holds no events", trace_.folder.string());
    result_.is_whole = rounds.has_ended() && (selection_.from == 0 || anomalies_.is_strict());
    result_.duration = rounds.has_ended() ? latest : rounds.frontier().time;
    selection_.check_duration(trace_, result_.duration);
    return result_.duration;
  }

  void emulate() {
    const std::vector<bool> is_chosen = selection_.threads_of(trace_);
    Rounds rounds(trace_, Rounds::Unit::loom, {.without_facts = true}, anomalies_, workers_);
    Emulator& emulator = emulator_.emplace(
        trace_, anomalies_,
        Emulator::Options{names_, conversion_.breakdowns,
                          label_sites(run_.trace, run_.definitions.modules, anomalies_)});
    std::vector<ViewWriter*> writers;
    for (View* view : emulator.views()) {
      view->is_wanted = is_wanted(view->name()) || view->name().ends_with("breakdown");
      if (view->is_wanted)
        writers.push_back(outputs_
                              .emplace_back(Output{make_channel_view_writer(
                                  *view, trace_, rounds, destination_, selection_, workers_)})
                              .writer.get());
    }
    run_pass(rounds, writers, [&] {
      if (rounds.frontier().time > until_) return false;
      if (selection_.ranks.empty()) {
        apply_round(rounds, emulator, workers_);
      } else {
        rounds.run(workers_, [&](const Merge& merge) {
          if (is_chosen[merge.thread()]) return emulator.apply(merge);
          emulator.skip(merge);
        });
      }
      emulator.end_round(rounds.frontier(), workers_);
      return true;
    });
    if (rounds.has_ended()) emulator.finish(rounds.share().threads);
    emulator.gather_labels(workers_);
    result_.bursts = emulator.burst_statistics();
    const int64_t duration = note_extent(rounds, workers_.most(emulator.system().latest()));
    for (Output& output : std::span(outputs_).last(writers.size())) output.duration = duration;
  }

  // Returns whether the periods have made the whole view.
  bool follow_in_periods(MpiViewWriter& writer) {
    const auto announce = [&](size_t bytes, double fraction) {
      watch_size(std::array<ViewWriter*, 1>{&writer}, bytes, fraction);
      conversion_.progress((passes_done_ + fraction) / passes_);
      in_periods_ = fraction;
    };
    const WrittenPeriods& written = writer.write_in_periods(
        conversion_.periods.value_or(PeriodPlan::of(trace_, conversion_.threads)), announce);
    result_.periods_until = written.until;
    if (written.until != never) return false;
    result_.events = written.events;
    result_.messages = {.matched = written.messages};
    result_.collectives = written.collectives;
    result_.duration = outputs_[0].duration = written.duration;
    return true;
  }

  void follow_mpi() {
    auto owned = std::make_unique<MpiViewWriter>(run_, names_, destination_, selection_,
                                                 conversion_.poll_gap, anomalies_, workers_);
    MpiViewWriter& writer = *owned;
    outputs_.insert(outputs_.begin(), {std::move(owned)});
    if (workers_.is_alone() && follow_in_periods(writer)) return;
    const Rounds& rounds = writer.rounds();
    run_pass(rounds, std::array<ViewWriter*, 1>{&writer}, [&] {
      if (writer.has_passed_selection() && until_ != never) return false;
      writer.advance(workers_);
      return true;
    });
    result_.messages = writer.model().count_messages(workers_);
    result_.collectives = writer.model().count_operations(workers_);
    if (!emulator_ && workers_.any(writer.has_seen_faults())) emulate();
    outputs_[0].duration = note_extent(rounds, rounds.frontier().latest);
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
  double in_periods_ = 0;  // The share of this pass that periods have written.
  bool has_warned_of_size_ = false;
  MarkNames names_;
  std::optional<Emulator> emulator_;
  std::vector<Output> outputs_;
  ConversionResult result_;
};

}  // namespace

// Up to three threads do better in a pipeline, where one writes while another emulates. With many
// streams, the emulating takes most of the time.
ConversionResult convert(const mpi::Run& run, const Conversion& conversion, Anomalies& anomalies,
                         Workers& workers) {
  const Selection window = conversion.selection.kept_part(run.trace);
  const uint32_t size = team_size(run.trace, workers, conversion.threads);
  constexpr size_t many_streams = 1024;
  const bool has_team = size > 3 || run.trace.threads.size() >= many_streams;
  ConversionResult result;
  work_in_shares(has_team ? size : 1, anomalies, workers, [&](Anomalies& found, Workers& team) {
    ConversionResult made = Converter(run, conversion, window, found, team).run();
    if (team.is_first()) result = std::move(made);
  });
  return result;
}

}  // namespace weft
