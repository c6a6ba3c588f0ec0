// A trace of any format: its looms, processes and threads, and a stream of events for each thread.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <utility>

#include "emulator/files/input_file.hpp"
#include "emulator/trace/anomalies.hpp"
#include "emulator/trace/code_places.hpp"
#include "emulator/trace/ids.hpp"
#include "tracer/events/catalog.hpp"

namespace weft {

struct Event {
  int64_t time;  // Nanoseconds.
  Code code;
  uint32_t size;
  const std::byte* data;

  Bytes payload() const { return {data, size}; }
};

class StreamReader {
 public:
  virtual ~StreamReader() = default;

  // The next events in time order, on the loom's clock; empty at the end. They stay valid until
  // the next call.
  virtual std::span<Event> read() = 0;
  // Where an event of the last read is stored, for a message.
  virtual std::string locate(const Event& event) const = 0;
  virtual uint64_t bytes_read() const = 0;
  // How many more it has read than given.
  virtual uint64_t events_left_out() const { return 0; }
};

// In place of the time of a checkpoint.
constexpr int64_t from_the_start = INT64_MIN;

struct PeriodEnds;

struct ReadOptions {
  size_t memory = 1 << 20;        // About the most that the reader may hold.
  bool only_definitions = false;  // The reader may then leave other events out.
  bool without_facts = false;     // Or the facts that the catalog knows.
  bool only_marks = false;        // Or chunks without marks and runtimes' events.
  int64_t poll_gap = 0;  // Unless it is 0, runs of failed polls are folded; see poll_folding.hpp.
  bool counts_polls_by_site = false;
  PeriodEnds* period_ends = nullptr;  // For the folding to fill in.
  // Trace::open sets these from the process.
  int64_t start = from_the_start, defines_until = never;
};

// Turns a loom's time into the trace's: time + offset + drift * (time - pivot).
struct ClockCorrection {
  int64_t offset = 0;
  double drift = 0;
  int64_t pivot = 0;

  int64_t operator()(int64_t time) const {
    return time + offset + static_cast<int64_t>(drift * static_cast<double>(time - pivot));
  }
  static constexpr int64_t rounding = 1000;  // More than `undo` is ever off by.
  int64_t undo(int64_t time) const {
    return pivot + static_cast<int64_t>(static_cast<double>(time - offset - pivot) / (1 + drift));
  }
};

// A set of CPUs with one clock: in a weft trace, a host.
struct Loom {
  std::string name;
  std::map<int32_t, int32_t> cpus;  // The operating system's number for each index that events use.
  ClockCorrection clock;
  uint32_t host = 0;  // Looms of one host have one clock.
  std::string boot;   // Starts with the kernel's boot id, where that is known.
};

enum class Ending : uint8_t {
  in_order,
  aborted,
  exited_early,  // Without MPI_Finalize.
  cut,           // Killed, crashed or still running.
  unrecorded,    // It went on after its recording had stopped.
};

// What recording has cost a process, as the tracer has measured it. In nanoseconds.
struct TracerCosts {
  double event = 0;  // 0 if nothing was measured.
  double counters = 0, sample = 0, all_unwinding = 0;
};

struct Process {
  uint32_t loom = 0;
  int32_t pid = 0;
  int32_t app = 0;  // ovni's application id, which starts the names of thread rows.
  int32_t job = 0;  // Spawned jobs count up from 1.
  int32_t rank = -1;
  int32_t ranks = 0;
  std::string key;           // Tells it from the processes of all runs, where the format has that.
  std::string program;       // The executable's path.
  std::string command;       // Empty if it is not recorded.
  std::string mpi_library;   // Likewise.
  int32_t allowed_cpus = 0;  // Once MPI has started; 0 if that is not recorded.
  std::string unfinished;    // How it fell short of an orderly end, as in "rank 3 ..."; or empty.
  Ending ending = Ending::in_order;
  bool has_local_pid = false;
  std::optional<bool> was_running = false;  // When it was read; known only on its own host.
  bool has_one_mpi_thread = false;          // At a time, as its thread level promises.
  // Its rank in answers: spawned jobs count on from the first. In a trace without MPI it is the
  // number of the process, and else none for a process without MPI.
  Rank world_rank = no_rank;
  TracerCosts costs;
  double cpu_quota = 0;  // In CPUs, if a cgroup has throttled it.

  // These times are the loom's. Its events before `start` are not read, but for those that the
  // checkpoint there carries. Those before `kept_from` are gone.
  int64_t start = from_the_start, kept_from = from_the_start;
  int64_t defines_until = never;  // Later definitions are of no interest.
  // The last at or before a time, or else `kept_from`. Null if it has no checkpoints.
  std::function<int64_t(int64_t)> checkpoint_before;
};

struct Thread {
  ProcessId process{};
  int32_t tid = 0;
  fs::path file;
  uint64_t stored_bytes = 0;
  std::function<std::unique_ptr<StreamReader>(const ReadOptions&, Anomalies&)> open;
  // Of a weft stream: gives out its bytes, with those of its buffer.
  std::function<void(const std::function<void(std::string_view)>&)> copy;
};

constexpr size_t max_counters = 8;  // That an answer or an export has.

enum class Format : uint8_t { weft, ovni };

// A call site that came with its names.
struct NamedSite {
  std::string function, place;
  int line = 0;
  std::string path;
  uint64_t caller = 0;     // An earlier one's address, or 0.
  bool is_symbol = false;  // The function's name may be mangled.
};

struct Trace {
  Format format{};
  fs::path folder;       // Of this run.
  std::string id;        // See identity.hpp.
  size_t run_count = 1;  // In the folder that it was chosen from.
  // The format of the one file that `folder` names, if its records became weft's events; or empty.
  std::string importer;
  std::vector<NamedSite> named_sites;  // An imported call's address counts these from 1.
  std::shared_ptr<const PlacesByBuild> packed_places;  // If `folder` names a packed file.
  std::optional<std::string> packed_offsets;           // Its table of clock offsets.
  // From the first event: since when no process's events are dropped, and none's go unread.
  int64_t kept_from = 0, read_from = 0;
  int64_t read_at = 0;     // Nanoseconds since 1970. A running job's events up to then are here.
  int64_t start_date = 0;  // Seconds since 1970, or 0.

  // In the order of the rows, once `arrange` has run.
  std::vector<Loom> looms;
  Table<ProcessId, Process> processes;
  Table<ThreadId, Thread> threads;
  int32_t rank_count = 0;  // Of world ranks, traced or not.

  std::set<ModelId> models = {ModelId::ovni};
  std::map<int32_t, ChannelSpec> marks;  // By mark type.
  std::set<std::string> values;          // The names that weft_value was given.
  std::vector<std::string> counters;     // Their names.
  bool counts_calls = false;             // Their counts in MPI are recorded too.
  int32_t stack_depth = 0;               // The frames of each call, if the user has set a number.
  int32_t sample_rate = 0;               // The highest of a process.
  std::string unsampled;                 // Why samples are missing, if any are.
  bool has_unseen_openmp = false;        // Threads of OpenMP ran, and its events are missing.
  std::string gpu_library;               // One that the program has loaded.
  bool nosv_can_breakdown = true;        // Whether it recorded enough, on every thread.

  ProcessId owner_of(ThreadId thread) const { return threads[thread].process; }
  const Process& process_of(ThreadId thread) const { return processes[threads[thread].process]; }
  const Loom& loom_of(ThreadId thread) const { return looms[process_of(thread).loom]; }
  Rank rank_of(ThreadId thread) const { return process_of(thread).world_rank; }
  std::unique_ptr<StreamReader> open(ThreadId thread, ReadOptions options,
                                     Anomalies& anomalies) const;
  bool starts_late() const;         // Some process starts at a checkpoint.
  bool is_running() const;          // Some process was, when it was read.
  bool has_ended_in_order() const;  // All have, as far as they were recorded.
  bool has_mpi() const;
  // Whether the events have the arguments of MPI calls, and not only their names.
  bool has_messages() const { return format != Format::ovni && has_mpi(); }
  Range<ThreadId> threads_of(ProcessId process) const;
  // "rank 3", "rank 3 of job 1" or "process 4242".
  std::string process_name(ProcessId process) const;
  // The same, with the thread where the process has several.
  std::string thread_name(ThreadId thread) const;

  // The number of ranks of each job. Refuses too many.
  std::map<int32_t, int32_t> job_sizes() const;

  // Sorts as ovni does: by rank where there are ranks, else by name and pid.
  void arrange();
};

// Whether nothing was lost, as far as it has been read.
bool is_complete(const Trace& trace, const Anomalies& anomalies);

}  // namespace weft
