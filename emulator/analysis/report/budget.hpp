// Divides all threads' time into the useful and the losses.
#pragma once

#include "emulator/analysis/report/measurement.hpp"
#include "emulator/analysis/report/report.hpp"

namespace weft {

// `processes` are in the order of the report's `by_rank`. Its causes of waiting must be filled.
void add_budget(const Measurement& measured, std::span<const ProcessId> processes, Report& report);

constexpr double least_loss = 0.02;            // A smaller share is not named.
constexpr double least_listed_share = 0.0005;  // A smaller one would show as 0.0%.

struct BudgetPart {
  std::string_view key, title;
  std::string_view loss;  // What follows "loses most to".
  double Budget::*share;
};
inline constexpr std::array<BudgetPart, 8> budget_parts = {{
    {"useful", "useful work", "", &Budget::useful},
    {"imbalance", "uneven work", "uneven work", &Budget::imbalance},
    {"serialisation", "serialisation", "ranks that take turns to wait for each other",
     &Budget::serialisation},
    {"transfer", "transfer", "the cost of communication", &Budget::transfer},
    {"io", "file I/O", "file I/O", &Budget::io},
    {"openmp", "OpenMP", "idle OpenMP threads", &Budget::openmp},
    {"no_cpu", "no CPU", "waiting for a CPU", &Budget::no_cpu},
    {"unrecorded", "unrecorded", "", &Budget::unrecorded},
}};

}  // namespace weft
