#include "emulator/analysis/diff/code_changes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "emulator/text/text.hpp"

namespace weft {

std::vector<CodeChange> compare_code(const Report& base, const Report& changed) {
  if (!is_sampled_whole(base) || !is_sampled_whole(changed)) return {};
  const CodeUsage absent;
  std::map<std::string_view, Both<const CodeUsage*>> functions;
  for (const CodeUsage& code : base.code) functions[code.function] = {&code, &absent};
  for (const CodeUsage& code : changed.code)
    functions.try_emplace(code.function, Both<const CodeUsage*>{&absent}).first->second.changed =
        &code;
  std::vector<CodeChange> changes;
  for (const auto& [function, both] : functions) {
    const CodeUsage &before = *both.base, &after = *both.changed;
    changes.push_back({std::string(function),
                       after.time_ns >= before.time_ns ? after.site : before.site,
                       {before.time_ns, after.time_ns},
                       after.time_ns - before.time_ns,
                       std::llround(std::hypot(before.error_ns, after.error_ns)),
                       after.critical_ns - before.critical_ns,
                       after.caused_ns - before.caused_ns});
  }
  std::ranges::stable_sort(changes, std::greater(),
                           [](const CodeChange& change) { return std::abs(change.delta_ns); });
  return changes;
}

// Time that a function gains off the critical path only shortens waits, so it is no cause.
std::vector<Finding> describe_code_changes(const Comparison& comparison, const Report& base,
                                           const Report& changed) {
  const int64_t sign = comparison.elapsed_ns.delta() > 0 ? 1 : -1;
  const int64_t least = std::abs(comparison.elapsed_ns.delta()) / 5;
  std::vector<Finding> sentences;
  for (const CodeChange& change : comparison.code) {
    if (sign * change.delta_ns < std::max(3 * change.error_ns, least) ||
        sign * change.critical_delta_ns < least || sentences.size() == 3)
      continue;
    const std::vector<CodeUsage>& slower = (sign > 0 ? changed : base).code;
    const auto code = std::ranges::find(slower, change.function, &CodeUsage::function);
    if (code == slower.end()) continue;
    sentences.push_back(
        {.text = fmt::format(
             "A function got {}: {}. Over all ranks it takes {} against {}.",
             sign > 0 ? "slower" : "faster", describe_code(code->function, code->call_path),
             duration_text(change.time_ns.changed), duration_text(change.time_ns.base)),
         .function = change.function});
  }
  if (sentences.empty() && !comparison.code.empty() && !comparison.causes.empty() &&
      comparison.causes[0].kind == "compute")
    sentences.push_back(
        {"Summed over the ranks, no one function has changed enough for the samples to prove it."});
  return sentences;
}

}  // namespace weft
