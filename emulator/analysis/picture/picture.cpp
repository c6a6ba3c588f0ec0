#include "emulator/analysis/picture/picture.hpp"

#include "emulator/model/emulator.hpp"
#include "emulator/sites/label_sites.hpp"
#include "emulator/timeline/code_names.hpp"

namespace weft {

int64_t Grid::slot_from(int64_t time) const {
  const int64_t since = std::clamp(time, begin, end) - begin, slot = since / tick;
  uint64_t mixed = static_cast<uint64_t>(slot + 1) * 0x9e3779b97f4a7c15;
  mixed = (mixed ^ mixed >> 32) * 0xd6e8feb86659fd93 >> 1;
  return slot + (since % tick > static_cast<int64_t>(mixed) % tick ? 1 : 0);
}

void Track::extend(int64_t first, int64_t last, uint32_t value) {
  if (first > slots) extend(slots, first, 0);
  if (values.empty() || values.back() != value) {
    values.push_back(value);
    lengths.push_back(0);
  }
  lengths.back() += last - std::exchange(slots, last);
}

namespace {

using Kind = Step::Kind;

class Painter : SpanListener {
 public:
  Painter(const Measurement& measured, size_t budget, bool is_whole)
      : measured_(measured),
        trace_(measured.run.trace),
        budget_(budget),
        is_whole_(is_whole),
        timeline_(measured.run, *this),
        threads_(trace_.threads.size()) {
    const std::vector<bool> is_chosen = measured.selection.threads_of(trace_);
    for (uint32_t thread = 0; thread < threads_.size(); ++thread) {
      if (is_chosen[thread] && trace_.rank_of(thread) >= 0)
        picture_.rows.push_back({thread, measured.timeline.bounds.is_main(thread)});
    }
    std::ranges::stable_sort(picture_.rows, {}, [&](const Picture::Row& row) {
      return std::pair(trace_.rank_of(row.thread), !row.is_main);
    });
    for (Picture::Row& row : picture_.rows) threads_[row.thread].row = &row;

    const int64_t length = measured.end() - measured.begin();
    const auto slots =
        static_cast<int64_t>(std::clamp<size_t>(2 * budget / picture_.rows.size(), 1, 200'000));
    picture_.grid = {measured.begin(), measured.end(), is_whole ? 1 : length / slots + 1};
    picture_.part_length = length / std::clamp<int64_t>(slots / 16, 1, 256) + 1;
  }

  // Nothing if it was to be whole, and does not fit.
  std::optional<Picture> paint() && {
    if (!add_calls() || !add_tasks()) return std::nullopt;
    measured_.follow_critical_path([&](const Span& span) {
      picture_.path.add(picture_.grid, span.begin, span.end, [&] { return span.thread + 1; });
    });
    return std::move(picture_);
  }

 private:
  struct ThreadNow {
    Picture::Row* row = nullptr;
    Picture::Envelope envelope;
    uint64_t envelope_id = 0;
    OpenmpState openmp = OpenmpState::outside;
    int64_t openmp_since = 0, task_since = 0;
    uint32_t task = 0;
  };

  bool overflows() const { return is_whole_ && runs_ > budget_; }

  uint32_t cell_of(Picture::Cell cell) {
    // Where sizes never repeat, the envelopes alone would outgrow the page.
    if (picture_.cells.size() > budget_ / 4 && !cell_ids_.contains(cell)) cell.envelope = {};
    const auto [found, is_new] = cell_ids_.try_emplace(cell, picture_.cells.size() + 1);
    if (is_new) picture_.cells.push_back(cell);
    return found->second;
  }

  void span(const Span& span, const Wait& /*wait*/) override {
    const ThreadNow& now = threads_[span.thread];
    if (now.row == nullptr) return;
    const Grid& grid = picture_.grid;
    const bool is_call = timeline_.activities[span.activity].kind == Activity::Kind::call;
    now.row->cells.add(grid, span.begin, span.end, [&] {
      ++runs_;
      return cell_of({span.activity, span.state, is_call ? now.envelope : Picture::Envelope{}});
    });
    if (!now.row->is_main) return;
    for (int64_t time = std::max(span.begin, grid.begin), end = std::min(span.end, grid.end);
         time < end;) {
      const int64_t part = (time - grid.begin) / picture_.part_length,
                    next = std::min(end, grid.begin + (part + 1) * picture_.part_length);
      grown(now.row->parts, part)[static_cast<size_t>(span.state)] +=
          next - std::exchange(time, next);
    }
  }

  void end_openmp_state(ThreadNow& now, int64_t time) {
    const bool is_idle =
        now.openmp == OpenmpState::in_runtime ||
        (now.openmp == OpenmpState::outside && now.row != nullptr && !now.row->is_main);
    if (now.row == nullptr || !is_idle) return;
    now.row->idle.add(picture_.grid, now.openmp_since, time, [&] { return ++runs_, 1; });
  }

  void note_envelope(const Step& step, ThreadNow& now) {
    Picture::Envelope envelope{
        step.kind,  step.peer != Step::no_thread ? trace_.rank_of(step.peer) : -1,
        step.tag,   0,
        step.bytes, step.comm};
    if (step.kind == Kind::join || step.kind == Kind::joined)
      envelope = {Kind::join, -1, 0, 0, std::max(step.bytes, step.bytes_in), step.comm};
    if (step.kind == Kind::send && step.id != 0) sends_[step.id] = envelope;
    if (step.kind == Kind::sent) {
      const auto send = sends_.extract(step.id);
      if (send.empty() || step.is_detached) return;
      envelope = send.mapped();
    }
    if (envelope.kind == Kind::received || envelope.kind == Kind::probed)
      envelope.kind = Kind::post;
    if (now.envelope.kind == Kind::nothing) {
      now.envelope = envelope;
      now.envelope_id = step.id;
    } else if (step.kind >= Kind::sent && step.id != now.envelope_id) {
      ++now.envelope.more;
    }
  }

  void note_arrow(const Step& step) {
    if (step.kind == Kind::send && step.peer != Step::no_thread && !step.is_paused) {
      const Picture::Arrow arrow{step.time, never, step.thread, step.peer, step.bytes, step.tag};
      step.id != 0 ? void(in_flight_.emplace(step.id, arrow)) : add_arrow(arrow);
    } else if (auto flight = step.kind == Kind::received ? in_flight_.extract(step.id)
                                                         : decltype(in_flight_)::node_type();
               !flight.empty()) {
      flight.mapped().received = step.time <= picture_.grid.end ? step.time : never;
      add_arrow(flight.mapped());
    }
  }

  void add_arrow(const Picture::Arrow& arrow) {
    if (arrow.sent > picture_.grid.end || arrow.received < picture_.grid.begin ||
        arrow.received - arrow.sent < picture_.shortest_arrow ||
        threads_[arrow.sender].row == nullptr || threads_[arrow.receiver].row == nullptr) {
      return;
    }
    picture_.arrows.push_back(arrow);
    if (picture_.arrows.size() > 2 * most_arrows()) keep_longest_arrows();
  }

  size_t most_arrows() const { return is_whole_ ? budget_ / 4 : budget_ / 16; }

  void keep_longest_arrows() {
    std::vector<Picture::Arrow>& arrows = picture_.arrows;
    if (arrows.size() <= most_arrows()) return;
    const auto length = [](const Picture::Arrow& arrow) { return arrow.received - arrow.sent; };
    std::ranges::nth_element(arrows, arrows.begin() + static_cast<ptrdiff_t>(most_arrows()),
                             std::greater(), length);
    picture_.shortest_arrow = std::min(length(arrows[most_arrows()]), picture_.grid.end) + 1;
    arrows.resize(most_arrows());
  }

  void apply(const Step& step) {
    ThreadNow& now = threads_[step.thread];
    if (step.kind >= Kind::send && step.kind <= Kind::joined) {
      note_envelope(step, now);
      note_arrow(step);
    } else if (step.kind == Kind::openmp_state) {
      end_openmp_state(now, step.time);
      now.openmp = static_cast<OpenmpState>(step.id);
      now.openmp_since = step.time;
    }
    timeline_.apply(step);
    if (step.kind != Kind::leave) return;
    if (step.is_unfinished && now.row != nullptr && step.time <= measured_.selection.to) {
      const ActivityId call =
          timeline_.activities.find({Activity::Kind::call, {}, {step.function, step.site}});
      now.row->last_cell = cell_of(
          {call,
           mpi::semantics_of(step.function).returns_at_once ? State::overhead : State::blocked,
           now.envelope});
    }
    now.envelope = {};
  }

  bool add_calls() {
    Anomalies reported_by_the_measurement;
    Steps steps(measured_.run, reported_by_the_measurement);
    const int64_t end =
        follow_steps(steps, timeline_, measured_.selection.to, [&](std::span<const Step> batch) {
          for (const Step& step : batch) apply(step);
          return !overflows();
        });
    if (overflows()) return false;
    timeline_.finish(end);
    for (uint32_t thread = 0; thread < threads_.size(); ++thread) {
      if (measured_.work.uses_openmp(thread)) end_openmp_state(threads_[thread], end);
    }
    for (const auto& [id, arrow] : in_flight_) add_arrow(arrow);
    keep_longest_arrows();
    std::ranges::sort(picture_.arrows, {}, [](const Picture::Arrow& arrow) {
      return std::tuple(arrow.sent, arrow.sender, arrow.receiver);
    });
    for (ActivityId id = 0; id < timeline_.activities.size(); ++id) {
      const Activity& activity = timeline_.activities[id];
      picture_.codes.push_back({activity.kind, name_of(activity, steps.model().sites()),
                                steps.regions()[activity.region], activity.to.function});
    }
    return true;
  }

  // The runtimes' models know which task runs.
  bool add_tasks() {
    if (std::ranges::none_of(std::array{ModelId::openmp, ModelId::nosv, ModelId::nanos6},
                             [&](ModelId id) { return trace_.models.contains(id); }))
      return true;
    Anomalies left_to_convert;
    Merge merge(trace_, left_to_convert);
    Emulator emulator(trace_, left_to_convert,
                      {false, label_sites(measured_.run.trace, measured_.run.definitions.modules,
                                          left_to_convert)});
    View& view = emulator.system().thread_view;
    emulator.system().cpu_view.is_wanted = false;
    std::map<int32_t, const ChannelSpec*> channels;
    for (const ChannelSpec& channel : view.channels()) {
      if (channel.name == "task_type" ||
          (channel.model == ModelId::openmp && channel.name == "label"))
        channels[channel.paraver_type] = &channel;
    }
    std::map<int64_t, uint32_t> ids = {{0, 0}};
    const auto end_task = [&](ThreadNow& now, int64_t time) {
      if (now.row != nullptr && now.task != 0)
        now.row->tasks.add(picture_.grid, now.task_since, time, [&] { return ++runs_, now.task; });
      now.task_since = time;
    };
    while (merge.next() && merge.event().time <= picture_.grid.end && !overflows()) {
      emulator.apply(merge);
      for (const Change& change : view.changes) {
        if (!channels.contains(change.paraver_type)) continue;
        const auto [id, is_new] = ids.try_emplace(change.value, ids.size());
        const auto& labels = channels[change.paraver_type]->labels;
        if (is_new)
          picture_.task_types.push_back(labels.contains(change.value)
                                            ? labels.at(change.value)
                                            : std::to_string(change.value));
        end_task(threads_[change.row], change.time);
        threads_[change.row].task = id->second;
      }
      view.changes.clear();
    }
    for (ThreadNow& now : threads_) end_task(now, picture_.grid.end);
    return !overflows();
  }

  const Measurement& measured_;
  const Trace& trace_;
  size_t budget_, runs_ = 0;
  bool is_whole_;
  Picture picture_;
  Timeline timeline_;
  std::vector<ThreadNow> threads_;
  std::map<Picture::Cell, uint32_t> cell_ids_;
  absl::flat_hash_map<uint64_t, Picture::Envelope> sends_;
  absl::flat_hash_map<uint64_t, Picture::Arrow> in_flight_;
};

}  // namespace

Picture take_picture(const Measurement& measurement, size_t budget) {
  if (auto whole = Painter(measurement, budget, true).paint()) return std::move(*whole);
  return Painter(measurement, budget, false).paint().value_or(Picture{});
}

}  // namespace weft
