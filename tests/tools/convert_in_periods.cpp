// Writes the mpi view in short periods of time, and prints what it has found as JSON.
// usage: convert_in_periods TRACE FOLDER THREADS
// With 0 threads there are no periods. `share` is the part of the run that they have made.
#include "emulator/convert/conversion.hpp"
#include "emulator/run/open_run.hpp"

int main(int /*count*/, char** words) {
  weft::Anomalies anomalies;
  const weft::mpi::Run run = weft::open_run(words[1], {}, anomalies);
  const weft::PeriodPlan plan{static_cast<uint32_t>(std::stoi(words[3])),
                              run.trace.processes.size(), 2};
  const weft::ConversionResult result = weft::convert(
      run, {.folder = words[2], .views = {"mpi"}, .threads = 1, .periods = plan}, anomalies);
  const weft::mpi::MessageCounts messages = result.messages.value_or(weft::mpi::MessageCounts());
  fmt::print(R"({{"share": {}, "counts": [{}, {}, {}, {}, {}, {}, {}]}})",
             static_cast<double>(std::min(result.periods_until, result.duration)) /
                 static_cast<double>(result.duration),
             result.events, result.duration, result.collectives, messages.matched,
             messages.unmatched_sends, messages.unmatched_receives, messages.across_edge);
  for (const std::string& message : anomalies.messages()) fmt::print(stderr, "{}\n", message);
}
