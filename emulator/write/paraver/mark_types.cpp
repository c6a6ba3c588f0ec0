#include "emulator/write/paraver/mark_types.hpp"

#include <algorithm>

#include "emulator/read/extrae/numbering.hpp"
#include "emulator/text/text.hpp"
#include "emulator/trace/stable_numbers.hpp"

namespace weft {
namespace {

using extrae::other_counters, extrae::Preset, extrae::preset_counters, extrae::presets;

constexpr int64_t values = 1'000'000;

}  // namespace

MarkTypes::MarkTypes(const Trace& trace) {
  using enum MarkType::Holds;
#define WEFT_ROW(name, number, title, holds) all[number] = {title, holds};
  WEFT_EXTRAE_MARK_TYPES(WEFT_ROW)
#undef WEFT_ROW
  StableNumbers counter_numbers(900'000), value_numbers(999'999);
  for (const std::string& name : trace.counters) {
    const auto* preset = std::ranges::find_if(
        presets, [&](const Preset& known) { return known.perf == name || known.papi == name; });
    const bool is_preset = preset != presets.end();
    of_counters.push_back(is_preset ? preset_counters + preset->index
                                    : other_counters + counter_numbers.add(name));
    all[of_counters.back()] = {
        is_preset ? fmt::format("{} [{}]", preset->papi, preset->perf) : name, since_last};
  }
  for (const std::string& name : trace.values) {
    of_values[name] = values + value_numbers.add(name);
    all[of_values[name]] = {std::string(or_unnamed(name)), until_next};
  }
  for (const auto& [number, mark] : trace.marks)
    all[mark.paraver_type] = {mark.title, mark.is_stack ? until_zero : until_next};
}

}  // namespace weft
