// The environment variables that steer the tracer: the source of `weft run`'s options and of the
// settings page of the manual.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "tracer/format/quantity.hpp"

namespace weft::variable {

struct Spec {
  const char* name;
  std::string_view option;
  std::string_view value;
  std::string_view fallback;
  std::string_view meaning;
};

inline constexpr Spec dir{"WEFT_DIR", "-o,--dir", "DIR", "weft-trace",
                          "The trace folder. Each run adds a folder of its own inside it"};
inline constexpr Spec tmpdir{
    "WEFT_TMPDIR", "--tmpdir", "DIR", "the run's folder",
    "Where the buffers live while the program runs, such as node-local storage"};
inline constexpr Spec buffer{"WEFT_BUFFER_KIB", "--buffer-kib", "N", "256",
                             "The size of a thread's buffer in KiB, from 32 to 512"};
inline constexpr Spec keep{"WEFT_KEEP", "--keep", "SIZE", "all",
                           "The most that each rank's trace may take, such as 8MiB, and at least "
                           "1MiB. The oldest events are dropped"};
constexpr std::string_view keep_form = "a size of at least 1MiB, such as 8MiB or 1GB";
// 0 keeps all.
inline std::optional<uint64_t> parse_keep(std::string_view text) {
  if (text == keep.fallback) return 0;
  const auto bytes = parse_bytes(text);
  return bytes >= 1e6 ? std::optional(static_cast<uint64_t>(*bytes)) : std::nullopt;
}

inline constexpr Spec clock{
    "WEFT_CLOCK", "--clock", "auto|monotonic", "auto",
    "auto reads the cycle counter where the kernel does; monotonic never does"};
inline constexpr Spec exclude{"WEFT_EXCLUDE", "--exclude", "LIST", "none",
                              "MPI functions and families to leave out, with commas between. "
                              "* matches any text, as in MPI_Type_*"};
inline constexpr Spec include{
    "WEFT_INCLUDE", "--include", "LIST", "none",
    "Functions and families to record although WEFT_EXCLUDE names them. "
    "Clock reads and handle conversions are recorded only when a name or a "
    "pattern here matches them"};

inline constexpr Spec start{"WEFT_START", "--start", "recording|paused", "recording",
                            "paused records nothing until MPI_Pcontrol(1)"};
inline constexpr Spec stack_depth{"WEFT_STACK_DEPTH", "--stack-depth", "N", "128",
                                  "How many frames to record for each call, from 1 to 128"};
inline constexpr Spec sample{"WEFT_SAMPLE", "--sample", "HZ", "200",
                             "Samples for each second that a thread computes, up to 10000; 0 takes "
                             "none"};
inline constexpr Spec binaries{"WEFT_BINARIES", "--binaries", "keep|none", "keep",
                               "keep copies your own binaries into the trace folder, once for each "
                               "build, so that a run keeps its names when you rebuild"};

inline constexpr Spec openmp{
    "WEFT_OPENMP", "--record-openmp", "auto|on|off", "auto",
    "auto records OpenMP once the process records anything else; on also in a program without MPI"};
inline constexpr Spec perf{
    "WEFT_PERF", "--perf", "LIST", "none",
    "switches, for context switches, and counters to read for each compute burst: task-clock, "
    "page-faults, cycles, instructions, cache-references, cache-misses, branches, branch-misses"};

// Set by `weft run`, so that processes without a launcher share a run, and it finds its own.
constexpr const char* run_key = "WEFT_RUN";
// Set in Hydra and in Open MPI's launchers: the key of the launch. The second has this prefix since
// a rank of Open MPI hands no other variables on to a job that it spawns.
constexpr const char* hydra_key = "WEFT_LAUNCH";
constexpr const char* open_mpi_key = "OMPI_MCA_weft_launch";

// What libovni reads. They stand in for WEFT_DIR and WEFT_TMPDIR.
constexpr const char* ovni_dir = "OVNI_TRACEDIR";
constexpr const char* ovni_tmpdir = "OVNI_TMPDIR";

inline constexpr std::array all = {dir,   tmpdir,      keep,   buffer,   clock,  exclude, include,
                                   start, stack_depth, sample, binaries, openmp, perf};

}  // namespace weft::variable
