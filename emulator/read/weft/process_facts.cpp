#include "emulator/read/weft/process_facts.hpp"

#include "emulator/read/weft/liveness.hpp"

namespace weft {

namespace key = format::attribute;

void ProcessFacts::add(const StreamIndex& stream) {
  for (const auto& attribute : stream.attributes) {
    if (attribute.key == key::streams)
      streams_made_ = std::max(streams_made_, number<int>(attribute.value));
    if (attribute.key == key::stop_errno) stop_errno_ = number<int>(attribute.value);
    if (attribute.key == key::gap) gaps_.insert(attribute.value);
    auto& known = attributes_[attribute.key];
    if (known.written_at <= attribute.written_at) known = attribute;
  }
  streams_.push_back(&stream);
  all_closed_ = all_closed_ && stream.is_closed;
  stop_errno_ = std::max(stop_errno_, stream.stop_errno);
}

std::string ProcessFacts::value_of(std::string_view name) const {
  const auto found = attributes_.find(name);
  return found == attributes_.end() ? "" : found->second.value;
}

std::pair<Ending, std::string> ProcessFacts::ending() const {
  const std::string mpi = value_of(key::mpi_state);
  const bool has_finalized = mpi == format::mpi_state::finalized;
  if (stop_errno_ != 0)
    return {Ending::unrecorded,
            fmt::format("stopped recording early: {}", std::strerror(stop_errno_))};
  if (mpi == format::mpi_state::aborted)
    return {Ending::aborted, "did not finish: called MPI_Abort"};
  if (all_closed_ && (mpi.empty() || has_finalized)) return {Ending::in_order, ""};
  if (all_closed_) return {Ending::exited_early, "did not finish: exited without MPI_Finalize"};
  return {Ending::cut, has_finalized
                           ? "did not finish: passed MPI_Finalize, but did not exit in order"
                           : "did not finish: killed, crashed or still running"};
}

void ProcessFacts::fill(Process& process, bool is_packed) const {
  process.pid = number<int32_t>(value_of(key::pid));
  process.job = std::max(number<int32_t>(value_of(key::job)), 0);
  process.rank = number(value_of(key::rank), number(value_of(key::launch_rank), -1));
  process.ranks = number(value_of(key::ranks), number(value_of(key::launch_ranks), 0));
  // Under a launcher that its MPI does not speak to, each process is a singleton: a job of one.
  if (process.job == 0 && process.ranks == 1)
    process.job = std::max(number(value_of(key::launch_rank), 0), 0);
  process.key = value_of(key::process_id);
  process.program = value_of(key::program);
  process.command = value_of(key::command);
  process.mpi_library = value_of(key::mpi_library);
  process.allowed_cpus = number<int32_t>(value_of(key::allowed_cpus));
  std::tie(process.ending, process.unfinished) = ending();
  process.has_local_pid = has_local_pid(value_of(key::clock_id), value_of(key::pid_space));
  const auto local_pid = process.has_local_pid ? std::optional(process.pid) : std::nullopt;
  if (process.ending == Ending::cut)
    process.was_running = is_packed ? std::nullopt : was_running(local_pid, streams_);
  if (process.was_running == true) process.unfinished = "had not finished yet";
  process.has_one_mpi_thread = value_of(key::mpi_threads) == "one";
  const auto thousandths = [&](std::string_view name) {
    return static_cast<double>(std::max<int64_t>(number<int64_t>(value_of(name)), 0)) / 1000;
  };
  process.costs = {thousandths(key::event_cost), thousandths(key::counters_cost),
                   thousandths(key::sample_cost), 1000 * thousandths(key::unwinding_cost)};
  process.cpu_quota = thousandths(key::cpu_quota);
}

void ProcessFacts::fill(Trace& trace, ProcessId id, bool is_packed, Anomalies& anomalies) const {
  fill(trace.processes[id], is_packed);
  trace.has_unseen_openmp = trace.has_unseen_openmp || value_of(key::unseen_openmp) == "1";
  if (trace.gpu_library.empty()) trace.gpu_library = value_of(key::gpu_library);
  if (std::ssize(streams_) >= streams_made_ || stop_errno_ != 0 ||
      trace.processes[id].kept_from != from_the_start)
    return;
  anomalies.add(
      Anomaly::missing_stream,
      fmt::format("the trace is incomplete: {} wrote {} streams, and there are {} like {}",
                  trace.process_name(id), streams_made_, streams_.size(),
                  first_stream().path.string()));
}

std::set<std::string> ProcessFacts::gaps() const {
  std::set<std::string> all = gaps_;
  if (const std::string missed = value_of(key::missed); !missed.empty())
    all.insert(
        fmt::format("{} calls or marks of signal handlers went unrecorded, since they had "
                    "interrupted the tracer",
                    number<int64_t>(missed)));
  return all;
}

void report_gaps(const Trace& trace, std::span<const ProcessFacts> facts, Anomalies& anomalies) {
  std::map<std::string, std::vector<ProcessId>> processes;
  for (const ProcessId process : trace.processes.ids()) {
    for (const std::string& gap : facts[process].gaps()) processes[gap].push_back(process);
  }
  for (const auto& [gap, affected] : processes) {
    const std::string others =
        affected.size() > 1 ? fmt::format(" and {} more", affected.size() - 1) : "";
    anomalies.add(Anomaly::missing_events,
                  fmt::format("the trace is incomplete: in {}{}, {}",
                              trace.process_name(affected[0]), others, gap));
  }
}

}  // namespace weft
