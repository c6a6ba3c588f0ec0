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
  Warp(std::span<const Mark> marks, ActorId actor, bool has_calls)
      : marks_(marks), last_{0, 0, actor}, has_calls_(has_calls) {}

  const Mark& place(int64_t time, Mark::Kind kind) {
    for (; !marks_.empty() &&
           (marks_[0].measured < time ||
            (marks_[0].measured == time && (marks_[0].kind == Mark::Kind::other || !has_calls_)));
         marks_ = marks_.subspan(1))
      last_ = marks_[0];
    if (!marks_.empty() && marks_[0].measured == time && marks_[0].kind == kind) {
      last_ = marks_[0];
      marks_ = marks_.subspan(1);
    }
    placed_ = last_;
    placed_.predicted += time - last_.measured;
    if (marks_.empty() || marks_[0].actor != last_.actor || marks_[0].measured == last_.measured)
      return placed_;
    const Mark& next = marks_[0];
    // Code is stretched evenly. Polls keep their pace, so that a longer loop of them stays one.
    if (last_.kind != Mark::Kind::entry || !has_calls_) {
      placed_.predicted =
          last_.predicted + std::llround(static_cast<double>(time - last_.measured) *
                                         static_cast<double>(next.predicted - last_.predicted) /
                                         static_cast<double>(next.measured - last_.measured));
    }
    placed_.predicted = std::min(placed_.predicted, next.predicted);
    return placed_;
  }

 private:
  std::span<const Mark> marks_;
  Mark last_, placed_{};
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
    std::vector<std::vector<Held>> held(lanes_.counts[process]);
    for (const ThreadId thread : threads) {
      const auto file = has_tasks_ ? nullptr : begin(process, thread - threads.first);
      visit(thread, threads, [&](const Mark& place, Code code, Bytes payload) {
        if (file) return file->add(place.predicted, code, payload);
        held[lanes_.of_actor[place.actor].number].push_back(
            {replay_.result->life_of(place.actor).first,
             place.actor,
             place.predicted,
             code,
             {payload.begin(), payload.end()}});
      });
      if (file) end(*file);
    }
    if (!has_tasks_) return;
    for (auto actor = static_cast<ActorId>(trace_.threads.size()); actor < lanes_.of_actor.size();
         ++actor) {
      if (lanes_.of_actor[actor].process == process)
        add_region(held[lanes_.of_actor[actor].number], actor);
    }
    for (uint32_t lane = 0; lane < held.size(); ++lane) {
      std::ranges::stable_sort(held[lane], {}, [](const Held& event) {
        return std::tuple(event.start, event.actor, event.side);
      });
      const auto file = begin(process, lane);
      for (const Held& event : held[lane]) file->add(event.time, event.code, event.payload);
      end(*file);
    }
  }

 private:
  struct Held {
    double start;  // Of its actor.
    ActorId actor;
    int64_t time;
    Code code;
    std::vector<std::byte> payload;
    int side = 0;  // Before or after the actor's own events.
  };

  // A task is a region on its lane.
  void add_region(std::vector<Held>& lane, ActorId actor) const {
    const auto [start, end] = replay_.result->life_of(actor);
    const Bytes name =
        bytes_of(replay_.task_types[replay_.program.tasks[actor - trace_.threads.size()].type]);
    lane.push_back({start,
                    actor,
                    std::llround(start),
                    event::RegionBegin::code,
                    {name.begin(), name.end()},
                    -1});
    lane.push_back({start, actor, std::llround(end), event::RegionEnd::code, {}, 1});
  }

  bool is_kept(const EventSpec& spec) const {
    using enum ModelId;
    if (spec.model == openmp) return !has_tasks_;
    if (spec.model == user)
      return spec.rule != Rule::BurstCounters &&
             (!has_tasks_ || spec.rule == Rule::RegionBegin || spec.rule == Rule::RegionEnd ||
              spec.rule == Rule::Value || spec.rule == Rule::Instant);
    return spec.model == mpi || spec.model == facts || spec.model == hidden ||
           spec.model == definitions;
  }

  void visit(ThreadId thread, Range<ThreadId> siblings, const auto& take) {
    // A thread that the replay does not follow keeps pace with the first one that it does.
    const auto& marks = replay_.result->marks;
    const auto followed =
        std::ranges::find_if(siblings, [&](ThreadId other) { return !marks[other].empty(); });
    const bool is_followed = !marks[thread].empty() || followed == siblings.end();
    std::vector<Mark> own = marks[is_followed ? thread : *followed];
    std::ranges::sort(own, {}, &Mark::number);
    Warp warp(own, thread, is_followed);
    Anomalies reported_by_the_replay;
    const auto reader = trace_.threads[thread].open({}, reported_by_the_replay);
    const ClockCorrection correct = trace_.loom_of(thread).clock;
    Mark place{};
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
        if (is_kept(spec)) take(place, event.code, event.payload());
      }
    }
    last_time_ = std::max({last_time_, place.predicted, own.empty() ? 0 : own.back().predicted});
  }

  std::unique_ptr<WeftStreamFile> begin(ProcessId process, uint32_t lane) const {
    namespace key = format::attribute;
    const Process& known = trace_.processes[process];
    format::Attributes attributes;
    attributes.add(key::host, trace_.looms[known.loom].name)
        .add(key::process_id, process)
        .add(key::pid, known.pid)
        .add(key::tid, known.pid + int64_t{lane})
        .add(key::program, known.program);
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
  const auto newest = fs::is_directory(folder, error) ? find_weft_run(folder) : std::nullopt;
  if (newest == folder) throw Refusal("{} is a run already; name a new folder", folder.string());
  fs::path run =
      folder /
      fmt::format("{}{:03}", format::run_prefix,
                  newest ? format::run_number(newest->filename().string()).value_or(0) + 1 : 1);
  write_folder(run, [&](const fs::path& draft) {
    Writer writer(replay, draft);
    for (const ProcessId process : trace.processes.ids()) writer.write_process(process);
    // The hosts' times are on one clock already, and a table of zeros keeps them from being fitted.
    std::string offsets = "rank hostname offset_median offset_mean offset_std\n";
    std::set<std::string> hosts;
    for (const Loom& loom : trace.looms) hosts.insert(loom.name.substr(0, loom.name.find('.')));
    for (const std::string& host : hosts) offsets += fmt::format("0 {} 0 0 0\n", host);
    if (trace.looms.size() > 1) write_file(draft / "clock-offsets.txt", offsets);
  });
  return run;
}

}  // namespace weft
