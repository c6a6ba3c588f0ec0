#include "emulator/write/answers/scaling_tables.hpp"

#include <algorithm>

#include "emulator/write/answers/answer_text.hpp"
#include "emulator/write/answers/cells.hpp"

namespace weft {
namespace {

Page::Row size_columns(const Scaling& scaling, const std::string& first) {
  Page::Row columns = {first};
  for (const ScalingSize& size : scaling.runs) columns.push_back(">" + label_of(scaling, size));
  return columns;
}

std::string number_cell(std::optional<double> value, int digits = 2) {
  return value ? fmt::format("{:.{}f}", *value, digits) : "-";
}

}  // namespace

const char* unit_of_sizes(const Scaling& scaling) {
  return scaling.runs[0].efficiency.hybrid ? "ranks x threads" : "ranks";
}

TextTable factor_table(const Scaling& scaling) {
  const bool has_spread = std::ranges::any_of(
      scaling.runs, [](const ScalingSize& size) { return size.runs_ns.size() > 1; });
  TextTable table{
      fmt::format("Efficiency in percent, for {} scaling{}", scaling.weak ? "weak" : "strong",
                  has_spread ? "; in brackets, the range of the runs" : ""),
      size_columns(scaling, unit_of_sizes(scaling))};
  for (const ScalingFactor& factor : factors_of(scaling)) {
    Page::Row& row =
        table.rows.emplace_back(1, std::string(size_t{2} * factor.depth, ' ') + factor.title);
    const auto percent = [&](const ScalingEfficiency& all) {
      const std::optional<double> value = all.*factor.value;
      return number_cell(value ? std::optional(100 * *value) : std::nullopt, 1);
    };
    for (const ScalingSize& size : scaling.runs) {
      row.push_back(percent(size.efficiency));
      if (size.runs_ns.size() > 1 && size.efficiency.*factor.value)
        row.back() +=
            fmt::format(" ({} to {})", percent(size.efficiency_min), percent(size.efficiency_max));
    }
  }
  return table;
}

TextTable time_table(const Scaling& scaling) {
  TextTable table{scaling.whole ? "Times, from the first event to the last"
                                : "Times, from MPI_Init to MPI_Finalize",
                  size_columns(scaling, unit_of_sizes(scaling))};
  const auto add = [&](const char* title, auto cell_of) {
    Page::Row row = {title};
    for (const ScalingSize& size : scaling.runs) row.push_back(cell_of(size));
    if (std::ranges::count(row, "-") < std::ssize(scaling.runs)) table.rows.push_back(row);
  };
  add("runs", [](const ScalingSize& size) { return std::to_string(size.runs_ns.size()); });
  add("elapsed time", [](const ScalingSize& size) { return duration_text(size.elapsed_ns); });
  add("range of the runs", [](const ScalingSize& size) {
    const auto [least, most] = std::ranges::minmax(size.runs_ns);
    return size.runs_ns.size() > 1 ? duration_text(least) + " to " + duration_text(most) : "-";
  });
  add("speed-up", [](const ScalingSize& size) { return number_cell(size.speedup); });
  add("useful time, summed",
      [](const ScalingSize& size) { return time_cell(size.useful_ns.value_or(0)); });
  add("instructions a cycle", [](const ScalingSize& size) { return number_cell(size.ipc); });
  add("frequency in GHz", [](const ScalingSize& size) { return number_cell(size.frequency_ghz); });
  return table;
}

TextTable part_table(const Scaling& scaling, const PartList& list) {
  const bool is_code = list.parts == &Scaling::code || list.parts == &Scaling::stretches;
  TextTable table{fmt::format("What stops scaling, by {}: the mean {}'s time", list.title,
                              is_code && scaling.runs[0].efficiency.hybrid ? "thread" : "rank"),
                  size_columns(scaling, list.title)};
  table.columns.insert(table.columns.end(), {">stops at", ">takes over at"});
  for (const ScalingPart& part : scaling.*list.parts) {
    Page::Row& row = table.rows.emplace_back(1, part.name);
    for (const int64_t time : part.time_ns) row.push_back(time_cell(time));
    row.push_back(std::to_string(part.stops_at));
    row.push_back(part.takes_over_at ? std::to_string(*part.takes_over_at) : "-");
  }
  return table;
}

void lay_out(const Scaling& scaling, Page& page) {
  page.sentences(scaling.findings);
  for (const TextTable& table : {factor_table(scaling), time_table(scaling)})
    page.whole_table(table.title, table.columns, table.rows);
  for (const PartList& list : part_lists) {
    const TextTable table = part_table(scaling, list);
    page.table(table.title, table.columns, table.rows.size(),
               [&](size_t i) { return table.rows[i]; });
  }
}

std::string csv_of(const Scaling& scaling) {
  const ScalingEfficiency* factors = nullptr;
  std::string text = "ranks,threads,runs,elapsed_ns,elapsed_min_ns,elapsed_max_ns,speedup";
  visit_keys(factors,
             [&](AnswerKey key, auto /*member*/) { text += fmt::format(",{}", key.name); });
  text += ",instructions_a_cycle,frequency_ghz\n";
  const auto add = [&](std::optional<double> value) {
    text += value ? fmt::format(",{:.6f}", *value) : ",";
  };
  for (const ScalingSize& size : scaling.runs) {
    const auto [least, most] = std::ranges::minmax(size.runs_ns);
    text += fmt::format("{},{},{},{},{},{}", size.ranks, size.threads, size.runs_ns.size(),
                        size.elapsed_ns, least, most);
    add(size.speedup);
    visit_keys(factors, [&](AnswerKey /*key*/, auto member) { add(size.efficiency.*member); });
    add(size.ipc);
    add(size.frequency_ghz);
    text += '\n';
  }
  return text;
}

}  // namespace weft
