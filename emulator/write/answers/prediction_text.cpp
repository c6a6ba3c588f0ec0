// The tables of weft replay.
#include "emulator/analysis/replay/prediction.hpp"
#include "emulator/text/text.hpp"
#include "emulator/write/answers/answer_text.hpp"

namespace weft {

void lay_out(const replay::Prediction& prediction, Page& page) {
  using Row = Page::Row;
  page.sentences(prediction.findings);
  std::vector<Row> rows;
  for (const replay::SweepPoint& point : prediction.sweep) {
    rows.push_back(
        {point.value, duration_text(point.predicted_ns),
         fmt::format("{:.2f}", static_cast<double>(prediction.measured_ns) /
                                   static_cast<double>(std::max<int64_t>(point.predicted_ns, 1)))});
  }
  if (!rows.empty())
    page.whole_table("Sweep", {">" + prediction.sweep[0].parameter, ">predicted", ">speed-up"},
                     std::exchange(rows, {}));

  if (const auto& tasks = prediction.tasks; tasks && tasks->count > 0) {
    for (const replay::CoreCount& count : tasks->by_cores)
      rows.push_back({std::to_string(count.cores), duration_text(count.predicted_ns),
                      fmt::format("{:.2f}", count.speedup)});
    page.whole_table("By cores a rank", {">cores", ">predicted", ">speed-up"},
                     std::exchange(rows, {}));
    page.table("Task types", {"type", ">tasks", ">work", ">on the critical path", ">their time"},
               tasks->types.size(), [&](size_t i) {
                 const replay::TaskType& type = tasks->types[i];
                 return Row{type.name, std::to_string(type.tasks), duration_text(type.work_ns),
                            std::to_string(type.critical_tasks), duration_text(type.critical_ns)};
               });
  }

  const replay::MachineFigures& machine = prediction.machine;
  const auto rate = [](std::optional<double> bandwidth) {
    return bandwidth ? fmt::format("{:.3g} GB/s", *bandwidth / 1e9) : "inf";
  };
  page.whole_table("Machine", {"parameter", ">value"},
                   {{"latency", duration_text(machine.latency_ns)},
                    {"bandwidth", rate(machine.bandwidth)},
                    {"node-latency", duration_text(machine.node_latency_ns)},
                    {"node-bandwidth", rate(machine.node_bandwidth)},
                    {"eager-limit", machine.eager_limit ? size_text(*machine.eager_limit) : "inf"},
                    {"overhead", duration_text(machine.overhead_ns)},
                    {"contention", machine.contention ? "on" : "off"},
                    {"cpu-ratio", fmt::format("{:g}", machine.cpu_ratio)}});
  page.footer(capitalised(describe(prediction.run)));
}

}  // namespace weft
