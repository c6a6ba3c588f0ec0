#include "emulator/analysis/report/advice.hpp"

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

  // The longest of the code before the change's point, of the call there, or of the file I/O.
  Instance find_instance(const replay::Change& change) const {
    const bool is_of_call = change.kind == Kind::remove_barrier || change.kind == Kind::overlap;
    const int32_t call = change.point != Point{} ? places_.site_of(change.point) : -1;
    const auto time_of = [&](const Stretch& stretch) -> int64_t {
      const bool is_meant = change.kind == Kind::io
                                ? is_file_io(report_, stretch)
                                : call >= 0 && stretch.call == call &&
                                      stretch.kind == (is_of_call ? "mpi" : "compute");
      return is_meant && stretch.end_ns > stretch.begin_ns ? stretch.time_ns : 0;
    };
    const auto longest = std::ranges::max_element(report_.stretches, {}, time_of);
    if (longest == report_.stretches.end() || time_of(*longest) == 0) return {};
    return {longest->spread.max_rank, longest->begin_ns, longest->end_ns};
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

void add_advice(const Measurement& measured, const ReportPlaces& places, Report& report) {
  const Advisor advisor(measured, places, report);
  for (const auto& [change, gain] : measured.gains) {
    if (gain < report.elapsed_ns / 50) continue;
    const auto [kind, subject] = advisor.describe(change);
    Advice& advice = report.advice.emplace_back(
        Advice{kind,
               fmt::format("{} would save {} ({} of the run).", subject, duration_text(gain),
                           percent_text(ratio(gain, report.elapsed_ns))),
               gain});
    if (change.function != no_stack) {
      advice.function = sampled_function(measured.outline.stacks[change.function]);
    } else {
      advice.instance = advisor.find_instance(change);
    }
  }
  std::ranges::stable_sort(report.advice, std::greater(), &Advice::gain_ns);
}

}  // namespace weft
