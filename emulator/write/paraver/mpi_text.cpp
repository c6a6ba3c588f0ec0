#include "emulator/write/paraver/mpi_text.hpp"

namespace weft {
namespace {

using Kind = MpiRecord::Kind;

// The type and value that show each function, and those that end it.
struct CallEvent {
  int64_t type;
  PrvText::Word begin, end;
};
const auto& call_events() {
  static const auto table = [] {
    std::array<CallEvent, mpi::function_limit> events{};
    for (size_t id = 1; id < events.size(); ++id) {
      const int64_t type = extrae::type_of(mpi::function_specs[id]);
      events[id] = {type,
                    PrvText::Word(fmt::format(":{}:{}", type,
                                              extrae::value_of(static_cast<mpi::Function>(id)))),
                    PrvText::Word(fmt::format(":{}:0", type))};
    }
    return events;
  }();
  return table;
}

struct Lines {
  void add(const MpiRecord& record) {
    if (record.kind == Kind::nothing || objects[record.thread].size == 0) return;
    if (record.kind == Kind::segment) return add_segment(record);
    if (record.kind == Kind::arrow) return add_arrow(record);
    if (record.values[0] != 0) open_events(record);
    if (record.names_caller()) {
      const Spelling& caller = *spellings[{MpiName::call, static_cast<uint32_t>(record.values[1])}];
      pair(record.values[0], caller.function);
      return pair(record.values[2], caller.line);
    }
    if (record.is_sample()) return name(MpiName::sample, record.values[1]);
    for (size_t i = 0; i < 6 && record.values[i] != 0; i += 2) {
      const int64_t type = record.values[i], value = record.values[i + 1];
      out.number(type);
      if (type == extrae::file || type == extrae::window) {
        name(type == extrae::file ? MpiName::file : MpiName::window, value);
      } else {
        out.number(value);
      }
    }
  }

  void name(MpiName::Kind kind, int64_t id) {
    const MpiName named{kind, static_cast<uint32_t>(id)};
    if (const Spelling* spelling = spellings[named]) [[likely]]
      return out.text(spelling->text);
    gaps.push_back({text.size_at(out), named});
  }

  void begin_line(char kind, const MpiRecord& record) {
    end_events();
    out.text({&kind, 1});
    out.word(objects[record.thread]);
  }

  void end_events() {
    if (std::exchange(line_of, nullptr) != nullptr) out.end_line();
  }

  // A thread's events of one instant share a line.
  void open_events(const MpiRecord& record) {
    if (line_of != nullptr && line_of->thread == record.thread && line_of->time == record.time)
      return;
    begin_line('2', record);
    out.time(record.time, last);
    line_of = &record;
  }

  void pair(int64_t type, int64_t value) {
    out.number(type);
    out.number(value);
  }

  void add_segment(const MpiRecord& record) {
    using namespace segment_field;
    const auto& values = record.values;
    if (values[end] > record.time) {
      begin_line('1', record);
      out.time(record.time, last);
      out.number(values[end]);
      out.number(values[state]);
      out.end_line();
    }
    const CallEvent &old = calls[values[left]], &call = calls[values[entered]];
    if (old.type == 0 && call.type == 0) return;
    open_events(record);
    if (old.type != 0 && old.type != call.type) out.word(old.end);
    if (call.type == 0) return;
    out.word(call.begin);
    name(MpiName::call, values[site]);
  }

  void add_arrow(const MpiRecord& record) {
    using namespace arrow_field;
    begin_line('3', record);
    out.number(record.values[logical_send]);
    out.time(record.time, last);
    out.word(objects[record.values[receiver]]);
    for (const size_t field : {logical_receive, physical_receive, bytes, tag})
      out.number(record.values[field]);
    out.end_line();
  }

  std::span<const PrvText::Word> objects;
  const Spellings& spellings;
  const PrvText& text;
  std::vector<MpiTextGap>& gaps;
  PrvText::Cursor out;
  PrvText::Cursor::LastTime last;
  const CallEvent* calls = call_events().data();
  const MpiRecord* line_of = nullptr;  // The record that began the open line of events.
};

}  // namespace

[[gnu::flatten]] void write_mpi_text(const std::vector<MpiRecord>& records,
                                     std::span<const PrvText::Word> objects,
                                     const Spellings& spellings, TimeOrder& order, PrvText& text,
                                     std::vector<MpiTextGap>& gaps) {
  const size_t room = 20 * PrvText::longest_number + spellings.longest();
  Lines lines{objects, spellings, text, gaps, text.resume()};
  order.visit(records, [&](const MpiRecord& record) {
    text.reserve(lines.out, room);
    lines.add(record);
  });
  lines.end_events();
  text.end(lines.out);
}

}  // namespace weft
