#include "emulator/write/pipeline.hpp"

#include <tbb/info.h>
#include <tbb/parallel_pipeline.h>
#include <tbb/task_arena.h>

#include <vector>

namespace weft {

void run_pipeline(const std::function<bool()>& emulate_window, std::span<ViewWriter* const> writers,
                  int workers) {
  // One worker emulates, and it keeps no more than this many busy with formatting and writing.
  constexpr int most_workers = 8;
  workers = std::min(
      {workers > 0 ? workers : most_workers, most_workers, tbb::info::default_concurrency()});

  // Windows finish in order, so by the time one is reused it has been written.
  using Window = std::vector<std::unique_ptr<ViewWriter::Part>>;
  std::vector<Window> windows(workers + 1);
  for (Window& window : windows) {
    for (const auto& writer : writers) window.push_back(writer->make_part());
  }

  size_t count = 0;
  bool has_events = true;
  const auto fill = [&](tbb::flow_control& control) {
    Window& window = windows[count++ % windows.size()];
    has_events = has_events && emulate_window();
    bool has_records = false;
    for (size_t i = 0; i < writers.size(); ++i) has_records |= writers[i]->take(*window[i]);
    if (!has_events && !has_records) control.stop();
    return &window;
  };
  const auto format = [](Window* window) {
    for (const auto& part : *window) part->format();
    return window;
  };
  const auto write = [&](Window* window) {
    for (size_t i = 0; i < writers.size(); ++i) writers[i]->write(*(*window)[i]);
  };
  tbb::task_arena(workers).execute([&] {
    using enum tbb::filter_mode;
    tbb::parallel_pipeline(windows.size(),
                           tbb::make_filter<void, Window*>(serial_in_order, fill) &
                               tbb::make_filter<Window*, Window*>(parallel, format) &
                               tbb::make_filter<Window*, void>(serial_in_order, write));
  });
}

}  // namespace weft
