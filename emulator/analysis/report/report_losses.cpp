#include "emulator/analysis/report/report_losses.hpp"

#include "emulator/analysis/report/stretch_names.hpp"
#include "emulator/text/text.hpp"

namespace weft {
namespace {

using Kind = replay::Change::Kind;

class Advisor {
 public:
  Advisor(const Measurement& measured, const ReportPlaces& places, const Report& report)
      : outline_(measured.outline), places_(places), report_(report) {}

  // Its kind, and the words that come before "would save".
  std::pair<const char*, std::string> describe(const replay::Change& change) const {
    switch (change.kind) {
      case Kind::balance:
        return {"balance",
                fmt::format("Balancing the work of {} over the {}", name_code(change.point),
                            is_mpi(change.point.function) ? "ranks" : "threads")};
      case Kind::balance_turns:
        return {"balance", fmt::format("Having {} take equally long on all ranks each time",
                                       name_code(change.point))};
      case Kind::speed_up:
        return {"speed_up", fmt::format("Making {} twice as fast",
                                        change.function != no_stack ? name_function(change.function)
                                                                    : name_code(change.point))};
      case Kind::parallelise:
        return {"parallelise",
                fmt::format("Sharing {} among OpenMP's threads", name_code(change.point))};
      case Kind::remove_barrier:
        return {"remove_barrier", fmt::format("Dropping {}, if the program is right without it,",
                                              name_call(change.point))};
      case Kind::overlap:
        return {"overlap",
                fmt::format(
                    "Overlapping {} with the code after it, if that code does not need its result,",
                    name_call(change.point))};
      case Kind::network:
        return {"network", "Transfers that take half the time, as on a better network,"};
      case Kind::bind:
        return {"bind", "Giving each rank and thread a CPU of its own"};
      case Kind::io:
        return {"io", "Taking the file I/O out of the run, or hiding it behind other work,"};
      case Kind::locks:
        return {"locks", "Doing without OpenMP's locks and critical sections"};
      default:
        return {"progress", "One-sided calls that do not need their target to call MPI"};
    }
  }

 private:
  std::string name_call(Point point) const {
    return weft::describe(report_.sites[places_.site_of(point)]);
  }

  std::string name_function(StackId stack) const {
    const std::string function = sampled_function(outline_.stacks[stack]);
    return fmt::format("`{}`", function);
  }

  // By the function that the late ranks spend longer in, if the samples prove one.
  std::string name_code(Point to) const {
    const auto ends_there = [&, call = places_.site_of(to)](const Stretch& stretch) {
      return stretch.kind == "compute" && stretch.call == call;
    };
    int64_t caused = 0, time = 0;
    for (const Stretch& stretch : report_.stretches) {
      caused += ends_there(stretch) ? stretch.caused_ns : 0;
      time += ends_there(stretch) ? stretch.time_ns : 0;
    }
    std::map<std::string_view, int64_t> times;
    for (const CodeCause& code : report_.code_causes) {
      if (ends_there(report_.stretches[code.stretch])) times[code.function] += code.time_ns;
    }
    for (const CodeCause& code : report_.code_causes) {
      if (ends_there(report_.stretches[code.stretch]) && !code.function.empty() &&
          !code.call_path.empty() && times[code.function] * 3 > caused * 2)
        return describe_code(code.function, std::span(code.call_path).first(1));
    }
    // A change is to all that ends there, in whichever region and after whichever call.
    const auto longest = std::ranges::find_if(report_.stretches, ends_there);
    if (longest == report_.stretches.end() || longest->time_ns * 10 < time * 9)
      return "the code before " + name_call(to);
    return weft::describe(report_, *longest);
  }

  const Outline& outline_;
  const ReportPlaces& places_;
  const Report& report_;
};

}  // namespace

// A library such as HDF5 makes the calls, and the program's own line says more.
FileSite file_site_at(const Outline& outline, Point point) {
  const Site& innermost = outline.sites[point.site];
  const Site* shown = &innermost;
  while (shown->line == 0 && shown->caller != nullptr) shown = shown->caller.get();
  if (shown->line == 0) shown = &innermost;
  const std::string function(name_of(point.function));
  const std::string place = shown == &innermost ? outline.site_names[point.site]
                                                : site_text(shown->place, shown->function);
  return {{},
          function,
          shown->place,
          point.site != no_site ? function + " at " + place : function,
          call_path_of(innermost)};
}

void add_openmp(const Measurement& measured, const ReportPlaces& places, Report& report) {
  const Outline& outline = measured.outline;
  std::map<SiteId, ParallelRegion> regions;
  std::map<std::pair<uint64_t, uint64_t>, SerialPart> parts;
  for (const ProcessId process : places.processes) {
    int64_t team = 1;
    for (const auto& [site, own] : measured.openmp[process].regions) {
      ParallelRegion& region = regions[site];
      region = {outline.sites[site].place,
                region.count + own.count,
                std::max(region.threads, own.threads),
                region.time_ns + own.time,
                region.imbalance_ns,
                region.lock_ns};
      team = std::max(team, own.threads);
    }
    for (uint32_t id = 0; const StateTimes::OfActivity& own : measured.times.activities[process]) {
      const Activity& activity = outline[ActivityId{id++}];
      const auto region = regions.find(activity.from.site);
      if (activity.kind != Activity::Kind::openmp || region == regions.end()) continue;
      const bool is_lock = activity.to.function == function_of(Construct::critical) ||
                           activity.to.function == function_of(Construct::lock);
      (is_lock ? region->second.lock_ns : region->second.imbalance_ns) += own.blocked;
    }
    for (const auto& [ends, time] : measured.openmp[process].serial) {
      SerialPart& part = parts.try_emplace(ends, SerialPart{-1}).first->second;
      part.time_ns += time;
      part.idle_ns += time * (team - 1);
    }
  }
  for (const auto& [site, region] : regions) report.parallel_regions.push_back(region);
  std::ranges::stable_sort(report.parallel_regions, std::greater(), &ParallelRegion::time_ns);
  // Of a part's stretches, which differ in their regions, the longest comes first.
  for (size_t id = 0; const Activity& activity : outline.activities.all()) {
    const auto stretch = static_cast<uint32_t>(places.stretches[id++]);
    const auto part = parts.find({activity.from.key(), activity.to.key()});
    if (activity.kind == Activity::Kind::compute && part != parts.end() &&
        stretch < static_cast<uint32_t>(part->second.stretch))
      part->second.stretch = static_cast<int32_t>(stretch);
  }
  for (const auto& [ends, part] : parts) {
    if (part.idle_ns > 0 && part.stretch >= 0) report.serial_parts.push_back(part);
  }
  std::ranges::stable_sort(report.serial_parts, std::greater(), &SerialPart::idle_ns);
}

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

void add_advice(const Measurement& measured, const ReportPlaces& places, Report& report) {
  const Advisor advisor(measured, places, report);
  for (const auto& [change, gain] : measured.gains) {
    if (gain < report.elapsed_ns / 50) continue;
    const auto [kind, subject] = advisor.describe(change);
    report.advice.push_back(
        {kind,
         fmt::format("{} would save {} ({} of the run).", subject, duration_text(gain),
                     percent_text(ratio(gain, report.elapsed_ns))),
         gain});
  }
  std::ranges::stable_sort(report.advice, std::greater(), &Advice::gain_ns);
}

}  // namespace weft
