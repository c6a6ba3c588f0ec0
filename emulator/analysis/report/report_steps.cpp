#include "emulator/analysis/report/report_steps.hpp"

#include "emulator/text/text.hpp"

namespace weft {

void add_steps(const Measurement& measured, const ReportPlaces& places, Report& report) {
  const auto& [figures, outliers, kinds, batches] = measured.steps;
  if (figures.count == 0) return;
  const int64_t begin = std::max(figures.begin, measured.begin()),
                end = std::min(figures.end, measured.end());
  Steps& steps = report.steps = {
      figures.count,
      figures.median,
      figures.rank,
      places.site_of(figures.marker),
      begin - measured.begin(),
      end - begin,
      measured.end() - end,
      figures.early_median > 0 ? ratio(figures.late_median, figures.early_median) - 1 : 0,
      batches,
      {},
      figures.outlier_count,
      figures.outlier_time};
  for (const auto& [call, count, median] : kinds)
    steps.kinds.push_back({places.site_of(call), count, median});
  for (const TimeSteps::Outlier& own : outliers)
    steps.outliers.push_back(
        {own.index, own.time, own.begin, own.excess > 0 ? places.stretches[own.activity] : -1,
         own.excess, own.partner != no_thread ? measured.run.trace.rank_of(own.partner) : no_rank});
}

}  // namespace weft
