#include "emulator/write/weft/predicted_trace.hpp"

#include "emulator/analysis/replay/lanes.hpp"
#include "emulator/order/merge.hpp"
#include "emulator/read/weft/folder.hpp"
#include "emulator/write/weft/stream_file.hpp"

namespace weft {
namespace {

using replay::ActorId;
using replay::Mark;

// Gives a thread's events, in their order, the time and the actor that they have in the replay.
class Warp {
 public:
  // `has_calls` is false if the marks are another thread's.
  Warp(replay::Marks::Reader marks, ActorId actor, bool has_calls)
      : marks_(std::move(marks)), next_(marks_.next()), last_{0, 0, actor}, has_calls_(has_calls) {}

  Mark place(int64_t time, Mark::Kind kind) {
    while (next_ && (next_->measured < time || (next_->measured == time &&
                                                (next_->kind == Mark::Kind::other || !has_calls_))))
      step();
    if (next_ && next_->measured == time && next_->kind == kind) step();
    Mark placed = last_;
    placed.predicted += time - last_.measured;
    if (!next_ || next_->actor != last_.actor || next_->measured == last_.measured) return placed;
    // Code is stretched evenly. Polls keep their pace, so that a longer loop of them stays one.
    if (last_.kind != Mark::Kind::entry || !has_calls_) {
      placed.predicted =
          last_.predicted + std::llround(static_cast<double>(time - last_.measured) *
                                         static_cast<double>(next_->predicted - last_.predicted) /
                                         static_cast<double>(next_->measured - last_.measured));
    }
    placed.predicted = std::min(placed.predicted, next_->predicted);
    return placed;
  }

  // The predicted time of the last mark.
  int64_t finish() {
    while (next_) step();
    return last_.predicted;
  }

 private:
  void step() {
    if (next_) last_ = *next_;
    next_ = marks_.next();
  }

  replay::Marks::Reader marks_;
  std::optional<Mark> next_;
  Mark last_;
  bool has_calls_;
};

class Writer {
 public:
  Writer(const replay::Replay& replay, fs::path folder)
      : replay_(replay),
        trace_(replay.run.trace),
        folder_(std::move(folder)),
        lanes_(replay),
        has_tasks_(replay.prediction.tasks) {}

  void write_process(ProcessId process) {
    const Range<ThreadId> threads = trace_.threads_of(process);
    last_time_ = 0;
    if (has_tasks_) return write_lanes(process);
    for (const ThreadId thread : threads) {
      const auto file = begin(process, thread - threads.first);
      visit(thread, threads, [&](const Mark& place, Code code, Bytes payload) {
        file->add(place.predicted, code, payload);
      });
      end(*file);
    }
  }

 private:
  // A thread's events are dealt to their actors, and the actors follow each other on their lanes.
  void write_lanes(ProcessId process) {
    const Range<ThreadId> threads = trace_.threads_of(process);
    for (const ThreadId thread : threads) {
      visit(thread, threads, [&](const Mark& place, Code code, Bytes payload) {
        events_.add(place.actor,
                    {static_cast<uint64_t>(place.predicted), static_cast<uint32_t>(code)},
                    text_of(payload));
      });
    }
    events_.flush();
    for (uint32_t lane = 0; std::vector<ActorId> & actors : lanes_.actors[process]) {
      // Of tasks that start at one instant, the oldest comes first.
      std::ranges::sort(
          actors, {}, [&](ActorId actor) { return std::pair(replay_.lives[actor].start, actor); });
      const auto file = begin(process, lane++);
      for (const ActorId actor : actors) write_actor(actor, *file);
      end(*file);
    }
  }

  // A task is a region on its lane.
  void write_actor(ActorId actor, WeftStreamFile& file) const {
    const bool is_task = actor >= trace_.threads.size();
    if (is_task)
      file.add(std::llround(replay_.lives[actor].start), event::RegionBegin::code,
               bytes_of(replay_.task_types[replay_.program.task(actor).type]));
    for (SpilledLists::Reader events(events_, actor); !events.is_at_end();) {
      const SpilledLists::Fields event = events.next();
      file.add(static_cast<int64_t>(event[0]), static_cast<Code>(event[1]), bytes_of(events.text));
    }
    if (is_task) file.add(std::llround(replay_.lives[actor].end), event::RegionEnd::code, {});
  }

  bool is_kept(const EventSpec& spec) const {
    using enum ModelId;
    if (spec.model == openmp) return !has_tasks_;
    if (spec.model == user)
      return spec.rule != Rule::BurstCounters && spec.rule != Rule::CallCounters &&
             spec.rule != Rule::CpuSeen &&
             (!has_tasks_ || spec.rule == Rule::RegionBegin || spec.rule == Rule::RegionEnd ||
              spec.rule == Rule::Value || spec.rule == Rule::Instant);
    return spec.model == mpi || spec.model == facts || spec.model == hidden ||
           spec.model == definitions || (spec.model == paths && spec.rule != Rule::Sample);
  }

  void visit(ThreadId thread, Range<ThreadId> siblings, const auto& take) {
    // A thread that the replay does not follow keeps pace with the first one that it does.
    const replay::Marks& marks = replay_.marks;
    const auto followed =
        std::ranges::find_if(siblings, [&](ThreadId other) { return marks.has(other); });
    const bool is_followed = marks.has(thread) || followed == siblings.end();
    Warp warp({marks, is_followed ? thread : *followed}, thread, is_followed);
    Anomalies reported_by_the_replay;
    const auto reader = trace_.open(thread, {}, reported_by_the_replay);
    const ClockCorrection correct = trace_.loom_of(thread).clock;
    // A worker whose tasks have gone to other cores must not keep the run going.
    const int64_t latest = has_tasks_ && thread != siblings.first
                               ? std::max(last_time_, replay_.prediction.predicted_ns)
                               : never;
    Mark place{.actor = thread};
    for (auto events = reader->read(); !events.empty(); events = reader->read()) {
      for (const Event& event : events) {
        const EventSpec& spec = Catalog::get().find(event.code);
        const bool is_call = spec.model == ModelId::mpi || spec.model == ModelId::hidden;
        const bool is_entry = spec.rule == Rule::begin || spec.rule == Rule::HiddenEntry;
        if (format::has_clock(event.code))
          place = warp.place(correct(event.time) - origin_, !is_call   ? Mark::Kind::other
                                                            : is_entry ? Mark::Kind::entry
                                                                       : Mark::Kind::exit);
        if (!is_followed) place.actor = thread;
        if (place.actor == thread) place.predicted = std::min(place.predicted, latest);
        if (!is_kept(spec)) continue;
        take(place, event.code, event.payload());
        last_time_ = std::max(last_time_, place.predicted);
      }
    }
    last_time_ = std::max(last_time_, std::min(std::max(place.predicted, warp.finish()), latest));
  }

  std::unique_ptr<WeftStreamFile> begin(ProcessId process, uint32_t lane) const {
    namespace key = format::attribute;
    const Process& known = trace_.processes[process];
    format::Attributes attributes;
    attributes.add(key::host, trace_.looms[known.loom].name)
        .add(key::process_id,
             fmt::format("{} {} {}", trace_.id, replay_.prediction.predicted_ns, process))
        .add(key::pid, known.pid)
        .add(key::tid, known.pid + int64_t{lane})
        .add(key::program, known.program)
        .add(key::command, known.command);
    if (known.rank >= 0)
      attributes.add(key::job, known.job).add(key::rank, known.rank).add(key::ranks, known.ranks);
    if (known.ending != Ending::in_order)
      attributes.add(key::mpi_state, known.ending == Ending::aborted ? format::mpi_state::aborted
                                                                     : format::mpi_state::started);
    if (trace_.models.contains(ModelId::openmp) && !has_tasks_)
      attributes.add(key::ovni, fmt::format(R"({{"ovni":{{"require":{{"openmp":"{}"}}}}}})",
                                            Catalog::get().model(ModelId::openmp).version));
    for (const std::string& name : trace_.values) attributes.add(key::value_name, name);
    auto file = std::make_unique<WeftStreamFile>(
        folder_ / fmt::format("process{}.thread{}{}", process, lane, format::stream_suffix),
        attributes);
    file->add(0, event::ThreadExecute{-1, event::created_by_weft});
    return file;
  }

  void end(WeftStreamFile& file) const {
    file.add(last_time_, event::ThreadEnd{1});
    file.commit();
  }

  const replay::Replay& replay_;
  const Trace& trace_;
  fs::path folder_;
  replay::Lanes lanes_;
  bool has_tasks_;
  SpilledLists events_{0};  // By actor.
  int64_t origin_ = [this] {
    Anomalies reported_by_the_replay;
    return Merge(trace_, reported_by_the_replay).origin();
  }();
  int64_t last_time_ = 0;  // Of the process.
};

}  // namespace

fs::path write_predicted_trace(const replay::Replay& replay, const fs::path& folder) {
  const Trace& trace = replay.run.trace;
  std::error_code error;
  const auto runs =
      fs::is_directory(folder, error) ? list_weft_runs(folder) : std::vector<fs::path>();
  if (runs == std::vector{folder})
    throw Refusal("{} is a run already; name a new folder", folder.string());
  const int newest =
      runs.empty() ? 0 : format::run_number(runs.back().filename().string()).value_or(0);
  fs::path run = folder / fmt::format("{}{:03}", format::run_prefix, newest + 1);
  write_folder(run, [&](const fs::path& draft) {
    Writer writer(replay, draft);
    for (const ProcessId process : trace.processes.ids()) writer.write_process(process);
    // The hosts' times are on one clock already, and a table of zeros keeps them from being fitted.
    std::string offsets = "rank hostname offset_median offset_mean offset_std\n";
    std::set<std::string> hosts;
    for (const Loom& loom : trace.looms) hosts.insert(loom.name);
    for (const std::string& host : hosts) offsets += fmt::format("0 {} 0 0 0\n", host);
    if (trace.looms.size() > 1) write_file(draft / "clock-offsets.txt", offsets);
  });
  return run;
}

}  // namespace weft
