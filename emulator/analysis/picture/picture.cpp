#include "emulator/analysis/picture/picture.hpp"

#include "emulator/model/emulator.hpp"
#include "emulator/sites/label_sites.hpp"
#include "emulator/timeline/code_names.hpp"
#include "emulator/timeline/pass.hpp"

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

class Painter : Listener {
 public:
  Painter(const Measurement& measured, size_t budget, bool is_whole)
      : measured_(measured),
        trace_(measured.run.trace),
        budget_(budget),
        is_whole_(is_whole),
        outline_(trace_),
        threads_(trace_.threads.size()) {
    const std::vector<bool> is_chosen = measured.window.threads_of(trace_);
    for (const ThreadId thread : trace_.threads.ids()) {
      if (is_chosen[thread] && trace_.rank_of(thread) >= 0)
        picture_.rows.push_back({thread, measured.outline.bounds.is_main(thread)});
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
    measured_.critical_path.read_backwards([&](const Span& span) {
      picture_.path.add(picture_.grid, span.begin, span.end, [&] { return span.thread + 1; });
    });
    return std::move(picture_);
  }

 private:
  struct ThreadNow {
    Picture::Row* row = nullptr;
    Picture::Envelope envelope;
    uint64_t envelope_id = 0;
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
    const bool is_call = outline_[span.activity].kind == Activity::Kind::call;
    now.row->cells.add(grid, span.begin, span.end, [&] {
      ++runs_;
      return cell_of({span.activity, span.state, is_call ? now.envelope : Picture::Envelope{}});
    });
    if (!now.row->is_main) return;
    for (int64_t time = std::max(span.begin, grid.begin), end = std::min(span.end, grid.end);
         time < end;) {
      const int64_t part = (time - grid.begin) / picture_.part_length,
                    next = std::min(end, grid.begin + (part + 1) * picture_.part_length);
      grown(now.row->parts, part)[span.state] += next - std::exchange(time, next);
    }
  }

  void openmp_changes(At at, int64_t time) override {
    ThreadNow& now = threads_[at.thread];
    const int64_t since = std::exchange(now.openmp_since, time);
    if (now.row == nullptr) return;
    if (is_in_runtime(at.openmp) || (at.openmp == OpenmpState::outside && !now.row->is_main))
      now.row->idle.add(picture_.grid, since, time, [&] { return ++runs_, 1; });
  }

  void note_envelope(At at, uint64_t id, const Picture::Envelope& envelope, bool ends) {
    ThreadNow& now = threads_[at.thread];
    if (now.envelope.kind == Picture::Envelope::Kind::none) {
      now.envelope = envelope;
      now.envelope_id = id;
    } else if (ends && id != now.envelope_id) {
      ++now.envelope.more;
    }
  }

  void note_transfer(At at, const Transfer& transfer, bool ends) {
    using enum Picture::Envelope::Kind;
    const Message& message = transfer.message;
    const Rank peer = transfer.peer() != no_thread ? trace_.rank_of(transfer.peer()) : no_rank;
    if (!transfer.is_detached)
      note_envelope(
          at, message.id,
          {transfer.sends() ? send : receive, peer, message.tag, 0, message.bytes, message.comm},
          ends);
    // An arrow is added where it ends, unless that is not in the picture.
    const bool arrives = message.id != 0 && message.receive.time <= picture_.grid.end;
    if (message.is_paused || transfer.peer() == no_thread || ends != arrives ||
        transfer.side != (arrives ? Transfer::Side::receive : Transfer::Side::send))
      return;
    add_arrow({message.send.time,
               arrives ? std::max(message.receive.time, message.send.time) : never,
               message.send.thread, message.receive.thread, message.bytes, message.tag});
  }

  void note_collective(At at, const Collective& part, bool ends) {
    note_envelope(at, part.id,
                  {Picture::Envelope::Kind::collective, -1, 0, 0, part.bytes(), part.comm}, ends);
  }

  void transfer_starts(At at, int64_t /*time*/, const Transfer& transfer) override {
    note_transfer(at, transfer, false);
  }
  void transfer_ends(At at, int64_t /*time*/, const Transfer& transfer) override {
    note_transfer(at, transfer, true);
  }
  void collective_starts(At at, int64_t /*time*/, const Collective& part) override {
    note_collective(at, part, false);
  }
  void collective_ends(At at, int64_t /*time*/, const Collective& part) override {
    note_collective(at, part, true);
  }

  void add_arrow(const Picture::Arrow& arrow) {
    if (arrow.sent > picture_.grid.end || arrow.received < picture_.grid.begin ||
        arrow.received - arrow.sent < picture_.shortest_arrow ||
        threads_[arrow.sender].row == nullptr || threads_[arrow.receiver].row == nullptr) {
      return;
    }
    picture_.arrows.push_back(arrow);
    if (picture_.arrows.size() > 2 * max_arrows()) keep_longest_arrows();
  }

  size_t max_arrows() const { return is_whole_ ? budget_ / 4 : budget_ / 16; }

  void keep_longest_arrows() {
    std::vector<Picture::Arrow>& arrows = picture_.arrows;
    if (arrows.size() <= max_arrows()) return;
    const auto length = [](const Picture::Arrow& arrow) { return arrow.received - arrow.sent; };
    std::ranges::nth_element(arrows, arrows.begin() + static_cast<ptrdiff_t>(max_arrows()),
                             std::greater(), length);
    picture_.shortest_arrow = std::min(length(arrows[max_arrows()]), picture_.grid.end) + 1;
    arrows.resize(max_arrows());
  }

  void call_ends(At at, const Call& call) override {
    ThreadNow& now = threads_[at.thread];
    if (call.is_unfinished && now.row != nullptr && call.exit <= measured_.window.to) {
      now.row->last_cell =
          cell_of({outline_.activities.add(Activity{Activity::Kind::call, {}, call.point}),
                   mpi::semantics_of(call.point.function).returns_at_once ? State::overhead
                                                                          : State::blocked,
                   now.envelope});
    }
    now.envelope = {};
  }

  bool add_calls() {
    Anomalies reported_by_the_measurement;
    bool has_overflowed = false;
    const auto fits = [&](double /*fraction*/) {
      has_overflowed = overflows();
      return !has_overflowed;
    };
    Pass{.has_spans = true, .window = measured_.window, .goes_on = fits}.run(
        measured_.run, outline_, {this}, reported_by_the_measurement);
    if (has_overflowed) return false;
    for (const Location& at : outline_.locations) {
      if (measured_.times.threads[at.thread].uses_openmp) openmp_changes(at, outline_.reached);
    }
    keep_longest_arrows();
    std::ranges::sort(picture_.arrows, {}, [](const Picture::Arrow& arrow) {
      return std::tuple(arrow.sent, arrow.sender, arrow.receiver);
    });
    for (const Activity& activity : outline_.activities.all())
      picture_.codes.push_back({activity.kind, name_of(activity, outline_),
                                outline_.labels[activity.region], activity.to.function});
    return true;
  }

  // The runtimes' models know which task runs.
  bool add_tasks() {
    if (std::ranges::none_of(std::array{ModelId::openmp, ModelId::nosv, ModelId::nanos6},
                             [&](ModelId id) { return trace_.models.contains(id); }))
      return true;
    Anomalies left_to_convert;
    Merge merge(trace_, left_to_convert);
    const MarkNumbers not_drawn;
    Emulator emulator(
        trace_, left_to_convert,
        {not_drawn, false,
         label_sites(measured_.run.trace, measured_.run.definitions.modules, left_to_convert)});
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
  Outline outline_;
  std::vector<ThreadNow> threads_;
  std::map<Picture::Cell, uint32_t> cell_ids_;
};

}  // namespace

Picture take_picture(const Measurement& measurement, size_t budget) {
  if (auto whole = Painter(measurement, budget, true).paint()) return std::move(*whole);
  return Painter(measurement, budget, false).paint().value_or(Picture{});
}

}  // namespace weft
