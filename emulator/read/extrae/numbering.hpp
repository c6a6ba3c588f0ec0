// The numbers of the mpi view: Extrae's, so that its users' configurations work, and a few more.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "tracer/events/mpi_functions.hpp"

namespace weft::extrae {

enum State : uint8_t {
  idle = 0,
  running = 1,
  not_created = 2,
  synchronisation = 5,
  fork_join = 7,
  blocked = 9,
  immediate_receive = 11,
  input_output = 12,
  tracing_disabled = 14,
  others = 15
};

struct StateSpec {
  std::string_view label;
  uint32_t rgb;
};

inline constexpr std::array<StateSpec, 18> states = {{{"Idle", 0x75c3ff},
                                                      {"Running", 0x0000ff},
                                                      {"Not created", 0xffffff},
                                                      {"Waiting a message", 0xff0000},
                                                      {"Blocking Send", 0xff00ae},
                                                      {"Synchronization", 0xb30000},
                                                      {"Test/Probe", 0x00ff00},
                                                      {"Scheduling and Fork/Join", 0xffff00},
                                                      {"Wait/WaitAll", 0xeb0000},
                                                      {"Blocked", 0x00a200},
                                                      {"Immediate Send", 0xff00ff},
                                                      {"Immediate Receive", 0x6464b1},
                                                      {"I/O", 0xacae29},
                                                      {"Group Communication", 0xff901a},
                                                      {"Tracing Disabled", 0x02ffb1},
                                                      {"Others", 0xc0e000},
                                                      {"Send Receive", 0x424242},
                                                      {"Memory transfer", 0x00003c}}};

// Name, number and title. Those from 50200001 are weft's own.
#define WEFT_EXTRAE_TYPES(ROW)                                             \
  ROW(application, 40000001, "Application")                                \
  ROW(flushing, 40000003, "Flushing Traces")                               \
  ROW(tracing, 40000012, "Tracing")                                        \
  ROW(cpu, 40000033, "Executing CPU")                                      \
  ROW(point_to_point, 50000001, "MPI Point-to-point")                      \
  ROW(collective, 50000002, "MPI Collective Comm")                         \
  ROW(other, 50000003, "MPI Other")                                        \
  ROW(one_sided, 50000004, "MPI One-sided")                                \
  ROW(io, 50000005, "MPI I/O")                                             \
  ROW(io_size, 50000110, "MPI-IO size in bytes")                           \
  ROW(iprobe_misses, 50000300, "MPI_Iprobe misses")                        \
  ROW(iprobe_time, 50000301, "Elapsed time in MPI_Iprobe")                 \
  ROW(get_status_misses, 50000302, "MPI_Request_get_status counter")       \
  ROW(get_status_time, 50000303, "Elapsed time in MPI_Request_get_status") \
  ROW(test_misses, 50000304, "MPI_Test misses")                            \
  ROW(test_time, 50000305, "Elapsed time in MPI_Test")                     \
  ROW(improbe_misses, 50000306, "MPI_Improbe misses")                      \
  ROW(improbe_time, 50000307, "Elapsed time in MPI_Improbe")               \
  ROW(one_sided_size, 50001000, "MPI One-sided size")                      \
  ROW(one_sided_target, 50001001, "MPI One-sided target rank")             \
  ROW(send_size, 50100001, "Send Size in MPI Global OP")                   \
  ROW(receive_size, 50100002, "Recv Size in MPI Global OP")                \
  ROW(root, 50100003, "Root in MPI Global OP")                             \
  ROW(communicator, 50100004, "Communicator in MPI Global OP")             \
  ROW(operation, 50200001, "Number of the collective on its communicator") \
  ROW(window, 50200002, "MPI window")                                      \
  ROW(file, 50200003, "MPI-IO file")                                       \
  ROW(message_note, 50200004, "Message without a plain arrow")             \
  ROW(more_calls, 50200008, "Calls that this one stands for, less one")    \
  ROW(poll_gaps, 50200009, "Billionths of a run of polls between the calls")

// Those of the program's marks and of OpenMP. After the title: how a value holds.
#define WEFT_EXTRAE_MARK_TYPES(ROW)                                                              \
  ROW(instant, 50200010, "User instant", until_next)                                             \
  ROW(off_cpu, 50200011, "Context switch", until_next)                                           \
  ROW(parallel, 60000001, "Parallel (OMP)", until_zero)                                          \
  ROW(worksharing, 60000002, "Worksharing (OMP)", until_zero)                                    \
  ROW(barrier, 60000005, "OpenMP barrier", until_zero)                                           \
  ROW(named_lock, 60000006, "OpenMP named-Lock", until_next)                                     \
  ROW(unnamed_lock, 60000007, "OpenMP unnamed-Lock", until_next)                                 \
  ROW(parallel_function, 60000018, "Executed OpenMP parallel function", until_zero)              \
  ROW(user_function, 60000019, "User function", until_zero)                                      \
  ROW(taskwait, 60000022, "OMP taskwait", until_zero)                                            \
  ROW(task_function, 60000023, "Executed OpenMP task function", until_zero)                      \
  ROW(created_function, 60000024, "Instantiated OpenMP task function", for_an_instant)           \
  ROW(taskgroup_call, 60000025, "Taskgroup calls", until_next)                                   \
  ROW(in_taskgroup, 60000027, "Within Taskgroup region", until_zero)                             \
  ROW(task_id, 60000028, "Task Identifier", until_next)                                          \
  ROW(lock_name, 60000032, "OpenMP named-Lock address name", until_next)                         \
  ROW(ordered, 60000033, "OpenMP ordered section", until_next)                                   \
  ROW(parallel_line, 60000118, "Executed OpenMP parallel function line and file", until_zero)    \
  ROW(task_line, 60000123, "Executed OpenMP task function line and file", until_zero)            \
  ROW(created_line, 60000124, "Instantiated OpenMP task function line and file", for_an_instant) \
  ROW(tasks_created, 65000000, "Number of OpenMP instantiated tasks", until_next)                \
  ROW(tasks_executed, 65000001, "Number of OpenMP executed tasks", until_next)

#define WEFT_ROW(name, number, ...) name = (number),
enum Type : int64_t { WEFT_EXTRAE_TYPES(WEFT_ROW) WEFT_EXTRAE_MARK_TYPES(WEFT_ROW) };
#undef WEFT_ROW

// Its value is the run's id while a thread lives. Its title in any .pcf describes the run.
constexpr int64_t run_identity = 50200000;

// The values of the types of locks, and of `ordered`.
enum LockStatus : uint8_t { unlocked = 0, locking = 3, unlocking = 5, locked = 6 };

// Plus the level, which is 1 for the call itself.
constexpr int64_t caller_function = 70000000, caller_line = 80000000;

// Plus the depth, which is 0 for where the sample fell.
constexpr int64_t sampled_function = 30000000, sampled_line = 30000100;

// A counter's value is its count since the thread's last reading. PAPI's presets add their index.
constexpr int64_t counter_set = 41'999'999, preset_counters = 42'000'000,
                  other_counters = 42'001'000;
constexpr bool is_counter(int64_t type) { return type / 1'000'000 == preset_counters / 1'000'000; }

// perf's name of a counter, with the name and index of PAPI's preset for it.
struct Preset {
  std::string_view perf, papi;
  int64_t index;
};
inline constexpr std::array<Preset, 6> presets = {{{"cycles", "PAPI_TOT_CYC", 59},
                                                   {"instructions", "PAPI_TOT_INS", 50},
                                                   {"cache-references", "PAPI_L3_TCA", 90},
                                                   {"cache-misses", "PAPI_L3_TCM", 8},
                                                   {"branches", "PAPI_BR_INS", 55},
                                                   {"branch-misses", "PAPI_BR_MSP", 46}}};

constexpr bool is_about_mpi(int64_t type) {
#define WEFT_ROW(name, number, title) type == (number) ||
  return WEFT_EXTRAE_TYPES(WEFT_ROW) type == run_identity || type / 100 * 100 == caller_function ||
         type / 100 * 100 == caller_line;
#undef WEFT_ROW
}

enum MessageNote : uint8_t {
  unmatched_send = 1,
  unmatched_receive,
  received_in_pause,
  sent_in_pause,
  posted_in_pause,
  partner_dropped
};
inline constexpr std::array<std::string_view, 7> message_notes = {
    "None",
    "Unmatched send",
    "Unmatched receive",
    "Crosses the edge: received while paused",
    "Crosses the edge: sent while paused",
    "Crosses the edge: posted while paused",
    "Its partner is dropped"};

constexpr int64_t type_of(const mpi::FunctionSpec& function) {
  return point_to_point - 1 + function.extrae_type;
}

// Functions that Extrae has no value for get theirs above all of its.
constexpr int64_t value_of(mpi::Function function) {
  const int64_t known = mpi::spec_of(function).extrae_value;
  return known != 0 ? known : 1000 + static_cast<int64_t>(function);
}

// Extrae's send size of an Alltoall is that of the piece for one member.
constexpr bool counts_one_piece(mpi::Function function) {
  const std::string_view name = mpi::base_name(function);
  return name == "Alltoall" || name == "Ialltoall" || name == "Alltoall_init";
}

// The type that counts its failures. The next one has their time.
constexpr Type misses_type(mpi::Function poll) {
  if (poll == mpi::Function::MPI_Iprobe_) return iprobe_misses;
  if (poll == mpi::Function::MPI_Improbe_) return improbe_misses;
  return mpi::base_name(poll).starts_with("Request_get_status") ? get_status_misses : test_misses;
}

}  // namespace weft::extrae
