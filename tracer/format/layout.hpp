// The fixed structures of stream and buffer files, as docs/format.md specifies them.
#pragma once

#include <array>
#include <bit>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

namespace weft::format {

static_assert(std::endian::native == std::endian::little, "trace files are little-endian");

constexpr uint32_t version = 2;

constexpr std::string_view run_prefix = "run-";
// Beside the runs. It has a copy of each binary that may be rebuilt, under its build id.
constexpr std::string_view binaries_folder = "binaries";
constexpr std::string_view stream_suffix = ".stream";
constexpr std::string_view buffer_suffix = ".buffer";
// These take the place of the suffix of a process's first stream. A segment's has ".N" before it.
constexpr std::string_view checkpoints_suffix = ".checkpoints", segment_suffix = ".segment";

// The number in the name of a run's folder, such as run-007.
inline std::optional<int> run_number(std::string_view name) {
  if (!name.starts_with(run_prefix) || name.size() > run_prefix.size() + 9) return std::nullopt;
  int number = 0;
  const auto [end, error] = std::from_chars(name.begin() + run_prefix.size(), name.end(), number);
  if (error != std::errc{} || end != name.end() || number < 1) return std::nullopt;
  return number;
}

using Magic = std::array<char, 8>;
constexpr Magic stream_magic = {'w', 'e', 'f', 't', 's', 't', 'r', 'm'};
constexpr Magic buffer_magic = {'w', 'e', 'f', 't', 'b', 'u', 'f', 'f'};
constexpr Magic checkpoints_magic = {'w', 'e', 'f', 't', 'c', 'h', 'k', 'p'};
constexpr Magic segment_magic = {'w', 'e', 'f', 't', 's', 'e', 'g', 'm'};

// The cycle counter and CLOCK_MONOTONIC, read at the same moment.
struct Anchor {
  uint64_t ticks;
  uint64_t nanoseconds;
};

struct StreamHeader {
  Magic magic = stream_magic;
  uint32_t version = format::version;
  uint32_t checksum = 0;
  uint64_t stream_id = 0;  // Random; ties a buffer file to its stream.
  Anchor anchor{};
};
static_assert(sizeof(StreamHeader) == 40);

// Only format 1 has landmarks, and nothing reads them.
enum class ChunkKind : uint8_t { events = 1, attributes = 2, landmarks = 3, checkpoint = 4 };

namespace chunk_flag {
constexpr uint8_t counts_ticks = 1;  // Clocks are counter ticks, not nanoseconds.
constexpr uint8_t has_definitions = 2;
constexpr uint8_t last = 4;         // The stream was closed in order.
constexpr uint8_t has_regions = 8;  // It has an OU[.
// It holds no mark, and no event of OpenMP or of another runtime.
constexpr uint8_t lacks_marks = 16;
}  // namespace chunk_flag

struct ChunkHeader {
  uint32_t checksum = 0;
  ChunkKind kind{};
  uint8_t flags = 0;
  uint16_t reserved = 0;
  uint32_t body_size = 0;
  uint32_t body_checksum = 0;
  uint32_t record_bytes = 0;
  uint32_t clock_count = 0;
  uint64_t first_clock = 0;
  uint64_t last_clock = 0;
  Anchor anchor{};
};
static_assert(sizeof(ChunkHeader) == 56);

// In a file of their own, checkpoints begin at multiples of this, so that a reader can bisect it.
constexpr uint64_t checkpoint_alignment = 64;

// The body of a checkpoint has this for each thread that it needs, then the offsets of that
// thread's attribute chunks, and then chunks of the events that it carries.
struct Resumption {
  uint64_t stream_id = 0;
  uint64_t offset = 0;           // In the stream: the chunks from here on come after those events,
  uint64_t chunks = 0;           // with this many event chunks before them,
  uint64_t definitions_end = 0;  // of which the last with a definition ends here.
  uint32_t passed_bytes = 0;     // Of the records of the next event chunk; they come before, too.
  uint32_t attribute_chunks = 0;
  uint32_t carried_bytes = 0;
  uint32_t flags = 0;  // `last` and `has_regions`, if a chunk before has them.
};
static_assert(sizeof(Resumption) == 48);

// A segment holds the chunks of all threads of a process, each after one of these.
struct Frame {
  uint32_t checksum = 0;
  uint32_t size = 0;       // Of what follows.
  uint64_t stream_id = 0;  // 0 for a checkpoint.
  uint64_t number = 0;     // How many event chunks the thread has had before.
  uint64_t is_slot = 0;
};
static_assert(sizeof(Frame) == 32);

// A slot is written again and again. It starts with this, and its chunk stands for several.
struct Slot {
  uint64_t chunks = 0;
  uint64_t check = 0;  // `chunks`, xor the checksum in the header of the chunk.
};

// The body of an event chunk is three columns: repeats, the other records, and clocks.
enum class Coding : uint32_t { plain = 0, zstd = 1 };

struct ColumnHeader {
  uint32_t size;
  Coding coding;
};

// A reader refuses larger chunks and buffers, so that a small file cannot demand much memory.
constexpr uint32_t max_chunk_bytes = 16 << 20;

// Records grow up from the header, and their clocks down from the end of the file.
struct BufferHeader {
  Magic magic = buffer_magic;
  uint64_t stream_id = 0;
  // How many event chunks the stream had when this content began. If it has more, the content has
  // been flushed and the buffer is stale.
  uint64_t flushed_chunks = 0;
  uint64_t address = 0;      // Where the writer has the file mapped.
  uint64_t records_end = 0;  // An address in that mapping. A store here publishes a record.
  uint8_t flags = 0;
  uint8_t stop_errno = 0;  // Why recording stopped early, or 0.
  uint16_t size_kib = 0;   // Of the file.

  // The rest is the writer's own, here so that it touches one cache line.
  static constexpr uint32_t no_clock = UINT32_MAX;
  uint32_t wanted_room = UINT32_MAX;
  uint64_t clocks_begin = 0;
  uint32_t high_clock = no_clock;
  uint32_t quick_slice = no_clock;  // In this slice of ticks, an event needs only a few stores.
};
static_assert(sizeof(BufferHeader) == 64);

// Keys of attribute chunks. A later value replaces an earlier one.
namespace attribute {
constexpr std::string_view host = "host";
constexpr std::string_view clock_id = "clock_id";
constexpr std::string_view wall_offset = "wall_offset";
constexpr std::string_view process_id = "process_id";
constexpr std::string_view pid = "pid";
constexpr std::string_view tid = "tid";
constexpr std::string_view streams = "streams";  // That the process has made so far.
constexpr std::string_view program = "program";
constexpr std::string_view command = "command";  // As a shell would read it.
constexpr std::string_view cpus = "cpus";
constexpr std::string_view allowed_cpus = "cpus.allowed";  // Of the thread that has started MPI.
constexpr std::string_view buffer = "buffer";
constexpr std::string_view has_buffer = "has_buffer";  // 0 until the thread records something.
constexpr std::string_view stop_errno = "stop_errno";  // As in a buffer, for a thread without one.
constexpr std::string_view pid_space = "pid_space";    // A container may number pids anew.
constexpr std::string_view run_key = "run";  // Of the `weft run` that has started the process.
constexpr std::string_view job = "job";
constexpr std::string_view launch_rank = "launch.rank";
constexpr std::string_view launch_ranks = "launch.ranks";
constexpr std::string_view rank = "rank";
constexpr std::string_view ranks = "ranks";
constexpr std::string_view mpi_library = "mpi.library";
constexpr std::string_view mpi_state = "mpi.state";
constexpr std::string_view mpi_threads = "mpi.threads";  // "one" below MPI_THREAD_MULTIPLE.
constexpr std::string_view counters = "counters";
constexpr std::string_view counts_calls = "counters.calls";  // 1 if the time in calls is counted.
constexpr std::string_view stack_depth = "stack_depth";      // If the user has set it.
constexpr std::string_view sample_rate = "samples";          // A second of a thread's CPU time.
constexpr std::string_view unsampled = "samples.missing";    // Why some are, or all.
constexpr std::string_view keep = "keep";  // The bytes that the process keeps, if not all.
// In a packed trace: the process's events before this time are dropped.
constexpr std::string_view kept_from = "kept_from";
constexpr std::string_view missed = "missed";  // Events of handlers that found the tracer busy.
// What recording has cost here: picoseconds for an event, a reading of counters and a sample, and
// nanoseconds for all unwinding.
constexpr std::string_view event_cost = "cost.event";
constexpr std::string_view counters_cost = "cost.counters";
constexpr std::string_view sample_cost = "cost.sample";
constexpr std::string_view unwinding_cost = "cost.unwinding";
constexpr std::string_view cpu_quota = "cpu_quota";  // Thousandths of a CPU, if it has throttled.
constexpr std::string_view unseen_openmp = "unseen.openmp";  // 1 if unrecorded threads run it.
constexpr std::string_view gpu_library = "unseen.gpu";       // That the program has loaded.
// These four add up.
constexpr std::string_view launch = "launch";  // The processes of one run are linked by these.
constexpr std::string_view gap = "gap";        // A sentence on something that went unrecorded.
constexpr std::string_view ovni = "ovni";
constexpr std::string_view value_name = "value";
}  // namespace attribute

// With this bit, a call's site is no address but the number of one of the thread's frames.
constexpr uint64_t path_bit = uint64_t{1} << 63;
constexpr uint32_t max_frames = 1 << 15;  // Their numbers are below this.

// With this bit, a frame's address stands for a Python function, and its lowest bits are a line.
constexpr uint64_t python_bit = uint64_t{1} << 62, python_line_bits = (1 << 24) - 1;

constexpr size_t max_values = 256;  // Names in one process.
// In the label of an OpenMP construct, an address in hex follows this.
constexpr std::string_view site_in_label = " @0x";

namespace mpi_state {
constexpr std::string_view starting = "starting";
constexpr std::string_view started = "started";
constexpr std::string_view finalized = "finalized";
constexpr std::string_view aborted = "aborted";
}  // namespace mpi_state

}  // namespace weft::format
