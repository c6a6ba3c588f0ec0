// The list of weft check.
#include "emulator/text/text.hpp"
#include "emulator/write/answers/answer_text.hpp"

namespace weft {

void lay_out(const Verdict& verdict, Page& page) {
  constexpr size_t max_frames = 6, max_calls = 8;
  const bool shows_all = page.max_rows() == SIZE_MAX;
  page.sentences(verdict.findings);
  const size_t shown = std::min(verdict.problems.size(), page.max_rows());
  for (const Problem& problem : std::span(verdict.problems).first(shown)) {
    std::vector<std::string> calls;
    for (const ProblemCall& call : problem.calls) {
      if (calls.size() == max_calls && !shows_all) {
        calls.push_back(fmt::format("and {} more", problem.calls.size() - max_calls));
        break;
      }
      std::vector<PathFrame> path = call.call_path;
      const bool is_cut = path.size() > max_frames && !shows_all;
      if (is_cut) path.resize(max_frames);
      calls.push_back(fmt::format("{}: {}{}{}{}", name_ranks(call.ranks), call.call,
                                  path.empty() ? "" : " at ", path_text(path),
                                  is_cut ? ", ..." : ""));
    }
    page.item(fmt::format("{}: {}", problem.severity, problem.kind), problem.text, calls);
  }
  if (shown < verdict.problems.size())
    page.footer(fmt::format("And {} more; --top 0 shows all.", verdict.problems.size() - shown));
  page.footer(capitalised(describe(verdict.run)));
}

}  // namespace weft
