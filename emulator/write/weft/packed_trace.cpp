#include "emulator/write/weft/packed_trace.hpp"

#include <nlohmann/json.hpp>

#include "emulator/clocks/offsets.hpp"
#include "emulator/files/output_file.hpp"
#include "emulator/read/weft/pack.hpp"
#include "emulator/text/text.hpp"
#include "emulator/timeline/mark_names.hpp"
#include "emulator/timeline/pass.hpp"
#include "tracer/format/checksum.hpp"

namespace weft {
namespace {

using nlohmann::json;

// The copies hold only what could be read, so they would not show these.
json losses_of_files(const Anomalies& anomalies) {
  json losses = json::array();
  for (const Anomaly anomaly : {Anomaly::damaged_file, Anomaly::missing_buffer}) {
    for (const std::string& text : anomalies.of_kind(anomaly).examples) losses.push_back(text);
  }
  return losses;
}

// Reading all of the run asks each binary all that any command will.
json resolve_places(const mpi::Run& run, Anomalies& anomalies) {
  Outline outline(run.trace);
  Pass{.order = Pass::Order::process, .poll_gap = 0}.run(run, outline, {}, anomalies);
  find_mark_names(run, never, Workers::alone());
  Anomalies reported_by_the_pass;
  json builds = json::object();
  for (const std::vector<Module>& modules : run.definitions.modules) {
    for (const Module& module : modules) {
      if (builds.contains(module.build_id)) continue;
      json& answers = builds[module.build_id] = json::array();
      for (const auto& [query, places] :
           Symbols::of(run.trace, module, reported_by_the_pass)->known()) {
        json frames = json::array();
        for (const auto& [function, file, line] : places) frames.push_back({function, file, line});
        answers.push_back({query.address, query.kind, query.callee, frames});
      }
    }
  }
  return builds;
}

}  // namespace

void write_packed_trace(const mpi::Run& run, const fs::path& path, Anomalies& anomalies) {
  const Trace& trace = run.trace;
  if (trace.format != Format::weft || !trace.importer.empty())
    throw Refusal("{} was not recorded by weft, and only such a trace can be packed",
                  trace.folder.string());
  json table = {{"losses", losses_of_files(anomalies)}};
  table["places"] = resolve_places(run, anomalies);
  if (const auto offsets = own_clock_offsets(trace)) table["clock_offsets"] = *offsets;

  OutputFile file(path);
  const auto append = [&](const auto& part) {
    file.append(text_of(std::as_bytes(std::span(&part, 1))));
  };
  append(PackStart());
  for (const Thread& thread : trace.threads) {
    const uint64_t begin = file.size();
    thread.copy([&](std::string_view bytes) { file.append(bytes); });
    table["streams"][printable(thread.file.filename().string())] = {begin, file.size() - begin};
  }
  const std::string text = table.dump(-1, ' ', false, json::error_handler_t::replace);
  file.append(text);
  append(PackEnd{text.size(), format::checksum(bytes_of(text))});
  file.commit();
}

}  // namespace weft
