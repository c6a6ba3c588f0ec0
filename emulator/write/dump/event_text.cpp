#include "emulator/write/dump/event_text.hpp"

#include <algorithm>
#include <unordered_map>

#include "emulator/text/text.hpp"
#include "tracer/format/layout.hpp"

namespace weft {
namespace {

std::string_view meaning(const EventSpec& spec) {
  return spec.rule == Rule::unknown ? std::string_view("unknown event") : spec.description;
}

// What the table does not explain is shown in hex, so that nothing stored is hidden.
void append_fields(std::string& line, const EventSpec& spec, Bytes payload) {
  auto out = std::back_inserter(line);
  for (const Field& field : spec.fields) {
    if (payload.size() < std::max<size_t>(field.size, 1)) break;
    const Bytes bytes = field.kind == 's' ? payload : payload.first(field.size);
    payload = payload.subspan(bytes.size());
    if (field.kind == 's') {
      const std::string_view text = text_of(bytes);
      fmt::format_to(out, " {}=\"{}\"", field.name, printable(text.substr(0, text.find('\0'))));
    } else if (field.kind == 'i') {
      fmt::format_to(out, " {}={}", field.name,
                     field.size == 4 ? load<int32_t>(bytes) : load<int64_t>(bytes));
    } else if (field.name == "site" && (load<uint64_t>(bytes) & format::path_bit) != 0) {
      fmt::format_to(out, " frame={}", load<uint64_t>(bytes) & ~format::path_bit);
    } else if (field.kind == 'u') {
      fmt::format_to(out, " {}={}", field.name, load<uint64_t>(bytes));
    } else {
      fmt::format_to(out, " {}={:#x}", field.name, load<uint64_t>(bytes));
    }
  }
  for (; spec.rule == Rule::Frames && payload.size() >= sizeof(uint64_t);
       payload = payload.subspan(sizeof(uint64_t)))
    fmt::format_to(out, " {:#x}", load<uint64_t>(payload));
  if (!payload.empty()) line += " bytes=";
  for (const std::byte byte : payload) fmt::format_to(out, "{:02x}", std::to_integer<int>(byte));
}

}  // namespace

void write_events(const Trace& trace, Merge& merge, std::FILE* out) {
  std::vector<std::string> threads;
  for (const ThreadId thread : trace.threads.ids()) {
    const Process& process = trace.process_of(thread);
    const std::string job = process.job > 0 ? fmt::format("job{}.", process.job) : "";
    const std::string owner =
        process.rank >= 0 ? fmt::format("rank{}", process.rank) : fmt::format("pid{}", process.pid);
    threads.push_back(fmt::format("{}{}/{}", job, owner, trace.threads[thread].tid));
  }
  const Catalog& catalog = Catalog::get();
  std::string line;
  while (merge.next()) {
    const Event& event = merge.event();
    const EventSpec& spec = catalog.find(event.code);
    line.clear();
    fmt::format_to(std::back_inserter(line), "{:>12}  {}  {}  {}", event.time,
                   threads[merge.thread()], printable(letters_of(event.code)), meaning(spec));
    append_fields(line, spec, event.payload());
    fmt::print(out, "{}\n", line);
  }
}

void write_event_counts(Merge& merge, std::FILE* out) {
  std::unordered_map<Code, uint64_t> counts;
  while (merge.next()) ++counts[merge.event().code];
  std::vector<std::pair<Code, uint64_t>> rows(counts.begin(), counts.end());
  std::ranges::sort(rows, {},
                    [](const auto& row) { return std::pair(~row.second, letters_of(row.first)); });
  for (const auto& [code, count] : rows) {
    fmt::print(out, "{} {:>12}  {}\n", printable(letters_of(code)), count,
               meaning(Catalog::get().find(code)));
  }
}

}  // namespace weft
