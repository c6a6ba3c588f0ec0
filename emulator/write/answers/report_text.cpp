// The tables of weft report.
#include <map>

#include "emulator/analysis/report/factors.hpp"
#include "emulator/analysis/report/stretch_names.hpp"
#include "emulator/text/text.hpp"
#include "emulator/write/answers/answer_text.hpp"
#include "emulator/write/answers/cells.hpp"
#include "emulator/write/answers/loss_tables.hpp"

namespace weft {
namespace {

using Row = Page::Row;

std::string share_of(int64_t part, int64_t whole) { return percent_text(ratio(part, whole)); }
using Named = std::vector<std::pair<std::string, const Usage*>>;

Named named(const auto& usages) {
  Named rows;
  for (const auto& [name, usage] : usages) {
    if (usage.calls > 0 || usage.time_ns > 0) rows.emplace_back(name, &usage);
  }
  return rows;
}

void add_usages(Page& page, const std::string& title, const std::string& first, Named rows) {
  std::ranges::stable_sort(rows, std::greater(),
                           [](const auto& row) { return row.second->time_ns; });
  page.table(
      title,
      {first, ">calls", ">time", ">blocked", ">bytes", ">least [rank]", ">mean", ">most [rank]"},
      rows.size(), [&](size_t i) {
        const Usage& usage = *rows[i].second;
        const Spread& spread = usage.spread;
        return Row{rows[i].first,
                   std::to_string(usage.calls),
                   time_cell(usage.time_ns),
                   time_cell(usage.blocked_ns),
                   size_cell(usage.bytes),
                   at_rank(spread.min_ns, spread.min_rank),
                   duration_text(spread.mean_ns),
                   at_rank(spread.max_ns, spread.max_rank)};
      });
}

void add_rank_table(const Report& report, Page& page) {
  std::vector<RankUsage> ranks = report.by_rank;
  // Where not all fit, the busiest and the idlest take turns.
  const bool is_cut = ranks.size() > page.max_rows();
  if (is_cut) std::ranges::stable_sort(ranks, std::greater(), &RankUsage::running_ns);
  const size_t first_half = (page.max_rows() - 1) / 2 + 1;
  const bool has_pauses =
      std::ranges::any_of(ranks, [](const RankUsage& rank) { return rank.unrecorded_ns > 0; });
  Row columns = {">rank",  ">running", ">MPI overhead", ">blocked", ">on critical path",
                 ">calls", ">bytes",   "host"};
  if (has_pauses) columns.emplace_back(">unrecorded");
  page.table(
      is_cut ? "The busiest and the idlest ranks" : "Ranks", columns, ranks.size(), [&](size_t i) {
        const RankUsage& rank =
            ranks[is_cut && i >= first_half ? ranks.size() - page.max_rows() + i : i];
        const auto cell = [&](int64_t time) {
          return fmt::format("{} {:>4}", duration_text(time), share_of(time, report.elapsed_ns));
        };
        Row row = {std::to_string(rank.rank), cell(rank.running_ns),
                   cell(rank.overhead_ns),    cell(rank.blocked_ns),
                   cell(rank.critical_ns),    std::to_string(rank.calls),
                   size_cell(rank.bytes),     rank.host};
        if (has_pauses) row.push_back(cell(rank.unrecorded_ns));
        return row;
      });
}

void add_whole_run(const WholeRun& whole, Page& page) {
  const auto row_of = [](const std::string& name, const CallTotals& total) {
    return Row{name, std::to_string(total.calls), time_cell(total.time_ns), size_cell(total.bytes)};
  };
  std::vector<std::pair<std::string, CallTotals>> functions(whole.functions.begin(),
                                                            whole.functions.end());
  std::ranges::stable_sort(functions, std::greater(),
                           [](const auto& row) { return row.second.time_ns; });
  page.table("The whole run: MPI by function", {"function", ">calls", ">time", ">bytes"},
             functions.size(),
             [&](size_t i) { return row_of(functions[i].first, functions[i].second); });
  page.table("The whole run: MPI by call site", {"site", ">calls", ">time", ">bytes"},
             whole.sites.size(), [&](size_t i) {
               return row_of(whole.sites[i].function + " at " + whole.sites[i].name,
                             whole.sites[i]);
             });
  page.table(
      "The whole run: code outside MPI", {"function", "hottest line", ">CPU time"},
      whole.code.size(), [&](size_t i) {
        return Row{whole.code[i].function, whole.code[i].site, time_cell(whole.code[i].time_ns)};
      });
}

void add_programs(const Report& report, Page& page) {
  if (report.programs.size() < 2) return;
  page.table(
      "Programs",
      {"program", "ranks", ">parallel efficiency", ">load balance", ">communication", ">OpenMP"},
      report.programs.size(), [&](size_t i) {
        const auto& [name, command, ranks, efficiency] = report.programs[i];
        return Row{name,
                   list_ranks(ranks),
                   percent_text(efficiency.parallel),
                   percent_text(efficiency.load_balance),
                   percent_text(efficiency.communication),
                   efficiency.openmp ? percent_text(*efficiency.openmp) : "-"};
      });
}

// States that take under a thousandth of the time have no column.
void add_thread_table(const Report& report, Page& page) {
  if (!report.efficiency.hybrid) return;
  std::map<std::string, int64_t> totals;
  int64_t all = 0;
  for (const ThreadStates& thread : report.threads) {
    for (const auto& [state, time] : thread.states) {
      totals[state] += time;
      all += time;
    }
  }
  std::vector<std::string> states;
  for (const auto& [state, time] : totals) {
    if (time >= all / 1000) states.push_back(state);
  }
  std::ranges::stable_sort(states, std::greater(),
                           [&](const auto& state) { return totals[state]; });
  Row columns = {">rank", ">thread"};
  for (const std::string& state : states) columns.push_back(">" + state);
  page.table(
      "Threads, by Paraver's states, with the start and end of MPI", columns, report.threads.size(),
      [&](size_t i) {
        const ThreadStates& thread = report.threads[i];
        Row row = {std::to_string(thread.rank), std::to_string(thread.thread)};
        for (const std::string& state : states)
          row.push_back(time_cell(thread.states.contains(state) ? thread.states.at(state) : 0));
        return row;
      });
}

void add_counter_tables(const Report& report, Page& page) {
  if (report.counters.empty()) return;
  struct Counted {
    std::string name;
    const ByName<int64_t>* counters;
    std::optional<double> ipc;
  };
  const auto add_table = [&](const std::string& kind, std::vector<Counted> rows) {
    std::erase_if(rows, [](const Counted& row) { return row.counters->empty(); });
    Row columns = {kind};
    for (const auto& [name, total] : report.counters) columns.push_back(">" + name);
    if (report.ipc) columns.emplace_back(">IPC");
    page.table("Counters by " + kind, columns, rows.size(), [&](size_t i) {
      Row row = {rows[i].name};
      for (const auto& [name, count] : *rows[i].counters)
        row.push_back(name == "task-clock" ? duration_text(count) : std::to_string(count));
      if (report.ipc) row.push_back(rows[i].ipc ? fmt::format("{:.2f}", *rows[i].ipc) : "-");
      return row;
    });
  };
  std::vector<Counted> ranks, regions, stretches;
  for (const RankUsage& rank : report.by_rank)
    ranks.push_back({std::to_string(rank.rank), &rank.counters, rank.ipc});
  for (const auto& [name, region] : report.regions)
    regions.push_back({name, &region.counters, region.ipc});
  std::ranges::stable_sort(regions, std::greater(),
                           [&](const Counted& row) { return report.regions.at(row.name).time_ns; });
  for (const Stretch& stretch : report.stretches)
    stretches.push_back({label_of(report, stretch), &stretch.counters, stretch.ipc});
  add_table("rank", ranks);
  add_table("region", regions);
  add_table("stretch of code", stretches);
}

void add_waits(const Report& report, Page& page) {
  const int64_t all_time = report.elapsed_ns * std::ssize(report.by_rank);
  std::vector<Row> kinds;
  for (const auto& [kind, time] : report.wait_kinds) {
    // OpenMP's waits are of more threads than there are ranks.
    if (time > 0)
      kinds.push_back({std::string(title_of_wait(kind)), duration_text(time),
                       kind.starts_with("omp_") ? "" : share_of(time, all_time)});
  }
  page.whole_table("Wait states", {"kind", ">time", ">of all ranks' time"}, kinds);
  page.table(
      "Waits, and where they come from",
      {">time", "kind", ">rank", "in", ">caused by", "largest cause", ">its part"},
      report.waits.size(), [&](size_t i) {
        const WaitUsage& wait = report.waits[i];
        return Row{
            duration_text(wait.time_ns),         std::string(title_of_wait(wait.kind)),
            std::to_string(wait.rank),           describe(report.sites[wait.call]),
            std::to_string(wait.caused_by_rank), label_of(report, report.stretches[wait.cause]),
            duration_text(wait.cause_ns)};
      });
  page.table("Critical path", {">time", ">share", ">rank", "code"}, report.critical_path.size(),
             [&](size_t i) {
               const Portion& part = report.critical_path[i];
               return Row{duration_text(part.time_ns), share_of(part.time_ns, report.elapsed_ns),
                          std::to_string(part.rank),
                          label_of(report, report.stretches[part.stretch])};
             });
}

void add_code_table(const Report& report, Page& page) {
  int64_t all = 0;
  for (const CodeUsage& code : report.code) all += code.time_ns;
  page.table(fmt::format("Code, from {}", counted(report.sampling.samples, "sample")),
             {"function", "hottest line", ">own time", ">error", ">share", ">of critical path",
              ">causes waits"},
             report.code.size(), [&](size_t i) {
               const CodeUsage& code = report.code[i];
               return Row{
                   code.function,
                   code.site,
                   duration_text(code.time_ns),
                   duration_text(code.error_ns),
                   share_of(code.time_ns, all),
                   share_of(std::min(code.critical_ns, report.elapsed_ns), report.elapsed_ns),
                   time_cell(code.caused_ns)};
             });
}

void add_stretches(const Report& report, Page& page) {
  std::vector<const Stretch*> rows;
  for (const Stretch& stretch : report.stretches) {
    if (stretch.kind == "compute" && stretch.time_ns > 0) rows.push_back(&stretch);
  }
  page.table("Code between calls",
             {"from .. to", ">time", ">causes waits", ">least [rank]", ">mean", ">most [rank]",
              "hottest function"},
             rows.size(), [&](size_t i) {
               const Spread& spread = rows[i]->spread;
               return Row{label_of(report, *rows[i]),
                          duration_text(rows[i]->time_ns),
                          time_cell(rows[i]->caused_ns),
                          at_rank(spread.min_ns, spread.min_rank),
                          duration_text(spread.mean_ns),
                          at_rank(spread.max_ns, spread.max_rank),
                          rows[i]->hottest.empty() ? "-" : rows[i]->hottest};
             });
}

// More ranks than fit are summed in blocks.
void add_traffic(const Report& report, Page& page) {
  constexpr int32_t max_blocks = 8;
  std::set<int32_t> ranks;
  for (const Traffic& flow : report.messages.traffic) ranks.insert({flow.from, flow.to});
  if (ranks.empty()) return;
  const int32_t first = *ranks.begin(), count = *ranks.rbegin() - first + 1,
                width = (count - 1) / max_blocks + 1, blocks = (count - 1) / width + 1;
  std::vector<int64_t> bytes(blocks * blocks);
  for (const Traffic& flow : report.messages.traffic)
    bytes[(flow.from - first) / width * blocks + (flow.to - first) / width] += flow.bytes;
  Row columns = {">from \\ to"};
  std::vector<Row> rows;
  for (int32_t block = 0; block < blocks; ++block) {
    const int32_t low = first + block * width, high = std::min(low + width, first + count) - 1;
    Row& row =
        rows.emplace_back(1, low == high ? std::to_string(low) : fmt::format("{}-{}", low, high));
    columns.push_back(">" + row[0]);
    for (int32_t to = 0; to < blocks; ++to) row.push_back(size_cell(bytes[block * blocks + to]));
  }
  page.whole_table("Traffic between ranks", columns, rows);
}

void add_sizes(const MessageTotals& messages, Page& page) {
  std::vector<Row> rows;
  int64_t most = 1;
  for (const SizeClass& size : messages.sizes) most = std::max(most, size.messages);
  for (const SizeClass& size : messages.sizes) {
    rows.push_back({size_text(size.min_bytes), std::to_string(size.messages), size_cell(size.bytes),
                    std::string((size.messages * 30 + most - 1) / most, '#')});
  }
  page.whole_table("Message sizes", {">at least", ">messages", ">bytes", ""}, rows);
}

}  // namespace

void lay_out(const Report& report, Page& page) {
  std::vector<std::string> sentences;
  for (const Finding& finding : report.findings) sentences.push_back(finding.text);
  page.sentences(sentences);
  add_advice_and_budget(report, page);

  std::vector<Row> factors;
  for (const auto& [name, value] : factors_of(report.efficiency))
    factors.push_back({title_of_factor(name), percent_text(value)});
  if (report.tracer.time_ns > 0)
    factors.push_back({"(the tracer's share, estimated)", percent_text(report.tracer.fraction)});
  page.whole_table("Efficiency", {"factor", ">value"}, factors);
  add_programs(report, page);
  add_rank_table(report, page);
  add_thread_table(report, page);
  add_step_tables(report, page);
  add_openmp_tables(report, page);
  add_code_table(report, page);
  add_waits(report, page);
  add_stretches(report, page);
  add_usages(page, "Regions", "region", named(report.regions));
  add_counter_tables(report, page);
  add_usages(page, "MPI by family", "family", named(report.families));
  add_usages(page, "MPI by function", "function", named(report.functions));
  Named sites;
  for (const SiteUsage& site : report.sites) {
    if (site.calls > 0) sites.emplace_back(describe(site), &site);
  }
  add_usages(page, "MPI by call site", "site", sites);
  add_sizes(report.messages, page);
  add_traffic(report, page);
  add_file_tables(report, page);
  if (report.whole_run && report.kept_from_ns > 0) add_whole_run(*report.whole_run, page);
  page.footer(capitalised(describe(report.run)));
}

}  // namespace weft
