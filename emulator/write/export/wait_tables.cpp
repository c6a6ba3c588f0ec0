#include "emulator/write/export/wait_tables.hpp"

namespace weft {

void BlockedTimes::add(ThreadId thread, int64_t begin, int64_t end) {
  lists_.add(thread, {static_cast<uint64_t>(begin), static_cast<uint64_t>(end - begin)});
}

void BlockedTimes::end_adding() {
  lists_.flush();
  for (uint32_t thread = 0; thread < rows_.size(); ++thread) {
    if (lists_.has(thread)) rows_[thread].reader.emplace(lists_, thread);
  }
}

int64_t BlockedTimes::between(ThreadId thread, int64_t begin, int64_t end) {
  Row& row = rows_[thread];
  for (int64_t sum = 0;;) {
    sum += std::max<int64_t>(std::min(end, row.end) - std::max(begin, row.begin), 0);
    if (row.end >= end || !row.reader || row.reader->is_at_end()) return sum;
    const SpilledLists::Fields fields = row.reader->next();
    row.begin = static_cast<int64_t>(fields[0]);
    row.end = row.begin + static_cast<int64_t>(fields[1]);
  }
}

WaitTables::WaitTables(const Share& share, const Selection& window, const Outline& outline,
                       TableCells& cells, BlockedTimes& blocked, const OpenTable& open)
    : share_(share),
      window_(window),
      outline_(outline),
      cells_(cells),
      blocked_(blocked),
      blame_(share, false),
      waits_(open({"waits",
                   {{"wait", Column::Type::key},
                    "rank",
                    "thread",
                    text_column("kind"),
                    text_column("function"),
                    text_column("site"),
                    "path",
                    "begin_ns",
                    "end_ns",
                    "time_ns",
                    "waited_for_rank",
                    text_column("cut")},
                   "rank, begin_ns"})),
      causes_(open({"causes",
                    {"wait", "rank", text_column("kind"), text_column("from_function"),
                     text_column("from_site"), text_column("function"), text_column("site"), "path",
                     text_column("region"), "time_ns"},
                    "wait"})) {}

void WaitTables::span(const Span& span, const Wait& wait) {
  batch_.add(span, wait);
  if (span.state == State::blocked && window_.overlap(span.begin, span.end) > 0)
    blocked_.add(span.thread, std::max(span.begin, window_.from), std::min(span.end, window_.to));
}

void WaitTables::settle(Workers& workers) {
  batch_.close(outline_.locations);
  blame_.explain(batch_, workers);
  for (const ThreadId thread : share_.threads) {
    for (const Blame::Item& item : blame_.items_of(thread)) {
      if (item.entries > 0) add(item);
    }
  }
  blame_.forget(batch_, workers);
}

void WaitTables::add(const Blame::Item& item) {
  const Span& span = item.span;
  const auto part = cells_.part(span.thread, span.begin, span.end);
  if (!part) return;
  int64_t sum = 0;
  for (const History::Entry& entry : blame_.causes_of(item)) {
    const int64_t time =
        scaled(entry.time, window_.overlap(span.begin, span.end), span.end - span.begin);
    if (time <= 0) continue;
    sum += time;
    const Activity& code = outline_[entry.cause().activity];
    causes_.add({count_ + 1, cells_.rank(entry.thread), name_of(code.kind),
                 TableCells::function(code.from), cells_.site(code.from.site),
                 TableCells::function(code.to), cells_.site(code.to.site),
                 cells_.path(code.to.site), cells_.label(code.region), time});
  }
  if (sum == 0) return;
  const Point call = outline_[span.activity].to;
  waits_.add({++count_, cells_.rank(span.thread), cells_.tid(span.thread),
              mpi::wait_kinds[static_cast<size_t>(item.wait.kind)].name, TableCells::function(call),
              cells_.site(call.site), cells_.path(call.site), part->begin, part->end, sum,
              cells_.rank(item.wait.partner), part->cut});
}

}  // namespace weft
