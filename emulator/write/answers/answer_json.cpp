#include "emulator/write/answers/answer_json.hpp"

#include <nlohmann/json.hpp>

#include "emulator/analysis/replay/prediction.hpp"
#include "emulator/files/input_file.hpp"
#include "emulator/files/json.hpp"
#include "emulator/trace/anomalies.hpp"

template <class T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json& out, const std::optional<T>& value) {
    out = value ? json(*value) : json();
  }
  static void from_json(const json& in, std::optional<T>& value) {
    value = in.is_null() ? std::nullopt : std::optional(in.get<T>());
  }
};

namespace weft {

using nlohmann::json;

template <class T>
void to_json(json& out, const Both<T>& both) {
  out = {{"base", both.base}, {"new", both.changed}};
}

#define WEFT_BOTH_WAYS(...) NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(__VA_ARGS__)
#define WEFT_OUT(Type, ...)                                                  \
  void to_json(json& nlohmann_json_j, const Type& nlohmann_json_t) {         \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(NLOHMANN_JSON_TO, __VA_ARGS__)) \
  }

// Reading needs every key listed here, so a key that a later release adds must be read apart.
#define WEFT_USAGE calls, time_ns, blocked_ns, bytes, bytes_sent, bytes_received, spread
WEFT_BOTH_WAYS(Spread, min_ns, mean_ns, max_ns, min_rank, max_rank)
WEFT_BOTH_WAYS(Usage, WEFT_USAGE)
WEFT_BOTH_WAYS(SiteUsage, WEFT_USAGE, function, site, caller, path, line)
WEFT_BOTH_WAYS(RegionUsage, WEFT_USAGE, mpi_calls, mpi_ns)
WEFT_BOTH_WAYS(RankUsage, rank, host, running_ns, overhead_ns, blocked_ns, unrecorded_ns, calls,
               time_ns, bytes, critical_ns)
WEFT_BOTH_WAYS(Stretch, kind, from_call, call, from_site, site, region, time_ns, blocked_ns,
               critical_ns, caused_ns, spread, time_ns_by_rank, begin_ns, end_ns)
WEFT_BOTH_WAYS(WaitUsage, kind, rank, caused_by_rank, call, function, site, time_ns, count, cause,
               cause_site, cause_ns, waited_for_rank, begin_ns, end_ns)
WEFT_BOTH_WAYS(Portion, rank, stretch, site, time_ns)
WEFT_BOTH_WAYS(SizeClass, min_bytes, max_bytes, messages, bytes)
WEFT_BOTH_WAYS(Traffic, from, to, messages, bytes)
WEFT_BOTH_WAYS(MessageTotals, matched, unmatched_sends, unmatched_receives, bytes, sizes, traffic)
WEFT_BOTH_WAYS(Efficiency, parallel, load_balance, communication, openmp, hybrid, serialisation,
               transfer)
WEFT_BOTH_WAYS(TracerCost, time_ns, fraction, distorts)
WEFT_BOTH_WAYS(Finding, text, rank, begin_ns, end_ns)
WEFT_BOTH_WAYS(Report, schema, trace, program, ranks, begin_ns, elapsed_ns, complete, partial,
               findings, efficiency, tracer, by_rank, families, functions, files, regions, sites,
               messages, wait_kinds, stretches, waits, wait_causes, critical_path)

#define WEFT_ARGUMENTS kind, peer, tag, root, any_source, any_tag, communicator, datatype, count
#define WEFT_THREAD                                                                               \
  WEFT_ARGUMENTS, thread, state, call, site, since_ns, last_call, last_site, requests, waits_for, \
      waits_for_count, waits_for_any
WEFT_OUT(RequestStatus, WEFT_ARGUMENTS, call, site, can_complete)
WEFT_OUT(ThreadStatus, WEFT_THREAD)
WEFT_OUT(RankStatus, WEFT_THREAD, rank, host, is_stuck, other_threads)
WEFT_OUT(QueuedMessage, from, to, tag, communicator, datatype, call, site, count, bytes, sent_ns,
         receive_posted)
WEFT_OUT(Problem, kind, ranks, text)
WEFT_OUT(CommunicatorMembers, name, groups)
WEFT_OUT(DatatypeLayout, name, layout, size, extent)
WEFT_OUT(Snapshot, schema, trace, at_ns, complete, now_ns, findings, problems, ranks, queued,
         deadlock, died_first, communicators, datatypes)

WEFT_OUT(Difference, name, time_ns, calls, bytes, delta_ns, waiting_delta_ns, critical_delta_ns)
WEFT_OUT(Reason, rank, kind, site, from_site, region, name, description, time_ns, delta_ns,
         induced_wait_ns, ranks, begin_ns, end_ns)
WEFT_OUT(Comparison, schema, traces, ranks, complete, runs_ns, elapsed_ns, change, threshold, noise,
         regression, speedup, scaling_efficiency, findings, causes, offsets, stretches, sites,
         functions, regions, messages, efficiency)

namespace replay {
WEFT_OUT(MachineFigures, latency_ns, node_latency_ns, overhead_ns, bandwidth, node_bandwidth,
         eager_limit, cpu_ratio, collective_factor, contention)
WEFT_OUT(SweepPoint, parameter, value, predicted_ns)
WEFT_OUT(CoreCount, cores, predicted_ns, speedup)
WEFT_OUT(TaskType, name, tasks, work_ns, critical_tasks, critical_ns)
WEFT_OUT(TaskFigures, count, dependences, work_ns, span_ns, by_cores, types)
WEFT_OUT(Prediction, schema, trace, complete, measured_ns, predicted_ns, findings, machine, sweep,
         tasks)
}  // namespace replay

namespace {

std::string one_line(const json& value) {
  return value.dump(-1, ' ', true, json::error_handler_t::replace);
}

std::string laid_out(const json& value, size_t depth = 0) {
  if (depth == 2 || !value.is_structured() || value.empty() ||
      (value.is_array() && value[0].is_number()))
    return one_line(value);
  std::string text = value.is_array() ? "[" : "{";
  for (const auto& item : value.items()) {
    text += (text.size() > 1 ? ",\n" : "\n") + std::string(2 * depth + 2, ' ');
    text +=
        (value.is_object() ? one_line(item.key()) + ": " : "") + laid_out(item.value(), depth + 1);
  }
  return text + "\n" + std::string(2 * depth, ' ') + (value.is_array() ? "]" : "}");
}

bool is_consistent(const Report& report) {
  const auto is_call = [&](int32_t call) { return call >= -1 && call < std::ssize(report.sites); };
  const auto has_stretch = [&](const Portion& share) {
    return share.stretch >= 0 && share.stretch < std::ssize(report.stretches);
  };
  return report.ranks > 0 && !report.by_rank.empty() && report.elapsed_ns >= 0 &&
         std::ranges::all_of(report.critical_path, has_stretch) &&
         std::ranges::all_of(report.wait_causes, has_stretch) &&
         std::ranges::all_of(report.stretches, [&](const Stretch& stretch) {
           return is_call(stretch.call) && is_call(stretch.from_call) &&
                  stretch.time_ns_by_rank.size() == report.by_rank.size();
         });
}

}  // namespace

std::string json_of(const Report& report) { return laid_out(report) + "\n"; }
std::string json_of(const Snapshot& snapshot) { return laid_out(snapshot) + "\n"; }
std::string json_of(const Comparison& comparison) { return laid_out(comparison) + "\n"; }
std::string json_of(const replay::Prediction& prediction) { return laid_out(prediction) + "\n"; }

Report read_report(const fs::path& path) {
  try {
    const json saved = parse_json(read_text_file(path), path);
    if (saved.at("schema").get<int>() > Report::current_schema)
      throw Refusal("{} has schema {}, and this weft reads up to {}; use a newer weft",
                    path.string(), saved["schema"].get<int>(), Report::current_schema);
    auto report = saved.get<Report>();
    if (!is_consistent(report))
      throw Refusal("{} is not a whole report: its tables do not fit together", path.string());
    report.trace = path.string();
    return report;
  } catch (const json::exception& error) {
    throw Refusal("{} is not the output of `weft report --json`: {}", path.string(),
                  std::string_view(error.what()).substr(0, 300));
  }
}

}  // namespace weft
