#include "emulator/trace/identity.hpp"

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/chrono.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "emulator/text/text.hpp"
#include "emulator/trace/trace.hpp"
#include "tracer/format/checksum.hpp"

namespace weft {
namespace {

// Python's programs differ in their scripts.
std::string program_name(const Process& process) {
  std::string name = fs::path(process.program).filename();
  if (!name.starts_with("python")) return name;
  for (const absl::string_view word : absl::StrSplit(process.command, absl::ByAnyChar(" '"))) {
    const fs::path script = std::string(word);
    if (script.extension() == ".py") return script.filename();
  }
  return name;
}

const std::string& command_of(const Process& process) {
  return process.command.empty() ? process.program : process.command;
}

std::map<Rank, const Process*> processes_by_rank(const Trace& trace) {
  std::map<Rank, const Process*> by_rank;
  for (const Process& process : trace.processes) {
    if (process.world_rank >= 0) by_rank[process.world_rank] = &process;
  }
  return by_rank;
}

}  // namespace

std::vector<Program> programs_of(const Trace& trace) {
  std::vector<Program> programs;
  std::map<std::string, size_t> places;
  for (const auto& [rank, process] : processes_by_rank(trace)) {
    const auto [place, is_new] = places.try_emplace(program_name(*process), programs.size());
    if (is_new) programs.push_back({place->first, command_of(*process)});
    programs[place->second].ranks.push_back(rank);
  }
  return programs;
}

// The tracer gives each process a random key. Other runs are told apart by their first times.
std::string make_run_id(const Trace& trace) {
  constexpr uint32_t max_threads = 16;
  std::string facts = trace.processes.begin()->key;
  const bool has_random_key = !trace.looms[0].boot.empty();
  for (const ThreadId thread : trace.threads.ids()) {
    if (has_random_key || thread >= max_threads) break;
    Anomalies reported_by_the_main_pass;
    const auto reader = trace.threads[thread].open({}, reported_by_the_main_pass);
    for (const Event& event : reader->read()) facts += std::to_string(event.time);
  }
  return fmt::format("{:08x}", format::checksum(bytes_of(facts)));
}

RunIdentity identity_of(const Trace& trace) {
  constexpr int64_t year_10000 = 253'402'300'800;
  RunIdentity run{trace.id};
  if (trace.start_date > 0 && trace.start_date < year_10000)
    run.date = fmt::format("{:%FT%TZ}", fmt::gmtime(trace.start_date));
  constexpr size_t max_commands = 8;
  std::vector<std::string> commands;
  for (const auto& [rank, process] : processes_by_rank(trace)) {
    if (std::ranges::count(commands, command_of(*process)) > 0) continue;
    commands.push_back(commands.size() < max_commands ? command_of(*process) : "...");
    if (commands.size() > max_commands) break;
  }
  run.command = fmt::format("{}", fmt::join(commands, " : "));
  return run;
}

std::string date_text(const RunIdentity& run) {
  return absl::StrReplaceAll(run.date, {{"T", " "}, {"Z", " UTC"}});
}

std::string describe(const RunIdentity& run) {
  return "run " + run.id + (run.date.empty() ? "" : " of " + date_text(run)) +
         (run.command.empty() ? "" : ": " + run.command);
}

std::string describe_dropped(const Trace& trace) {
  const auto count = std::ranges::count_if(
      trace.processes, [](const Process& process) { return process.kept_from != from_the_start; });
  return fmt::format(
      "--keep has dropped the oldest events of {}; from {} on, the trace has those of all",
      counted(count, "process"), duration_text(trace.kept_from));
}

std::string describe_choice(const Trace& trace) {
  return fmt::format("{} holds {} runs; taking the newest, {} ({})",
                     trace.folder.parent_path().string(), trace.run_count,
                     trace.folder.filename().string(), describe(identity_of(trace)));
}

}  // namespace weft
