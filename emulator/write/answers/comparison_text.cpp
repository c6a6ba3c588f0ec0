// The tables of weft diff.
#include "emulator/analysis/report/factors.hpp"
#include "emulator/analysis/report/stretch_names.hpp"
#include "emulator/text/text.hpp"
#include "emulator/write/answers/answer_text.hpp"
#include "emulator/write/answers/cells.hpp"

namespace weft {
namespace {

using Row = Page::Row;

std::string delta_cell(int64_t time) {
  return time == 0 ? "-" : (time > 0 ? "+" : "") + duration_text(time);
}

std::string change_cell(const Both<int64_t>& value, auto text_of) {
  return value.delta() == 0 ? text_of(value.base)
                            : text_of(value.base) + " to " + text_of(value.changed);
}

void add_reasons(Page& page, const std::string& title, const std::vector<Reason>& reasons) {
  page.table(
      title,
      {">elapsed time", ">rank", "code", ">its base", ">its new", ">others' waiting, summed"},
      reasons.size(), [&](size_t i) {
        const Reason& reason = reasons[i];
        return Row{delta_cell(reason.delta_ns),
                   std::to_string(reason.rank),
                   reason.name,
                   duration_text(reason.time_ns.base),
                   duration_text(reason.time_ns.changed),
                   delta_cell(reason.induced_wait_ns)};
      });
}

void add_differences(Page& page, const std::string& name, const std::vector<Difference>& rows,
                     bool has_calls) {
  Row columns = {name,
                 ">own time",
                 ">change",
                 ">waiting",
                 ">change",
                 ">on critical path",
                 ">calls of all ranks",
                 ">their bytes"};
  columns.resize(has_calls ? 8 : 6);
  page.table(fmt::format("By {}, for the mean rank", name), columns, rows.size(), [&](size_t i) {
    const Difference& row = rows[i];
    Row cells = {row.name,
                 change_cell(row.time_ns, time_cell),
                 delta_cell(row.delta_ns),
                 change_cell(row.waiting_ns, time_cell),
                 delta_cell(row.waiting_delta_ns),
                 delta_cell(row.critical_delta_ns),
                 change_cell(row.calls, [](int64_t calls) { return std::to_string(calls); }),
                 change_cell(row.bytes, size_text)};
    cells.resize(columns.size());
    return cells;
  });
}

void add_balance(const Comparison& comparison, Page& page) {
  const auto row_of = [](const char* title, const std::vector<Reason>& reasons) {
    int64_t sum = 0;
    for (const Reason& reason : reasons) sum += reason.delta_ns;
    return Row{fmt::format("{} ({})", title, reasons.size()), delta_cell(sum)};
  };
  if (comparison.causes.empty() && comparison.offsets.empty()) return;
  page.whole_table("How the change adds up", {"part", ">elapsed time"},
                   {row_of("causes", comparison.causes),
                    row_of("changes the other way", comparison.offsets),
                    {"the rest", delta_cell(comparison.rest_ns)},
                    {"in all", delta_cell(comparison.elapsed_ns.delta())}});
}

void add_code_changes(const std::vector<CodeChange>& changes, Page& page) {
  page.table(
      "By sampled function, summed over the ranks",
      {"function", "hottest line", ">base", ">new", ">change", ">error", ">on critical path"},
      changes.size(), [&](size_t i) {
        const CodeChange& code = changes[i];
        return Row{code.function,
                   code.site,
                   duration_text(code.time_ns.base),
                   duration_text(code.time_ns.changed),
                   delta_cell(code.delta_ns),
                   duration_text(code.error_ns),
                   delta_cell(code.critical_delta_ns)};
      });
}

void add_program_changes(const Comparison& comparison, Page& page) {
  const bool has_several = std::ranges::any_of(comparison.programs, [&](const auto& program) {
    const auto is_part = [](const std::vector<int32_t>& own, int32_t all) {
      return !own.empty() && std::ssize(own) < all;
    };
    return is_part(program.second.ranks.base, comparison.ranks.base) ||
           is_part(program.second.ranks.changed, comparison.ranks.changed);
  });
  if (!has_several || comparison.programs.size() < 2) return;
  std::vector<Row> rows;
  for (const auto& [name, program] : comparison.programs) {
    Row& row = rows.emplace_back(1, name);
    for (const std::vector<int32_t>& ranks : {program.ranks.base, program.ranks.changed})
      row.push_back(ranks.empty() ? "-" : list_ranks(ranks));
    for (const char* factor : {"parallel", "load_balance", "communication"}) {
      const auto found = program.efficiency.find(factor);
      row.push_back(found == program.efficiency.end() ? "-"
                                                      : percent_text(found->second.base) + " to " +
                                                            percent_text(found->second.changed));
    }
  }
  page.whole_table("Programs",
                   {"program", "base ranks", "new ranks", ">parallel efficiency", ">load balance",
                    ">communication"},
                   rows);
}

// A report that was saved without a run's identity has an empty one.
std::string describe_side(const char* side, const std::vector<RunIdentity>& runs) {
  return fmt::format("{}: {}{}", side,
                     runs.size() > 1 ? fmt::format("{} runs, the last of them ", runs.size()) : "",
                     runs.back().id.empty() ? "a saved report" : describe(runs.back()));
}

}  // namespace

void lay_out(const Comparison& comparison, Page& page) {
  page.sentences(comparison.findings);
  const auto times_row = [](std::string title, const Both<int64_t>& time) {
    return Row{std::move(title), duration_text(time.base), duration_text(time.changed)};
  };
  const Both<size_t> runs{comparison.runs_ns.base.size(), comparison.runs_ns.changed.size()};
  std::vector<Row> totals = {times_row("elapsed", comparison.typical_ns)};
  if (runs.base + runs.changed > 2)
    totals = {times_row(fmt::format("elapsed, mean of {} and {} runs", runs.base, runs.changed),
                        comparison.elapsed_ns),
              times_row("elapsed, of the runs below", comparison.typical_ns)};
  totals.push_back(
      {"ranks", std::to_string(comparison.ranks.base), std::to_string(comparison.ranks.changed)});
  for (const auto& [name, value] : comparison.efficiency)
    totals.push_back(
        {title_of_factor(name), percent_text(value.base), percent_text(value.changed)});
  const Both<int64_t>&messages = comparison.messages.at("matched"),
        &bytes = comparison.messages.at("bytes");
  totals.push_back({"messages", std::to_string(messages.base), std::to_string(messages.changed)});
  totals.push_back({"bytes in messages", size_text(bytes.base), size_text(bytes.changed)});
  page.whole_table("Totals", {"figure", ">base", ">new"}, totals);
  add_program_changes(comparison, page);
  add_balance(comparison, page);
  add_reasons(page, "Causes", comparison.causes);
  add_reasons(page, "Changes the other way", comparison.offsets);
  add_code_changes(comparison.code, page);
  add_differences(page, "stretch of code", comparison.stretches, false);
  add_differences(page, "region", comparison.regions, true);
  add_differences(page, "function", comparison.functions, true);
  add_differences(page, "call site", comparison.sites, true);
  page.footer(describe_side("Base", comparison.runs.base));
  page.footer(describe_side("New", comparison.runs.changed));
}

}  // namespace weft
