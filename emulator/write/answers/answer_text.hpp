// Lays out the answers of report, inspect, check, diff, scaling, replay and runs.
#pragma once

#include "emulator/analysis/check/verdict.hpp"
#include "emulator/analysis/diff/comparison.hpp"
#include "emulator/analysis/inspect/snapshot.hpp"
#include "emulator/analysis/runs/run_list.hpp"
#include "emulator/analysis/scaling/scaling.hpp"
#include "emulator/trace/selection.hpp"
#include "emulator/write/answers/page.hpp"

namespace weft {

namespace replay {
struct Prediction;
}

void lay_out(const replay::Prediction& prediction, Page& page);
void lay_out(const RunList& list, Page& page);
void lay_out(const Report& report, Page& page);
void lay_out(const Snapshot& snapshot, const Selection& selection, Page& page);
void lay_out(const Verdict& verdict, Page& page);
void lay_out(const Comparison& comparison, Page& page);
void lay_out(const Scaling& scaling, Page& page);

}  // namespace weft
