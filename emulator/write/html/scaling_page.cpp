#include "emulator/write/html/scaling_page.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "emulator/files/output_file.hpp"
#include "emulator/write/answers/scaling_tables.hpp"
#include "emulator/write/html/curves.hpp"
#include "emulator/write/html/markup.hpp"

namespace weft {
namespace {

using html::Chart;
using html::Curve;
using html::escaped;

// From red at 50% or less, over yellow at 80%, which POP takes for the least that is good, to
// green. All are light enough for black text.
std::string colour_of(double efficiency) {
  const double hue = efficiency < 0.8 ? std::max(efficiency - 0.5, 0.0) / 0.3 * 55
                                      : 55 + std::min(efficiency - 0.8, 0.2) / 0.2 * 65;
  return fmt::format(" style=\"background: hsl({:.0f} 70% {:.0f}%)\"", hue, 68 + hue / 10);
}

// `attributes_of` takes a row and a column of figures.
std::string section_of(const TextTable& table,
                       const std::function<std::string(size_t, size_t)>& attributes_of = {}) {
  constexpr size_t max_rows = 50;
  if (table.rows.empty()) return "";
  std::string text =
      fmt::format(R"(<section tabindex="0" aria-label="{0}"><h2>{0}</h2><table><thead><tr>)",
                  escaped(table.title));
  for (const std::string& name : table.columns)
    text += R"(<th scope="col">)" + escaped(name.substr(name.starts_with('>') ? 1 : 0)) + "</th>";
  text += "</tr></thead><tbody>";
  for (size_t row = 0; row < std::min(table.rows.size(), max_rows); ++row) {
    text += R"(<tr><th scope="row">)" + escaped(table.rows[row][0]) + "</th>";
    for (size_t column = 1; column < table.columns.size(); ++column)
      text += fmt::format("<td{}>{}</td>", attributes_of ? attributes_of(row, column - 1) : "",
                          escaped(table.rows[row][column]));
    text += "</tr>";
  }
  text += "</tbody></table>";
  if (table.rows.size() > max_rows)
    text += fmt::format("<p>and {} more, which --json lists</p>", table.rows.size() - max_rows);
  return text + "</section>\n";
}

class ScalingCharts {
 public:
  explicit ScalingCharts(const Scaling& scaling) : scaling_(scaling) {}

  Chart speedup() const {
    Chart chart = empty(scaling_.weak ? "Speed-up, scaled by the size of the problem" : "Speed-up",
                        [](double value) { return fmt::format("{:.4g}", value); });
    chart.is_logarithmic = true;
    chart.curves = {{"measured"}, {.name = "perfect", .is_ideal = true}};
    for (const ScalingSize& size : scaling_.runs) {
      const auto [least, most] = std::ranges::minmax(size.runs_ns);
      chart.curves[0].values.emplace_back(size.speedup);
      chart.curves[0].ranges.emplace_back(size.speedup * ratio(size.elapsed_ns, most),
                                          size.speedup * ratio(size.elapsed_ns, least));
      chart.curves[1].values.emplace_back(size.ideal_speedup);
    }
    return chart;
  }

  Chart factors(const char* title, std::initializer_list<std::string_view> names) const {
    Chart chart = empty(title, [](double value) { return fmt::format("{:.4g}%", 100 * value); });
    for (const ScalingFactor& factor : factors_of(scaling_)) {
      if (std::ranges::count(names, factor.name) == 0) continue;
      Curve& curve = chart.curves.emplace_back(Curve{factor.title});
      for (const ScalingSize& size : scaling_.runs) {
        curve.values.push_back(size.efficiency.*factor.value);
        curve.ranges.emplace_back((size.efficiency_min.*factor.value).value_or(0),
                                  (size.efficiency_max.*factor.value).value_or(0));
      }
    }
    return chart;
  }

  Chart parts() const {
    Chart chart = empty("Share of the elapsed time: the main work, and what stops scaling",
                        [](double value) { return fmt::format("{:.3g}%", 100 * value); });
    const auto add = [&](const std::string& name, const std::vector<int64_t>& times) {
      Curve& curve = chart.curves.emplace_back(Curve{name});
      for (size_t size = 0; size < times.size(); ++size)
        curve.values.emplace_back(ratio(times[size], scaling_.runs[size].elapsed_ns));
    };
    std::vector<ScalingPart> worst = scaling_.code.empty() ? scaling_.stretches : scaling_.code;
    worst.insert(worst.end(), scaling_.functions.begin(), scaling_.functions.end());
    std::erase_if(worst, [&](const ScalingPart& part) { return part.name == scaling_.main_work; });
    std::ranges::stable_sort(worst, std::greater(),
                             [](const ScalingPart& part) { return part.lost_ns.back(); });
    if (!worst.empty()) add("main work: " + scaling_.main_work, scaling_.main_work_ns);
    for (const ScalingPart& part : std::span(worst).first(std::min<size_t>(worst.size(), 5)))
      add(part.name, part.time_ns);
    return chart;
  }

 private:
  Chart empty(const char* title, std::function<std::string(double)> text_of) const {
    Chart chart{title, unit_of_sizes(scaling_), {}, std::move(text_of)};
    for (const ScalingSize& size : scaling_.runs)
      chart.sizes.emplace_back(size.threads, label_of(scaling_, size));
    return chart;
  }

  const Scaling& scaling_;
};

}  // namespace

void write_scaling_page(const std::filesystem::path& path, const Scaling& scaling) {
  std::string body = "<ul>";
  for (const std::string& finding : scaling.findings) body += "<li>" + escaped(finding) + "</li>";
  const std::vector<ScalingFactor> factors = factors_of(scaling);
  body += "</ul>\n" + section_of(factor_table(scaling), [&](size_t row, size_t size) {
            const std::optional<double> value = scaling.runs[size].efficiency.*factors[row].value;
            return value ? colour_of(*value) : "";
          });
  const ScalingCharts charts(scaling);
  body += R"(<div class="curves">)";
  for (const Chart& chart :
       {charts.speedup(),
        charts.factors("Efficiency", {"global", "load_balance", "serialisation", "transfer",
                                      "openmp", "computation"}),
        charts.factors("Computation", {"computation", "ipc", "instructions", "frequency"}),
        charts.parts()}) {
    if (chart.curves.size() > 1)
      body += fmt::format("<div><h2>{}</h2>{}</div>\n", escaped(chart.title), html::draw(chart));
  }
  body += "</div>" + section_of(time_table(scaling));
  for (const PartList& list : part_lists) body += section_of(part_table(scaling, list));
  const std::string title = scaling.program.empty() ? "Scaling" : "Scaling of " + scaling.program;
  write_file(path, absl::StrReplaceAll(html::scaling_page,
                                       {{"<!--TITLE-->", escaped(title)}, {"<!--BODY-->", body}}));
}

}  // namespace weft
