#include "emulator/study/measured_run.hpp"

#include "emulator/analysis/diff/likeness.hpp"
#include "emulator/run/open_run.hpp"
#include "emulator/run/open_trace.hpp"
#include "emulator/write/answers/answer_json.hpp"

namespace weft {

MeasuredRun::MeasuredRun(const fs::path& path, const Options& options, Anomalies& anomalies) {
  if (std::error_code error; fs::exists(path, error) && !is_trace(path)) {
    report = read_report(path);
    if (options.is_whole && !report.whole)
      throw Refusal("{} was saved without --whole", path.string());
    return;
  }
  run = open_run(path, {}, own);
  measurement = measure(run,
                        {.selection = {.is_whole = options.is_whole},
                         .progress = options.progress(path),
                         .picture_budget = options.picture_budget},
                        own);
  report = make_report(*measurement, own);
  if (options.picture_budget.items == 0) measurement.reset();
  anomalies.relay(path.string(), own);
}

void check_comparable(const Report& one, const Report& other, bool may_be_unrelated) {
  if (one.partial != other.partial)
    throw Refusal("{} covers a window, some ranks or what --keep has left, and {} is a whole run",
                  (one.partial ? one : other).trace, (one.partial ? other : one).trace);
  if (one.whole != other.whole)
    throw Refusal("{} was saved with --whole, which {} lacks", (one.whole ? one : other).trace,
                  (one.whole ? other : one).trace);
  const auto name_of = [](const Report& report) {
    return report.program.empty() ? report.trace
                                  : fmt::format("{} ({})", report.trace, report.program);
  };
  if (!may_be_unrelated && !share_code(one, other))
    throw Refusal("{} and {} share almost no code; --force compares them all the same",
                  name_of(one), name_of(other));
}

}  // namespace weft
