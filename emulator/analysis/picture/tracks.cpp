#include "emulator/analysis/picture/tracks.hpp"

#include "emulator/model/emulator.hpp"
#include "emulator/sites/label_sites.hpp"

namespace weft {
namespace {

// Takes runs in the order of time.
class TrackMaker {
 public:
  explicit TrackMaker(const Canvas& canvas) : canvas_(&canvas), since_(canvas.begin) {}

  void change(int64_t time, int32_t value) {
    time = std::clamp(time, since_, canvas_->end);
    if (value == value_) return;
    if (const int64_t length = time - std::exchange(since_, time); length > 0)
      append(length, length < canvas_->grain ? -1 : value_);
    value_ = value;
  }

  PictureTrack track;

 private:
  void append(int64_t length, int32_t value) {
    if (track.values.empty() || track.values.back() != value) {
      track.values.push_back(value);
      track.lengths.push_back(0);
    }
    track.lengths.back() += length;
  }

  const Canvas* canvas_;
  int64_t since_;
  int32_t value_ = 0;
};

}  // namespace

PictureTrack track_critical_path(const Measurement& measured, const Canvas& canvas) {
  TrackMaker maker(canvas);
  measured.critical_path.read_backwards(
      [&](const Span& span) { maker.change(span.begin, canvas.rows[span.thread] + 1); });
  maker.change(canvas.end, 0);
  return std::move(maker.track);
}

// The runtimes' models know which task runs.
size_t add_task_tracks(const mpi::Run& run, const Canvas& canvas, size_t budget,
                       PictureData& picture) {
  const Trace& trace = run.trace;
  picture.task_types.clear();
  if (std::ranges::none_of(std::array{ModelId::openmp, ModelId::nosv, ModelId::nanos6},
                           [&](ModelId id) { return trace.models.contains(id); }))
    return 0;
  Anomalies left_to_convert;
  Merge merge(trace, left_to_convert);
  const MarkNumbers not_drawn;
  Emulator emulator(
      trace, left_to_convert,
      {not_drawn, false, label_sites(trace, run.definitions.modules, left_to_convert)});
  View& view = emulator.system().thread_view;
  emulator.system().cpu_view.is_wanted = false;
  std::map<int32_t, const ChannelSpec*> channels;
  for (const ChannelSpec& channel : view.channels()) {
    if (channel.name == "task_type" ||
        (channel.model == ModelId::openmp && channel.name == "label"))
      channels[channel.paraver_type] = &channel;
  }
  std::map<int64_t, int32_t> ids = {{0, 0}};
  std::vector<TrackMaker> makers(picture.rows.size(), TrackMaker(canvas));
  size_t runs = 0;
  while (merge.next() && merge.event().time <= canvas.end && runs <= budget) {
    emulator.apply(merge);
    for (const Change& change : view.changes) {
      if (!channels.contains(change.paraver_type) || canvas.rows[change.row] < 0) continue;
      const auto [id, is_new] = ids.try_emplace(change.value, ids.size());
      const auto& labels = channels[change.paraver_type]->labels;
      if (is_new)
        picture.task_types.push_back(labels.contains(change.value) ? labels.at(change.value)
                                                                   : std::to_string(change.value));
      TrackMaker& maker = makers[canvas.rows[change.row]];
      runs -= maker.track.values.size();
      maker.change(change.time, id->second);
      runs += maker.track.values.size();
    }
    view.changes.clear();
  }
  for (size_t row = 0; row < makers.size(); ++row) {
    makers[row].change(canvas.end, 0);
    picture.rows[row].tasks = std::move(makers[row].track);
  }
  return runs;
}

}  // namespace weft
