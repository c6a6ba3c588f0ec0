// The table of weft runs.
#include "emulator/text/text.hpp"
#include "emulator/write/answers/answer_text.hpp"

namespace weft {

void lay_out(const RunList& list, Page& page) {
  std::vector<Page::Row> rows;
  for (const RunSummary& run : list.runs) {
    const auto known = [&](const std::string& text) {
      return run.id.empty() || text.empty() ? "-" : text;
    };
    rows.push_back({run.name, known(run.id), known(date_text(run)),
                    known(std::to_string(run.ranks)), known(duration_text(run.elapsed_ns)),
                    run.state, size_text(run.bytes), known(run.command)});
  }
  page.sentences({fmt::format("{} holds {}.", list.trace, counted(list.runs.size(), "run"))});
  page.whole_table("Runs, the oldest first",
                   {"name", "id", "date", ">ranks", ">length", "state", ">size", "command"}, rows);
}

}  // namespace weft
