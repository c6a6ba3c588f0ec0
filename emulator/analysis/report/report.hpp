// Why a run takes as long as it does.
#pragma once

#include "emulator/analysis/report/whole_run.hpp"
#include "emulator/sites/site.hpp"
#include "emulator/trace/identity.hpp"

namespace weft {

struct Measurement;
class Anomalies;

constexpr int32_t report_schema = 1;

#define WEFT_ANSWER "emulator/analysis/report/report.def"
#include "emulator/text/declare_answer.inc"

// The region of a stretch that sums those of many short regions.
constexpr const char* other_regions = "(other regions)";

inline bool is_sampled_whole(const Report& report) {
  return report.sampling.rate > 0 && report.sampling.missing.empty();
}

// Its index in `by_rank`, unless the report leaves it out.
std::optional<size_t> row_of_rank(const Report& report, int32_t rank);

Report make_report(const Measurement& measurement, Anomalies& anomalies);

}  // namespace weft
