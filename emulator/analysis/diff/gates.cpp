#include "emulator/analysis/diff/gates.hpp"

#include <algorithm>
#include <cmath>

#include "emulator/analysis/diff/significance.hpp"
#include "emulator/analysis/report/factors.hpp"
#include "emulator/read/imported_thread.hpp"
#include "emulator/text/text.hpp"

namespace weft {
namespace {

using Value = std::optional<double>;

Value count(int64_t number) { return static_cast<double>(number); }

// How often a program polls depends on its timing.
Value all_calls(const Report& report, const std::string& /*name*/) {
  int64_t calls = 0;
  for (const auto& [function, usage] : report.functions)
    calls += mpi::spec_of(function_named(function)).kind == mpi::Kind::poll ? 0 : usage.calls;
  return count(calls);
}

Value factor(const Report& report, const std::string& name) {
  const std::vector<Factor> factors = factors_of(report.efficiency);
  const auto found = std::ranges::find(factors, name, &Factor::name);
  return found != factors.end() ? Value(found->value) : std::nullopt;
}

struct FigureKind {
  enum class Unit : uint8_t { count, bytes, time, share };

  std::string_view spelling;  // A colon is followed by what the user names.
  const char* title;          // With that name in its braces.
  Unit unit;
  Value (*value)(const Report& report, const std::string& name);

  std::string_view stem() const { return spelling.substr(0, spelling.find(':') + 1); }
  bool spells(std::string_view figure) const {
    return stem().empty() ? figure == spelling : figure.starts_with(stem()) && figure != stem();
  }
};

constexpr FigureKind figure_kinds[] = {
    {"calls", "the MPI calls of all ranks, without polls", FigureKind::Unit::count, all_calls},
    {"calls:FUNCTION", "the calls of {} on all ranks", FigureKind::Unit::count,
     [](const Report& report, const std::string& name) {
       if (report.functions.contains(name)) return count(report.functions.at(name).calls);
       return function_named(name) != mpi::Function::none ? count(0) : std::nullopt;
     }},
    {"messages", "the messages of all ranks", FigureKind::Unit::count,
     [](const Report& report, const std::string&) { return count(report.messages.matched); }},
    {"bytes", "the bytes that all ranks send, in any MPI call", FigureKind::Unit::bytes,
     [](const Report& report, const std::string&) {
       int64_t bytes = 0;
       for (const auto& [function, usage] : report.functions) bytes += usage.bytes_sent;
       return count(bytes);
     }},
    {"step", "the median time step", FigureKind::Unit::time,
     [](const Report& report, const std::string&) {
       return report.steps.count > 0 ? count(report.steps.median_ns) : std::nullopt;
     }},
    {"efficiency:FACTOR", "the efficiency `{}`", FigureKind::Unit::share, factor},
    {"region:NAME", "the mean rank's time in region {}", FigureKind::Unit::time,
     [](const Report& report, const std::string& name) {
       return report.regions.contains(name) ? count(report.regions.at(name).spread.mean_ns)
                                            : std::nullopt;
     }}};

const FigureKind* kind_of_figure(const std::string& figure) {
  const auto* kind =
      std::ranges::find_if(figure_kinds, [&](const FigureKind& own) { return own.spells(figure); });
  return kind != std::end(figure_kinds) ? kind : nullptr;
}

}  // namespace

std::string list_gate_figures() {
  std::string text;
  for (const FigureKind& kind : figure_kinds)
    text += fmt::format("{}{}", text.empty() ? "" : ", ", kind.spelling);
  return text;
}

bool is_gate_figure(const std::string& figure) { return kind_of_figure(figure) != nullptr; }

double figure_of(const Report& report, const std::string& figure) {
  const FigureKind& kind = *kind_of_figure(figure);
  const Value value = kind.value(report, figure.substr(kind.stem().size()));
  if (!value) throw Refusal("{} has no {}, so --fail-above cannot judge it", report.trace, figure);
  return *value;
}

std::vector<GateResult> judge_gates(const Both<std::vector<RunFigures>>& runs,
                                    std::span<const FigureGate> gates) {
  std::vector<GateResult> results;
  for (size_t i = 0; i < gates.size(); ++i) {
    Both<std::vector<double>> values;
    for (const RunFigures& run : runs.base) values.base.push_back(run.gated[i]);
    for (const RunFigures& run : runs.changed) values.changed.push_back(run.gated[i]);
    const bool is_cost = kind_of_figure(gates[i].figure)->unit != FigureKind::Unit::share;
    results.push_back({judge(values, gates[i].threshold, is_cost),
                       gates[i].figure,
                       {mean_of(values.base), mean_of(values.changed)}});
  }
  return results;
}

std::string describe_values(const GateResult& gate) {
  using Unit = FigureKind::Unit;
  const FigureKind& kind = *kind_of_figure(gate.figure);
  const auto text_of = [&](double value) {
    if (kind.unit == Unit::share) return fmt::format("{:.1f}%", 100 * value);
    if (kind.unit == Unit::time) return duration_text(std::llround(value));
    return fmt::format("{:.0f}{}", value, kind.unit == Unit::bytes ? " B" : "");
  };
  return fmt::format("{}: {} against {}",
                     fmt::format(fmt::runtime(kind.title), gate.figure.substr(kind.stem().size())),
                     text_of(gate.value.changed), text_of(gate.value.base));
}

}  // namespace weft
