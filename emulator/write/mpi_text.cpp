#include "emulator/write/mpi_text.hpp"

namespace weft {
namespace {

using Kind = MpiRecord::Kind;

// The type and value that show each function.
struct CallEvent {
  int64_t type, value;
};
const auto call_events = [] {
  std::array<CallEvent, mpi::function_limit> events{};
  for (size_t id = 1; id < events.size(); ++id)
    events[id] = {extrae::type_of(mpi::function_specs[id]),
                  extrae::value_of(static_cast<mpi::Function>(id))};
  return events;
}();

struct Lines {
  void add(const MpiRecord& record) {
    if (record.kind == Kind::nothing || objects[record.thread].size == 0) return;
    if (record.kind == Kind::segment) return add_segment(record);
    if (record.kind == Kind::arrow) return add_arrow(record);
    if (record.values[0] != 0) open_events(record);
    for (size_t i = 0; i < 6 && record.values[i] != 0; i += 2)
      pair(record.values[i],
           i == 0 && record.names_caller() ? functions[record.values[1]] : record.values[i + 1]);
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
    out.number(record.time);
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
      out.number(record.time);
      out.number(values[end]);
      out.number(values[state]);
      out.end_line();
    }
    const CallEvent old = call_events[values[left]], call = call_events[values[entered]];
    if (old.type == 0 && call.type == 0) return;
    open_events(record);
    if (old.type != 0 && old.type != call.type) pair(old.type, 0);
    if (call.type == 0) return;
    pair(call.type, call.value);
    if (values[site] == 0) return;
    pair(extrae::caller_function + 1, functions[values[site]]);
    pair(extrae::caller_line + 1, values[site]);
  }

  void add_arrow(const MpiRecord& record) {
    using namespace arrow_field;
    begin_line('3', record);
    out.number(record.values[logical_send]);
    out.number(record.time);
    out.word(objects[record.values[receiver]]);
    for (const size_t field : {logical_receive, physical_receive, bytes, tag})
      out.number(record.values[field]);
    out.end_line();
  }

  std::span<const PrvText::Word> objects;
  std::span<const int64_t> functions;
  PrvText::Cursor out;
  const MpiRecord* line_of = nullptr;  // The record that began the open line of events.
};

}  // namespace

[[gnu::flatten]] void write_mpi_text(const std::vector<MpiRecord>& records,
                                     std::span<const PrvText::Word> objects,
                                     std::span<const int64_t> functions, TimeOrder& order,
                                     PrvText& text) {
  Lines lines{objects, functions, text.begin(records.size() * 20 * PrvText::longest_number)};
  order.visit(records, [&](const MpiRecord& record) { lines.add(record); });
  lines.end_events();
  text.end(lines.out);
}

}  // namespace weft
