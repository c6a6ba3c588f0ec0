#include "emulator/analysis/picture/picture.hpp"

#include "emulator/analysis/picture/arrows.hpp"
#include "emulator/analysis/picture/rows.hpp"
#include "emulator/timeline/pass.hpp"

namespace weft {
namespace {

class Painter : Listener {
 public:
  Painter(const Measurement& measured, size_t budget, bool is_whole)
      : measured_(measured),
        trace_(measured.run.trace),
        budget_(budget),
        outline_(trace_, measured.window.is_whole),
        canvas_{measured.begin(), measured.end(), 0, std::vector(trace_.threads.size(), -1)},
        codes_(budget / 16),
        arrows_(trace_, canvas_, is_whole ? budget / 3 : 0),
        threads_(trace_.threads.size()) {
    const std::vector<bool> is_chosen = measured.window.threads_of(trace_);
    std::vector<ThreadId> shown;
    for (const ThreadId thread : trace_.threads.ids()) {
      if (is_chosen[thread] && trace_.rank_of(thread) >= 0) shown.push_back(thread);
    }
    std::ranges::stable_sort(shown, {}, [&](ThreadId thread) {
      return std::pair(trace_.rank_of(thread), !measured.outline.bounds.is_main(thread));
    });
    for (const ThreadId thread : shown) {
      canvas_.rows[thread] = static_cast<int32_t>(picture_.rows.size());
      picture_.rows.push_back({trace_.rank_of(thread)});
    }
    // A block has twice the columns of a call, and a call may stand between any two.
    const auto blocks =
        static_cast<int64_t>(std::clamp<size_t>(budget / 2 / shown.size(), 1, 50'000));
    if (!is_whole) picture_.grain = canvas_.grain = (canvas_.end - canvas_.begin) / blocks + 1;
  }

  // Nothing if it was to be whole, and does not fit.
  std::optional<PictureData> paint(const Report& report) && {
    const size_t most = canvas_.grain == 0 ? budget_ : SIZE_MAX;
    TimeSteps steps(trace_, measured_.window, outline_);
    steps.take_step = [&](int64_t index, int64_t begin, int64_t end) {
      const auto row = std::ranges::find(picture_.rows, report.steps.rank, &PictureRow::rank);
      codes_.add_extra({begin, end - begin, index,
                        static_cast<int32_t>(row - picture_.rows.begin()),
                        codes_.code_of(Kind::step, 0)});
    };
    Anomalies reported_by_the_measurement;
    Pass{.order = Pass::Order::process,
         .has_spans = true,
         .window = measured_.window,
         .goes_on = [&](double /*fraction*/) { return rows_.items() <= most; }}
        .run(measured_.run, outline_, {this, &steps}, reported_by_the_measurement);
    if (rows_.items() > most || add_task_tracks(measured_, canvas_, most, picture_) > most)
      return std::nullopt;
    rows_.finish();
    codes_.finish(outline_, report, picture_);
    arrows_.finish(picture_);
    picture_.path = track_critical_path(measured_, canvas_);
    for (const mpi::WaitKindSpec& kind : mpi::wait_kinds)
      picture_.wait_titles.emplace_back(kind.title);
    return std::move(picture_);
  }

 private:
  using Kind = PictureCodes::Kind;

  // What is known of a span when it comes. Its causes are known at the end of its batch.
  struct Noted {
    int64_t begin = 0;
    CallEnvelope envelope;
    bool ends_stay = false;
  };
  struct ThreadNow {
    CallEnvelope envelope;
    uint64_t envelope_id = 0;
    std::vector<Noted> noted;
  };

  void span(const Span& span, const Wait& wait) override {
    blame_.add(span, wait);
    ThreadNow& now = threads_[span.thread];
    if (canvas_.rows[span.thread] < 0) return;
    const bool is_call = outline_[span.activity].kind == Activity::Kind::call;
    now.noted.push_back({span.begin, is_call ? now.envelope : CallEnvelope{}});
  }

  void stay_ends(At at, int64_t /*time*/) override {
    std::vector<Noted>& noted = threads_[at.thread].noted;
    for (auto own = noted.rbegin(); own != noted.rend() && own->begin >= at.stay.begin; ++own)
      own->envelope.has_polled = at.stay.has_polled;
    if (!noted.empty()) noted.back().ends_stay = true;
  }

  // A stay's spans all come in one batch: first its waits, and then the rest.
  void settle(Workers& workers) override {
    blame_.explain(workers);
    for (const ThreadId thread : trace_.threads.ids()) {
      std::vector<Noted>& noted = threads_[thread].noted;
      const std::span<const Blame::Item> spans = blame_.items_of(thread);
      std::optional<PictureItem> item;
      for (size_t i = 0; i < noted.size(); ++i) {
        const Span& span = spans[i].span;
        if (!item) item = {span.begin, span.begin, 0, span.activity, noted[i].envelope};
        item->end = span.end;
        const bool waits = span.state == State::blocked || span.partner != no_thread;
        if (waits) add_wait(spans[i], *item);
        if (waits && !noted[i].ends_stay && i + 1 < noted.size() &&
            spans[i + 1].span.activity == span.activity && spans[i + 1].span.begin == span.end)
          continue;
        rows_.add(canvas_.rows[thread], *item);
        item.reset();
      }
      noted.clear();
    }
    blame_.forget();
  }

  void add_wait(const Blame::Item& wait, PictureItem& item) {
    const int64_t length = wait.span.end - wait.span.begin;
    item.blocked += length;
    if (wait.wait.partner == no_thread || length <= item.longest_wait) return;
    const int32_t own = trace_.rank_of(wait.span.thread);
    item.longest_wait = length;
    item.wait_kind = static_cast<int32_t>(wait.wait.kind);
    item.partner_hop = trace_.rank_of(wait.wait.partner) - own;
    const auto causes = blame_.causes_of(wait);
    const auto largest = std::ranges::max_element(
        causes, {}, [](const History::Entry& entry) { return entry.cause.time; });
    if (largest == causes.end()) return;
    item.cause_time = largest->cause.time;
    item.cause_hop = trace_.rank_of(largest->cause.thread) - own;
    item.cause_code = codes_.code_of(Kind::stretch, largest->cause.activity);
  }

  void note_envelope(At at, uint64_t id, const CallEnvelope& envelope, bool ends) {
    ThreadNow& now = threads_[at.thread];
    if (now.envelope.kind == CallEnvelope::Kind::none) {
      now.envelope = envelope;
      now.envelope_id = id;
    } else if (ends && id != now.envelope_id) {
      ++now.envelope.more;
    }
  }

  void note_transfer(At at, const Transfer& transfer, bool ends) {
    arrows_.note(transfer, ends);
    if (transfer.is_detached) return;
    const Message& message = transfer.message;
    CallEnvelope envelope{transfer.sends() ? CallEnvelope::Kind::send : CallEnvelope::Kind::receive,
                          {},
                          message.tag,
                          0,
                          message.bytes,
                          message.comm};
    if (transfer.peer() != no_thread)
      envelope.hop = trace_.rank_of(transfer.peer()) - trace_.rank_of(at.thread);
    note_envelope(at, message.id, envelope, ends);
  }

  void note_collective(At at, const Collective& part, bool ends) {
    note_envelope(at, part.id, {CallEnvelope::Kind::collective, {}, 0, 0, part.bytes(), part.comm},
                  ends);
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

  void call_ends(At at, const Call& call) override {
    ThreadNow& now = threads_[at.thread];
    const int32_t row = canvas_.rows[at.thread];
    if (call.is_unfinished && row >= 0 && call.exit <= measured_.window.to)
      picture_.rows[row].last_cell = rows_.cell_of(
          outline_.activities.add(Activity{Activity::Kind::call, {}, call.point}), now.envelope);
    if (call.file != no_file) add_extra(at, Kind::file, call.file, call.entry, call.exit);
    if (at.calls.size() == 1) now.envelope = {};
  }

  void add_extra(At at, Kind kind, uint32_t id, int64_t begin, int64_t end) {
    const int32_t row = canvas_.rows[at.thread];
    if (row >= 0 && begin < canvas_.end && end > canvas_.begin)
      codes_.add_extra({begin, end - begin, 0, row, codes_.code_of(kind, id)});
  }

  void region_ends(At at, int64_t time, const Region& region) override {
    add_extra(at, Kind::region, region.label, region.begin, time);
  }
  void thread_ends(At at, int64_t time) override {
    for (const Region& region : at.regions) region_ends(at, time, region);
  }
  void trace_ends(At at, int64_t time) override { thread_ends(at, time); }
  void parallel_ends(At at, int64_t time, const Parallel& region) override {
    add_extra(at, Kind::parallel, region.site, region.begin, time);
  }
  void file_call_ends(At at, int64_t time, const FileCall& call) override {
    add_extra(at, Kind::file, call.file, call.entry, time);
  }
  void sample(At at, int64_t time, const Sample& sample) override {
    if (time >= canvas_.begin && time < std::min(canvas_.end, outline_.bounds.end_of(at.thread)))
      add_extra(at, Kind::sample, sample.stack, time, time + sample.cpu_time);
  }

  const Measurement& measured_;
  const Trace& trace_;
  size_t budget_;
  Outline outline_;
  Canvas canvas_;
  PictureData picture_;
  PictureCodes codes_;
  PictureRows rows_{measured_.run, outline_, canvas_, codes_, picture_};
  ArrowCollector arrows_;
  const Share share_{trace_};
  Blame blame_{share_, false};
  std::vector<ThreadNow> threads_;
};

}  // namespace

PictureData take_picture(const Measurement& measurement, const Report& report, size_t budget) {
  // Each call but a folded poll is an item, and so is the code before it.
  int64_t calls = 0;
  for (const RankUsage& rank : report.by_rank) calls += rank.calls;
  for (const Profile::OfProcess& process : measurement.profile.processes)
    calls -= process.idle_polls;
  std::optional<PictureData> picture;
  if (2 * calls <= static_cast<int64_t>(budget))
    picture = Painter(measurement, budget, true).paint(report);
  if (!picture) picture = Painter(measurement, budget, false).paint(report);
  return std::move(picture).value_or(PictureData{});
}

}  // namespace weft
