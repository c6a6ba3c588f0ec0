#include "emulator/convert/pipeline.hpp"

#include <absl/cleanup/cleanup.h>
#include <tbb/info.h>
#include <tbb/parallel_pipeline.h>
#include <tbb/task_arena.h>

#include <vector>

#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#endif

namespace weft {
namespace {

// Tells ThreadSanitizer of the order that oneTBB keeps, in a library that it cannot see into.
class [[maybe_unused]] Turn {
 public:
#ifdef __SANITIZE_THREAD__
  explicit Turn(void* subject) : subject_(subject) { __tsan_acquire(subject); }
  ~Turn() { __tsan_release(subject_); }

 private:
  void* subject_;
#else
  explicit Turn(void* /*subject*/) {}
#endif
};

}  // namespace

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
    const Turn turn(&count);
    const Turn slot(&slots[count % slots.size()]);
    Parts* parts = fill();
    if (parts == nullptr) control.stop();
    return parts;
  };
  const auto format_in_turn = [&](Parts* parts) {
    const Turn slot(parts);
    return format(parts);
  };
  const auto write_in_turn = [&](Parts* parts) {
    const Turn turn(&writers), slot(parts);
    write(parts);
  };
  const auto meet = [&] {
    const Turn filling(&count), writing(&writers);
    for (Parts& parts : slots) const Turn slot(&parts);
  };
  meet();
  const absl::Cleanup afterwards = meet;
  tbb::task_arena(threads).execute([&] {
    using enum tbb::filter_mode;
    tbb::parallel_pipeline(slots.size(),
                           tbb::make_filter<void, Parts*>(serial_in_order, fill_or_stop) &
                               tbb::make_filter<Parts*, Parts*>(parallel, format_in_turn) &
                               tbb::make_filter<Parts*, void>(serial_in_order, write_in_turn));
  });
}

}  // namespace weft
