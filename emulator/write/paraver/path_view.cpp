#include "emulator/write/paraver/path_view.hpp"

#include "emulator/files/output_file.hpp"
#include "emulator/timeline/code_names.hpp"
#include "emulator/write/paraver/cfg_text.hpp"
#include "emulator/write/paraver/mpi_layout.hpp"
#include "emulator/write/paraver/paraver_files.hpp"

namespace weft {
namespace {

constexpr int64_t code_type = 50200005;

std::string path_label(const Measurement& measurement, const Activity& activity) {
  return name_of(activity, measurement.outline) +
         (activity.region == 0
              ? ""
              : fmt::format(" (region {})", measurement.outline.labels[activity.region]));
}

}  // namespace

// A thread has a value while the path is on it, and an arrow leads to the next thread.
fs::path write_path_view(const Measurement& measurement, const Destination& destination,
                         const ViewFolder& folder) {
  const Selection& selection = measurement.window;
  const MpiLayout layout(measurement.run, selection);

  PrvFile prv(destination, "critical-path", measurement.run.trace.start_date, layout.header());
  layout.write_communicators(prv);
  std::string text, room;
  std::map<int64_t, std::string> labels = {{0, "Off the critical path"}};
  std::optional<Span> last;
  const auto set = [&](ThreadId thread, int64_t time, int64_t value) {
    if (layout.object(thread).empty()) return;
    fmt::format_to(std::back_inserter(text), "2{}:{}:{}:{}\n", layout.object(thread),
                   time - selection.from, code_type, value);
  };
  measurement.critical_path.read_backwards([&](const Span& span) {
    if (last && last->thread != span.thread) {
      set(last->thread, span.begin, 0);
      if (!layout.object(last->thread).empty() && !layout.object(span.thread).empty())
        fmt::format_to(std::back_inserter(text), "3{0}:{2}:{2}{1}:{2}:{2}:0:0\n",
                       layout.object(last->thread), layout.object(span.thread),
                       span.begin - selection.from);
    }
    set(span.thread, span.begin, span.activity + 1);
    if (!labels.contains(span.activity + 1))
      labels[span.activity + 1] = path_label(measurement, measurement.outline[span.activity]);
    if (text.size() > 1 << 20) prv.append(prv.encode(std::exchange(text, {}), room));
    last = span;
  });
  if (last) set(last->thread, last->end, 0);
  prv.append(prv.encode(text, room));

  folder.write_pcf("critical-path", pcf_event_type(code_type, "Code on the critical path", labels));
  write_file(folder.path() / "critical-path.row", layout.row_file());
  const CfgWindow path{.title = "Critical path",
                       .event_types = {code_type},
                       .highest_value = labels.rbegin()->first,
                       .shows_messages = true};
  folder.write_cfg("critical-path/path", timeline_cfg(path));
  folder.write_cfg("critical-path/time",
                   table_cfg({"Time on the critical path", path, CfgTable::Sums::time}));
  prv.seal(selection.overlap(0, measurement.outline.reached));
  return prv.publish();
}

}  // namespace weft
