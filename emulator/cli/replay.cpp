// weft replay
#include "emulator/cli/answer.hpp"
#include "emulator/read/text.hpp"
#include "emulator/write/predicted_trace.hpp"
#include "emulator/write/task_views.hpp"
#include "tracer/format/layout.hpp"

namespace weft::cli {

void predict(const ReplayArguments& arguments, Anomalies& anomalies) {
  replay::Question question{arguments.is_ideal,
                            {},
                            arguments.sweep,
                            arguments.cores,
                            arguments.keeps_all_dependences,
                            !arguments.output.empty()};
  if (!arguments.machine_file.empty())
    question.settings = replay::read_machine_file(arguments.machine_file);
  question.settings.insert(question.settings.end(), arguments.settings.begin(),
                           arguments.settings.end());
  const mpi::Run run = mpi::open_run(arguments.trace, arguments.clock_offsets, anomalies);
  // A prediction must not pass for the newest real run.
  if (std::error_code error; fs::equivalent(arguments.output, run.trace.folder / "..", error) &&
                             format::run_number(run.trace.folder.filename().string()))
    throw Refusal("{} holds the measured runs; name another folder", arguments.output);
  const replay::Replay replay(run, question, anomalies);
  std::vector<fs::path> written;
  if (!arguments.output.empty()) written = {write_predicted_trace(replay, arguments.output)};
  if (!arguments.output.empty() && !replay.program.tasks.empty())
    written.insert(written.end(), {write_task_timeline(replay, arguments.output),
                                   write_task_graph(replay, arguments.output)});
  print_answer(arguments.style, replay.prediction);
  for (const fs::path& path : written) fmt::print(stderr, "wrote {}\n", printable(path.string()));
}

}  // namespace weft::cli
