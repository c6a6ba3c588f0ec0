#include "emulator/write/export/table_cells.hpp"

#include "emulator/text/text.hpp"

namespace weft {
namespace {

template <class Id>
Cell printed_name(std::deque<std::string>& known, const Table<Id, std::string>& all, Id id) {
  while (known.size() <= id) known.push_back(printable(all[static_cast<Id>(known.size())]));
  return known[id].empty() ? Cell() : Cell(std::string_view(known[id]));
}

}  // namespace

PathTable::PathTable(const OpenTable& open)
    : rows_(open({"paths",
                  {"path", "depth", text_column("function"), text_column("site"),
                   text_column("file"), "line"},
                  "path, depth"})) {}

int64_t PathTable::number_of(const Site& site) {
  const auto [number, is_new] = numbers_.try_emplace(site, std::ssize(numbers_) + 1);
  int64_t depth = 0;
  for (const Site* frame = &site; is_new && frame != nullptr; frame = frame->caller.get())
    rows_.add({number->second, depth++, printable(frame->function), printable(frame->place),
               printable(frame->path), frame->line > 0 ? int64_t{frame->line} : Cell()});
  return number->second;
}

TableCells::Frame TableCells::frame_of(const Site& site) {
  return {printable(sampled_function(site)), printable(site.place), paths_.number_of(site)};
}

Cell TableCells::label(LabelId id) { return printed_name(labels_, outline_.labels, id); }

Cell TableCells::file(FileId id) { return printed_name(files_, outline_.files, id); }

// A program may make communicators without end.
Cell TableCells::communicator(CommId id) {
  constexpr size_t max_kept = 4096;
  if (communicators_.size() == max_kept) communicators_.clear();
  const auto [name, is_new] = communicators_.try_emplace(id);
  if (is_new) name->second = printable(run_.definitions.communicators.label(id));
  return name->second;
}

std::optional<TableCells::Part> TableCells::part(ThreadId thread, int64_t begin,
                                                 int64_t end) const {
  if (!is_chosen(thread) || (!window_.has_time(begin) && window_.overlap(begin, end) == 0))
    return std::nullopt;
  constexpr std::array<std::string_view, 4> cuts = {"", "begin", "end", "both"};
  const size_t cut = (begin < window_.from ? 1 : 0) + (end > window_.to ? 2 : 0);
  return Part{std::max(begin, window_.from), std::min(end, window_.to),
              cut > 0 ? cuts[cut] : Cell()};
}

}  // namespace weft
