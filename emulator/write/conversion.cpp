#include "emulator/write/conversion.hpp"

#include "emulator/model/emulator.hpp"
#include "emulator/write/channel_view_writer.hpp"
#include "emulator/write/pipeline.hpp"

namespace weft {

ConversionResult convert(const Trace& trace, const Conversion& conversion, Anomalies& anomalies) {
  // Small enough for a window's records and text to stay in the cache between the stages.
  constexpr uint64_t events_a_window = 8192;

  Merge merge(trace, anomalies);
  Emulator emulator(trace, merge, anomalies);
  std::vector<std::unique_ptr<ViewWriter>> writers;
  for (View* view : {&emulator.system().thread_view, &emulator.system().cpu_view}) {
    view->is_wanted = conversion.views.empty() || conversion.views.contains(view->name());
    if (view->is_wanted)
      writers.push_back(make_channel_view_writer(*view, conversion.folder, trace.start_date));
  }

  ConversionResult result;
  const auto emulate_window = [&] {
    while (merge.next()) {
      emulator.apply();
      if (++result.events % events_a_window != 0) continue;
      if (result.events % (64 * events_a_window) == 0) conversion.progress(merge.fraction_done());
      return true;
    }
    emulator.finish();
    if (result.events == 0) throw Refusal("{} holds no events", trace.folder.string());
    return false;
  };
  run_pipeline(emulate_window, writers, conversion.workers);

  result.duration = emulator.system().time();
  for (const auto& writer : writers) result.files.push_back(writer->finish(result.duration));
  return result;
}

}  // namespace weft
