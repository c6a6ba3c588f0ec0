#include "emulator/write/export/event_tables.hpp"

namespace weft {

EventTables::EventTables(const Selection& window, TableCells& cells, BlockedTimes& blocked,
                         const OpenTable& open)
    : window_(window),
      cells_(cells),
      blocked_(blocked),
      calls_(open({"calls",
                   {"rank", "thread", text_column("function"), text_column("family"),
                    text_column("site"), text_column("region"), "begin_ns", "end_ns", "bytes_sent",
                    "bytes_received", "bytes", "time_ns", "blocked_ns", "path", text_column("cut")},
                   "rank, begin_ns"})),
      messages_(open({"messages",
                      {"from", "to", "tag", "bytes", text_column("communicator"), "sent_ns",
                       "received_ns", text_column("send_site"), text_column("receive_site")},
                      R"("from", "to")"})),
      collectives_(open({"collectives",
                         {"rank", "thread", text_column("function"), text_column("site"), "path",
                          text_column("communicator"), "operation", "root", "begin_ns", "end_ns",
                          "bytes_sent", "bytes_received"},
                         "communicator, operation"})),
      regions_(open({"regions",
                     {"rank", "thread", text_column("name"), "depth", "begin_ns", "end_ns",
                      "time_ns", text_column("cut")},
                     "rank, begin_ns"})),
      marks_(open({"marks", {"rank", "thread", text_column("name"), "at_ns", "value"}, "name"})),
      file_calls_(
          open({"file_calls",
                {"rank", "thread", text_column("function"), text_column("site"), "path",
                 text_column("file"), "begin_ns", "end_ns", "calls", "bytes", text_column("cut")},
                "rank, begin_ns"})) {}

// The waiting of nested calls is the outermost one's.
void EventTables::call_ends(At at, const Call& call) {
  const auto part = cells_.part(at.thread, call.entry, call.exit);
  if (!call.is_shown() || !part) return;
  const mpi::FunctionSpec& spec = mpi::spec_of(call.point.function);
  calls_.add({cells_.rank(at.thread), cells_.tid(at.thread), spec.name(),
              mpi::spec_of(spec.family).name, cells_.site(call.point.site),
              cells_.label(at.region()), part->begin, call.is_unfinished ? Cell() : part->end,
              call.sent, call.received, call.sent + call.received,
              window_.overlap(call.entry, call.exit) - call.inner_time,
              at.calls.size() == 1 ? blocked_.between(at.thread, call.entry, call.exit) : 0,
              cells_.path(call.point.site), part->cut});
}

void EventTables::transfer_starts(At at, int64_t time, const Transfer& transfer) {
  const Message& message = transfer.message;
  const bool is_matched = message.id != 0;
  if (!cells_.has(at.thread, time) || message.is_paused || (is_matched && !transfer.sends()))
    return;
  messages_.add({cells_.rank(message.send.thread), cells_.rank(message.receive.thread),
                 message.tag < 0 ? Cell() : int64_t{message.tag}, message.bytes,
                 cells_.communicator(message.comm), transfer.sends() ? message.send.time : Cell(),
                 is_matched && message.receive.time != never ? message.receive.time : Cell(),
                 cells_.site(message.send.site), cells_.site(message.receive.site)});
}

void EventTables::collective_starts(At at, int64_t time, const Collective& part) {
  if (cells_.has(at.thread, time) && !at.is_in_paused_call())
    begun_[{part.comm, part.id, part.slot}] = {part, at.thread, at.calls.back().point.site, time};
}

void EventTables::collective_ends(At at, int64_t time, const Collective& part) {
  if (const auto begun = begun_.extract({part.comm, part.id, part.slot}))
    add_collective(begun.mapped(), at.calls.back().is_unfinished ? Cell() : time);
}

void EventTables::finish(Workers& /*workers*/) {
  for (const auto& [member, begun] : begun_) add_collective(begun, {});
}

void EventTables::add_collective(const Begun& begun, Cell end) {
  const Collective& part = begun.part;
  collectives_.add({cells_.rank(begun.thread), cells_.tid(begun.thread), name_of(part.function),
                    cells_.site(begun.site), cells_.path(begun.site),
                    cells_.communicator(part.comm), static_cast<int64_t>(part.id),
                    part.root >= 0 ? int64_t{part.root} : Cell(), begun.time, end, part.sent,
                    part.received});
}

// A region inside itself would count twice.
void EventTables::region_ends(At at, int64_t time, const Region& region) {
  const auto part = cells_.part(at.thread, region.begin, time);
  if (!part) return;
  regions_.add({cells_.rank(at.thread), cells_.tid(at.thread), cells_.label(region.label),
                int64_t{&region - at.regions.data()}, part->begin, part->end,
                region.is_recursive ? 0 : window_.overlap(region.begin, time), part->cut});
}

void EventTables::end_regions(At at, int64_t time) {
  for (const Region& region : at.regions) region_ends(at, time, region);
}

void EventTables::add_mark(At at, int64_t time, LabelId label, Cell value) {
  if (cells_.has(at.thread, time))
    marks_.add({cells_.rank(at.thread), cells_.tid(at.thread), cells_.label(label), time, value});
}

void EventTables::file_call_ends(At at, int64_t time, const FileCall& call) {
  const auto part = cells_.part(at.thread, call.entry, time);
  if (!part) return;
  const bool counts = window_.has_time(call.entry);
  file_calls_.add({cells_.rank(at.thread), cells_.tid(at.thread), name_of(call.point.function),
                   cells_.site(call.point.site), cells_.path(call.point.site),
                   cells_.file(call.file), part->begin, part->end, counts ? call.calls : 0,
                   counts ? call.bytes : 0, part->cut});
}

}  // namespace weft
