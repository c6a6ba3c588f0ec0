// The options that several commands have.
#pragma once

#include "emulator/cli/commands.hpp"
#include "emulator/cli/standard_streams.hpp"
#include "emulator/run/open_run.hpp"
#include "emulator/run/open_trace.hpp"
#include "emulator/text/quantities.hpp"
#include "emulator/text/text.hpp"
#include "emulator/trace/identity.hpp"
#include "emulator/trace/selection.hpp"

namespace weft::cli {

struct AnswerStyle {
  bool is_json = false, is_markdown = false;
  size_t max_rows = 10;
};

// An option whose text `parse` turns into the value, or refuses as not being `what`.
template <class Value>
CLI::Option* add_parsed(CLI::App* command, const std::string& name, Value& value, auto parse,
                        const std::string& what, const std::string& help) {
  return command->add_option_function<std::string>(
      name,
      [&value, parse, name, what](const std::string& text) {
        const auto parsed = parse(text);
        if (!parsed)
          throw CLI::ValidationError(name, fmt::format("{} is not {}", printable(text), what));
        value = *parsed;
      },
      help);
}

CLI::Option* add_time(CLI::App* command, const std::string& name, auto& time,
                      const std::string& help) {
  const auto parse = [](const std::string& text) {
    const auto exact = parse_duration(text);
    return exact ? std::optional<int64_t>(std::llround(*exact)) : std::nullopt;
  };
  return add_parsed(command, name, time, parse, "a time such as 500ns, 2.5us, 3ms or 1s", help)
      ->type_name("TIME");
}

inline void add_ranks(CLI::App* command, Selection& selection) {
  add_parsed(command, "--ranks", selection.ranks, parse_ranks, "a list of ranks such as 0-3,8",
             "Only these ranks, as in 0-3,8")
      ->type_name("LIST");
}

inline void check_window(const Selection& selection) {
  if (selection.from >= selection.to) throw CLI::ValidationError("--from", "must be before --to");
}

inline void add_selection(CLI::App* command, Selection& selection) {
  add_time(command, "--from", selection.from,
           "Where the time window begins, from the trace's first event");
  add_time(command, "--to", selection.to, "Where the time window ends");
  add_ranks(command, selection);
  command->final_callback([&selection] { check_window(selection); });
}

inline void add_whole(CLI::App* command, bool& is_whole) {
  command->add_flag("--whole", is_whole,
                    "Count the time from the first event to the last, as Paraver does, and not "
                    "from MPI_Init to MPI_Finalize");
}

inline void add_force(CLI::App* command, bool& is_forced) {
  command->add_flag("--force", is_forced, "Compare runs even if they share almost no code");
}

inline void add_trace(CLI::App* command, std::string& trace) {
  command
      ->add_option("TRACE", trace,
                   "A trace folder (its newest run is taken), one run's folder, a packed run, an "
                   "ovni trace, a .prv, a .clog2 or an .otf2")
      ->required()
      ->type_name("");
}

// Opens what TRACE names, and says which run that is if there is a choice. Stdout may be for a
// program.
inline mpi::Run open_argument(const fs::path& path, const OpenOptions& options, Context& context) {
  mpi::Run run = open_run(path, options, context.anomalies, *context.workers);
  if (run.trace.run_count > 1 && context.workers->is_first())
    print_notice("weft: {}\n", printable(describe_choice(run.trace)));
  if (run.trace.kept_from > 0 && context.workers->is_first())
    print_notice("weft: {}\n", describe_dropped(run.trace));
  return run;
}

inline void add_clock_offsets(CLI::App* command, std::string& file) {
  command
      ->add_option("-c,--clock-offsets", file,
                   "A table of clock offsets, as ovnisync writes it (default: clock-offsets.txt in "
                   "the trace)")
      ->type_name("FILE");
}

inline void add_html(CLI::App* command, std::string& file) {
  command->add_option("--html", file, "Also write one page with the timeline, for any browser")
      ->type_name("FILE");
}

inline void add_format(CLI::App* command, AnswerStyle& style) {
  CLI::Option* json = command->add_flag("--json", style.is_json, "Print JSON");
  command->add_flag("--markdown", style.is_markdown, "Print Markdown")->excludes(json);
}

inline void add_style(CLI::App* command, AnswerStyle& style) {
  add_format(command, style);
  command
      ->add_option("--top", style.max_rows,
                   fmt::format("The most rows that a table shows; 0 shows all (default: {})",
                               style.max_rows))
      ->check(CLI::Range(0, INT32_MAX).description(""))
      ->type_name("N");
}

inline void add_threads(CLI::App* command, int& threads) {
  command->add_option("-j,--jobs", threads, "Threads (default: one for each CPU)")
      ->check(CLI::Range(1, 1 << 20).description(""))
      ->type_name("N");
}

struct Sharing {
  bool is_wanted = false;
  std::string mpi;
};

inline void add_sharing(CLI::App* command, Sharing& sharing) {
  CLI::Option* option =
      command->add_flag("--distributed", sharing.is_wanted,
                        "Share the work among the processes that mpirun or srun starts");
  command->add_option("--mpi", sharing.mpi, "The MPI to use for that (default: the launcher's)")
      ->check(CLI::IsMember({"openmpi", "mpich"}))
      ->needs(option)
      ->type_name("NAME");
}

}  // namespace weft::cli
