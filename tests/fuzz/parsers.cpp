// The harness for every parser. A result or a Refusal is right, and anything else a fault.
//
// An input's first byte picks a command. The rest is files, each after a separator and a letter for
// its kind. scripts/fuzz makes the first inputs. Each input first goes to its reader alone. With
// READERS_ONLY set, no command follows, so that the fuzzer's time and coverage go to the readers.
#include <absl/strings/str_split.h>
#include <sys/mman.h>

#include "emulator/analysis/replay/machine.hpp"
#include "emulator/cli/commands.hpp"
#include "emulator/clocks/offsets.hpp"
#include "emulator/clocks/saved_fit.hpp"
#include "emulator/read/weft/pack.hpp"
#include "emulator/run/open_trace.hpp"
#include "emulator/sites/first_argument.hpp"
#include "emulator/sites/plain_name.hpp"
#include "emulator/text/quantities.hpp"
#include "emulator/write/answers/answer_json.hpp"
#include "emulator/write/weft/stream_file.hpp"
#include "tests/support/scratch_folder.hpp"
#include "tracer/format/checksum.hpp"
#include "tracer/unwind/frame_rule.hpp"
#include "tracer/unwind/memory.hpp"
#include "tracer/unwind/python_lines.hpp"

namespace weft {
namespace {

constexpr const char* command_lines[] = {"dump TRACE",
                                         "dump TRACE --messages",
                                         "dump TRACE --collectives",
                                         "dump TRACE --communicators",
                                         "dump TRACE --datatypes",
                                         "convert TRACE -o OUT -j1 -b",
                                         "convert TRACE -o OUT -j1 --views mpi,critical-path",
                                         "convert TRACE -o OUT -j1 --from 30us --to 2ms --ranks 0",
                                         "report TRACE",
                                         "report TRACE --html OUT --json",
                                         "report TRACE --from 30us --to 2ms",
                                         "inspect TRACE --definitions",
                                         "inspect TRACE --at 50us",
                                         "replay TRACE",
                                         "replay TRACE --ideal --cores 2 -o OUT",
                                         "diff TRACE TRACE",
                                         "export TRACE -o OUT --to ovni",
                                         "export TRACE -o OUT --to otf2",
                                         "export TRACE -o OUT --to perfetto",
                                         "export TRACE -o OUT --to clog2",
                                         "export TRACE -o OUT --to dimemas",
                                         "export TRACE -o OUT --to csv",
                                         "export TRACE -o OUT --to sqlite --from 30us --to 2ms",
                                         "export TRACE -o OUT --to folded",
                                         "check TRACE",
                                         "scaling TRACE --whole --html OUT"};

template <class Header>
Header reseal_header(std::span<std::byte> bytes) {
  auto header = load<Header>(bytes);
  header.checksum = format::header_checksum(header);
  std::ranges::copy(
      std::as_bytes(std::span(&header, 1)).first(std::min(sizeof header, bytes.size())),
      bytes.begin());
  return header;
}

std::span<std::byte> take_up_to(std::span<std::byte>& bytes, size_t size) {
  size = std::min(size, bytes.size());
  return std::exchange(bytes, bytes.subspan(size)).first(size);
}

// NOLINTNEXTLINE(misc-no-recursion): a checkpoint holds chunks, one level deep.
void reseal_chunks(std::span<std::byte> rest, size_t alignment = 1, bool may_nest = true) {
  while (rest.size() >= sizeof(format::ChunkHeader)) {
    const auto header = load<format::ChunkHeader>(rest);
    const size_t size = sizeof header + header.body_size;
    const auto chunk = take_up_to(rest, size);
    for (auto body = chunk.subspan(sizeof header);
         may_nest && header.kind == format::ChunkKind::checkpoint && !body.empty();) {
      const auto place = load<format::Resumption>(body);
      take_up_to(body, sizeof place + place.attribute_chunks * sizeof(uint64_t));
      reseal_chunks(take_up_to(body, place.carried_bytes), 1, false);
    }
    format::seal_in_place(header, chunk);
    take_up_to(rest, -size % alignment);
  }
}

// Otherwise nearly every change would end at a checksum.
std::string resealed(std::string file) {
  auto rest = std::as_writable_bytes(std::span(file));
  const auto magic = reseal_header<format::StreamHeader>(rest).magic;
  const size_t alignment = magic == format::checkpoints_magic ? format::checkpoint_alignment : 1;
  take_up_to(rest, std::max(sizeof(format::StreamHeader), alignment));
  if (magic != format::segment_magic) reseal_chunks(rest, alignment);
  while (magic == format::segment_magic && !rest.empty()) {
    const auto frame = reseal_header<format::Frame>(take_up_to(rest, sizeof(format::Frame)));
    const auto content = take_up_to(rest, frame.size);
    if (frame.is_slot == 0) reseal_chunks(content);
  }
  return file;
}

// Lines of key=value, a blank line, then records, each after four bytes for the time since the
// last.
void write_events(const fs::path& path, const std::string& text) {
  const size_t blank = std::min(text.find("\n\n"), text.size());
  format::Attributes attributes;
  for (const std::string& line :
       std::vector<std::string>(absl::StrSplit(text.substr(0, blank), '\n')))
    attributes.add(line.substr(0, line.find('=')), line.substr(line.find('=') + 1));
  WeftStreamFile file(path, attributes);
  format::Record record{};
  for (Bytes rest = bytes_of(text).subspan(std::min(blank + 2, text.size())); rest.size() > 4;) {
    const auto step = load<uint32_t>(rest);
    if (!format::take_record(rest = rest.subspan(4), record)) break;
    file.add(file.time() + step, record.code, record.payload);
  }
  file.commit();
}

// The streams, as they are; a zero byte; and the table of contents.
std::string as_pack(const std::string& text) {
  const size_t zero = std::min(text.rfind('\0'), text.size());
  const std::string table = text.substr(std::min(zero + 1, text.size()));
  const PackStart start;
  const PackEnd end{table.size(), format::checksum(bytes_of(table))};
  return std::string(text_of(std::as_bytes(std::span(&start, 1)))) + text.substr(0, zero) + table +
         std::string(text_of(std::as_bytes(std::span(&end, 1))));
}

// Its first byte says which file of the archive it is.
std::string otf2_name(const std::string& text) {
  const int number = load<uint8_t>(bytes_of(text)) % 10;
  if (number < 2) return number == 0 ? "in/traces.otf2" : "in/traces.def";
  return fmt::format("in/traces/{}.{}", number / 2 - 1, number % 2 == 0 ? "evt" : "def");
}

// Every event, in small slices: from the start, and from the last checkpoint.
void read_alone(const fs::path& path) {
  if (path.extension() == ".json") {
    read_report(path);
    return;
  }
  Anomalies anomalies;
  Trace trace = open_trace(path, anomalies);
  for (const ThreadId thread : trace.threads.ids()) {
    Process& process = trace.processes[trace.owner_of(thread)];
    std::set starts = {process.kept_from};
    if (process.checkpoint_before) starts.insert(process.checkpoint_before(never));
    for (const int64_t start : starts) {
      process.start = start;
      const auto reader = trace.open(thread, {.memory = 4 << 10}, anomalies);
      for (auto events = reader->read(); !events.empty(); events = reader->read()) {
        for (const Event& event : events) format::checksum(event.payload());
      }
    }
  }
}

void parse_settings(char kind, const fs::path& path, const std::string& text) {
  Anomalies anomalies;
  Trace trace{.looms = {{"alpha"}}};
  if (kind == 'k') set_clocks(trace, path, anomalies);
  if (kind == 'm') replay::with_settings({}, replay::read_machine_file(path));
  for (const auto parse : {parse_duration, parse_size, parse_bandwidth, parse_fraction})
    parse(text);
  parse_ranks(text);
  plain_name(text);
  find_first_argument(bytes_of(text), 0x1000, [](uint64_t address) { return address % 64 == 0; });
}

void load_clock_fit(const test::ScratchFolder& folder, const std::string& text) {
  const uint32_t seal = format::checksum(bytes_of(WEFT_VERSION + text));
  folder.write(".clock-fit", fmt::format("{:08x}\n", seal) + text);
  Trace trace;
  trace.folder = folder.path();
  mpi::SavedFit::load(trace, 2);
}

// The tables that the tracer reads in the program's memory: .eh_frame_hdr with .eh_frame after it,
// and CPython's lines. No offset in them reaches past the unreadable memory on both sides.
void read_tables(const std::string& text) {
  constexpr size_t guard = size_t{8} << 30, room = 1 << 17;
  static auto* const memory =
      static_cast<std::byte*>(mmap(nullptr, 2 * guard, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0));
  const std::span tables(memory + guard, room);
  mprotect(tables.data(), room, PROT_READ | PROT_WRITE);
  std::memset(tables.data(), 0, room);
  const Bytes index = tables.first(text.copy(reinterpret_cast<char*>(tables.data()), room));
  for (size_t row = 12; row < std::min<size_t>(index.size(), 400); row += 8) {
    for (const int into_function : {0, 5, 40, 4000}) {
      unwind::find_rule(
          index, unwind::address_of(index) + load<int32_t>(index.subspan(row)) + into_function);
    }
  }
  for (const auto line_at :
       {unwind::line_in_lnotab, unwind::line_in_ranges, unwind::line_in_locations})
    line_at(bytes_of(text), 1, 500);
}

void run(const std::string& line, const fs::path& trace, const fs::path& out) {
  std::vector<std::string> words = absl::StrSplit(line, ' ');
  std::ranges::replace(words, "TRACE", trace.string());
  std::ranges::replace(words, "OUT", out.string());
  std::ranges::reverse(words);
  // Parsing a line takes longer than most inputs.
  static std::map<std::vector<std::string>, std::pair<CLI::App, std::vector<cli::Command>>> parsed;
  auto& [app, commands] = parsed[words];
  if (commands.empty()) {
    commands = cli::define_commands(app);
    app.parse(words);
  }
  cli::Context context;
  for (const cli::Command& command : commands) {
    if (command.options->parsed()) command.run(context);
  }
}

void try_input(const std::string& input) {
  // Always the same, so that what a crash or a timeout leaves does not pile up.
  static const test::ScratchFolder folder(fs::absolute("scratch/case"));
  fs::remove_all(folder.path());
  std::string line = command_lines[static_cast<uint8_t>(input[0]) % std::size(command_lines)];
  fs::path trace = folder.path() / "in";
  int streams = 0;
  for (const std::string& part :
       std::vector<std::string>(absl::StrSplit(input.substr(1), "\n--8<--", absl::SkipEmpty()))) {
    const std::string text = part.substr(1);
    switch (part[0]) {
      case 'a':
        folder.write(fmt::format("in/{}.thread0.stream", ++streams), resealed(text));
        break;
      case 'g':
        folder.write(fmt::format("in/{}.thread0.1.segment", streams), resealed(text));
        break;
      case 'h':
        folder.write(fmt::format("in/{}.thread0.checkpoints", streams), resealed(text));
        break;
      case 'b':
        folder.write(fmt::format("in/{}.thread0.buffer", streams), text);
        break;
      case 'e':
        write_events(folder.path() / fmt::format("in/{}.stream", ++streams), text);
        break;
      case 'j':
        folder.write(fmt::format("in/{}/stream.json", ++streams), text);
        break;
      case 'o':
        folder.write(fmt::format("in/{}/stream.obs", streams), text);
        break;
      case 'p':
        trace = folder.write("in.prv", text);
        break;
      case 'f':
        folder.write("in.pcf", text);
        break;
      case 'r':
        folder.write("in.row", text);
        break;
      case 'c':
        trace = folder.write("in.clog2", text);
        break;
      case 'w':
        trace = folder.write("in.weft", as_pack(text));
        break;
      case 'x':
        folder.write(otf2_name(text), text.substr(std::min<size_t>(text.size(), 1)));
        break;
      case 's':
        trace = folder.write(streams++ == 0 ? "base.json" : "new.json", text);
        line = "diff --html OUT TRACE " + (folder.path() / "base.json").string();
        break;
      case 'z':
        return load_clock_fit(folder, text);
      case 'u':
        return read_tables(text);
      default:
        return parse_settings(part[0], folder.write("settings", text), text);
    }
  }
  read_alone(trace);
  if (std::getenv("READERS_ONLY") == nullptr) run(line, trace, folder.path() / "out");
}

}  // namespace
}  // namespace weft

extern "C" [[gnu::visibility("default")]] int LLVMFuzzerTestOneInput(const uint8_t* data,
                                                                     size_t size) {
  try {
    if (size > 0) weft::try_input({reinterpret_cast<const char*>(data), size});
  } catch (const weft::Refusal&) {
  }
  return 0;
}
