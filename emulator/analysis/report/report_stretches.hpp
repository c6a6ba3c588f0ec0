// The report's tables of stretches, the critical path, and the waits with their causes.
#pragma once

#include "emulator/analysis/report/report_counts.hpp"
#include "emulator/analysis/report/report_places.hpp"

namespace weft {

// A process's table ends with the last item that it has.
template <class Items>
auto item_of(const Items& items, size_t index) {
  return index < items.size() ? items[index] : typename Items::value_type{};
}

// `times` are in the order of the report's `by_rank`.
Spread spread_of(const std::vector<int64_t>& times, const Report& report);

// Returns what `places` lacks so far: the stretch of each activity.
std::vector<int32_t> add_stretches_and_waits(const Measurement& measured,
                                             const ReportPlaces& places, const ReportCounts& counts,
                                             Anomalies& anomalies, Report& report);

}  // namespace weft
