// The figures other than the elapsed time that `--fail-above` takes.
#pragma once

#include "emulator/analysis/diff/comparison.hpp"

namespace weft {

// "calls, calls:FUNCTION, ...", for a help text.
std::string list_gate_figures();
bool is_gate_figure(const std::string& figure);

// Refuses a report that lacks it.
double figure_of(const Report& report, const std::string& figure);

std::vector<GateResult> judge_gates(const Both<std::vector<RunFigures>>& runs,
                                    std::span<const FigureGate> gates);
// "the bytes in messages: 2 MiB against 1 MiB".
std::string describe_values(const GateResult& gate);

}  // namespace weft
