#include "emulator/write/pipeline.hpp"

#include <tbb/info.h>
#include <tbb/parallel_pipeline.h>
#include <tbb/task_arena.h>

#include <vector>

namespace weft {

void run_pipeline(const std::function<bool()>& emulate_round, std::span<ViewWriter* const> writers,
                  const Rounds& rounds, int threads, const Workers& workers) {
  // One thread emulates, and it keeps no more than this many busy with formatting and writing.
  const int most_threads = rounds.are_large() ? 3 : 8;
  threads = std::min(
      {threads > 0 ? threads : most_threads, most_threads, tbb::info::default_concurrency()});

  // Rounds finish in order, so by the time one's parts are reused they have been written.
  using Parts = std::vector<std::unique_ptr<ViewWriter::Part>>;
  const int spare = threads > 1 && !rounds.are_large() ? 1 : 0;
  std::vector<Parts> slots(workers.is_alone() ? threads + spare : 1);
  for (Parts& parts : slots) {
    for (const auto& writer : writers) parts.push_back(writer->make_part());
  }

  size_t count = 0;
  const auto fill = [&]() -> Parts* {
    Parts& parts = slots[count++ % slots.size()];
    do {
      bool is_ready = false;
      for (size_t i = 0; i < writers.size(); ++i) is_ready = writers[i]->take(*parts[i]);
      if (is_ready) return &parts;
    } while (emulate_round());
    return nullptr;
  };
  const auto format = [&](Parts* parts) {
    for (size_t i = 0; i < writers.size(); ++i) writers[i]->format(*(*parts)[i]);
    return parts;
  };
  const auto write = [&](Parts* parts) {
    for (size_t i = 0; i < writers.size(); ++i) writers[i]->write(*(*parts)[i]);
  };
  if (slots.size() == 1) {
    while (Parts* parts = fill()) write(format(parts));
    return;
  }
  const auto fill_or_stop = [&](tbb::flow_control& control) {
    Parts* parts = fill();
    if (parts == nullptr) control.stop();
    return parts;
  };
  tbb::task_arena(threads).execute([&] {
    using enum tbb::filter_mode;
    tbb::parallel_pipeline(slots.size(),
                           tbb::make_filter<void, Parts*>(serial_in_order, fill_or_stop) &
                               tbb::make_filter<Parts*, Parts*>(parallel, format) &
                               tbb::make_filter<Parts*, void>(serial_in_order, write));
  });
}

}  // namespace weft
