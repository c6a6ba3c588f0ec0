#include "emulator/analysis/report/report.hpp"

#include <numeric>

#include "emulator/analysis/report/advice.hpp"
#include "emulator/analysis/report/budget.hpp"
#include "emulator/analysis/report/efficiencies.hpp"
#include "emulator/analysis/report/findings.hpp"
#include "emulator/analysis/report/report_code.hpp"
#include "emulator/analysis/report/report_counts.hpp"
#include "emulator/analysis/report/report_openmp.hpp"
#include "emulator/analysis/report/report_steps.hpp"
#include "emulator/analysis/report/report_stretches.hpp"
#include "emulator/text/text.hpp"

namespace weft {
namespace {

// In the order of their ranks.
std::vector<ProcessId> chosen_processes(const Trace& trace, const Selection& selection) {
  std::vector<ProcessId> processes;
  for (const ProcessId process : trace.processes.ids()) {
    const Rank rank = trace.processes[process].world_rank;
    if (rank >= 0 && selection.has_rank(rank)) processes.push_back(process);
  }
  std::ranges::sort(processes, {},
                    [&](ProcessId process) { return trace.processes[process].world_rank; });
  if (processes.empty()) throw Refusal("{} has nothing of the chosen ranks", trace.folder.string());
  return processes;
}

class ReportBuilder {
 public:
  ReportBuilder(const Measurement& measured, Anomalies& anomalies)
      : measured_(measured),
        trace_(measured.run.trace),
        profile_(measured.profile),
        activities_(measured.outline.activities.all()),
        anomalies_(anomalies),
        processes_(chosen_processes(trace_, measured.window)),
        counts_(measured, processes_, anomalies) {}

  Report build() && {
    report_.trace = trace_.folder.string();
    report_.run = identity_of(trace_);
    for (const auto& build : measured_.run.definitions.builds) report_.binaries.insert(build);
    report_.ranks = measured_.window.ranks.empty() ? trace_.rank_count
                                                   : static_cast<int32_t>(processes_.size());
    report_.partial = !measured_.window.is_all();
    report_.whole = measured_.window.is_whole;
    report_.begin_ns = measured_.begin();
    report_.elapsed_ns = measured_.end() - measured_.begin();
    add_ranks();
    add_calls();
    add_messages();
    ReportPlaces places{processes_, {}, [this](Point point) { return site_of(point); }};
    const std::vector<int32_t> stretch_ids =
        add_stretches_and_waits(measured_, places, counts_, anomalies_, report_);
    places.stretches = stretch_ids;
    add_code(measured_, processes_, stretch_ids, report_);
    add_regions_and_files();
    add_file_sites();
    add_threads();
    counts_.fill(report_);
    add_efficiencies(measured_, processes_, report_);
    add_tracer_cost(measured_, processes_, report_);
    add_budget(measured_, processes_, report_);
    add_openmp(measured_, places, report_);
    add_steps(measured_, places, report_);
    add_advice(measured_, places, report_);
    add_whole_run();
    name_programs();
    add_setup();
    report_.complete = is_complete(trace_, anomalies_);
    report_.findings = find_findings(report_, trace_);
    if (std::string advice = advice_on_lines(measured_, report_); !advice.empty())
      report_.findings.push_back({std::move(advice)});
    return std::move(report_);
  }

 private:
  // `tally_of` takes a process.
  Usage usage_of(auto tally_of) const {
    Tally sum;
    std::vector<int64_t> times;
    for (const ProcessId process : processes_) {
      const Tally tally = tally_of(process);
      sum += tally;
      times.push_back(tally.time);
    }
    return {sum.calls,
            sum.time,
            0,
            sum.sent + sum.received,
            sum.sent,
            sum.received,
            spread_of(times, report_)};
  }

  void add_ranks() {
    blocked_.resize(activities_.size());
    for (const ProcessId process : processes_) {
      const ThreadId main = measured_.outline.bounds.main_thread(process);
      const auto [running, overhead, blocked, unrecorded] =
          measured_.times.threads[main].states.times;
      Tally sum;
      for (const Tally& tally : profile_.processes[process].calls) sum += tally;
      report_.by_rank.push_back({trace_.processes[process].world_rank, trace_.loom_of(main).name,
                                 running, overhead, blocked, unrecorded, sum.calls, sum.time,
                                 sum.sent + sum.received});
      counts_.fill(report_.by_rank.back(), process);
      for (size_t id = 0; id < measured_.times.activities[process].size(); ++id)
        blocked_[id] += measured_.times.activities[process][id].blocked;
      for (const ThreadId thread : trace_.threads_of(process)) {
        const ByState& other = measured_.times.threads[thread].states;
        const int64_t in_mpi = other[State::overhead] + other[State::blocked];
        if (in_mpi <= std::max(overhead + blocked, report_.elapsed_ns / 20)) continue;
        anomalies_.add(Anomaly::threads,
                       fmt::format("{} is in MPI longer than its main thread, but the states and "
                                   "efficiencies count only the main thread",
                                   trace_.thread_name(thread)));
      }
    }
  }

  void add_threads() {
    for (const ProcessId process : processes_) {
      for (int32_t number = 0; const ThreadId thread : trace_.threads_of(process)) {
        ThreadStates& row = report_.threads.emplace_back(
            ThreadStates{trace_.rank_of(thread), ++number, trace_.threads[thread].tid});
        for (size_t state = 0; state < extrae::states.size(); ++state) {
          const int64_t time = measured_.row_states[thread][state];
          if (time > 0) row.states[std::string(extrae::states[state].label)] = time;
        }
      }
    }
  }

  void add_whole_run() {
    report_.kept_from_ns = trace_.kept_from;
    report_.whole_run = measured_.whole_run;
    if (measured_.window.from != 0 || measured_.window.to != never) return;
    WholeRun& whole = report_.whole_run.emplace();
    for (const auto& [name, usage] : report_.functions)
      whole.functions[name] = {usage.calls, usage.time_ns, usage.bytes};
    for (const SiteUsage& site : report_.sites) {
      if (site.calls > 0)
        whole.sites.push_back({{site.calls, site.time_ns, site.bytes},
                               site.function,
                               site.site,
                               site.name,
                               site.call_path});
    }
    std::ranges::stable_sort(whole.sites, std::greater(), &SiteTotals::time_ns);
    for (const CodeUsage& code : report_.code)
      whole.code.push_back({code.function, code.site, code.time_ns});
  }

  void name_programs() {
    for (const ProgramUsage& program : report_.programs)
      report_.program += (report_.program.empty() ? "" : ", ") + program.name;
    if (report_.programs.size() == 1)
      report_.program = fs::path(trace_.processes[processes_[0]].program).filename();
  }

  void add_setup() {
    report_.mpi = trace_.processes[processes_[0]].mpi_library;
    std::set<int32_t> counts;
    for (const ProcessId process : processes_)
      counts.insert(trace_.processes[process].allowed_cpus);
    counts.erase(0);
    report_.cpus_a_rank.assign(counts.begin(), counts.end());
  }

  Usage usage_of_points(const std::vector<uint32_t>& ids) const {
    Usage usage = usage_of([&](ProcessId process) {
      Tally sum;
      for (const uint32_t id : ids) sum += item_of(profile_.processes[process].calls, id);
      return sum;
    });
    for (const uint32_t id : ids) {
      const auto found = blocked_at_.find(profile_.points[id].key());
      usage.blocked_ns += found != blocked_at_.end() ? found->second : 0;
    }
    // The gaps in a loop of polls are blocked too, but in no call.
    usage.blocked_ns = std::min(usage.blocked_ns, usage.time_ns);
    return usage;
  }

  int32_t site_of(Point point, const Usage& usage = {}) {
    if (point.function == mpi::Function::none || point.function == function_of(Construct::idle))
      return -1;
    const auto [found, is_new] = site_ids_.try_emplace(point.key(), report_.sites.size());
    const Site& site = measured_.outline.sites[point.site];
    if (is_new)
      report_.sites.push_back({usage, std::string(name_of(point.function)), site.place,
                               site.function, site.path, site.line, site.build_id,
                               static_cast<int64_t>(site.offset), call_path_of(site),
                               measured_.outline.site_names[point.site]});
    return found->second;
  }

  void add_calls() {
    for (size_t id = 0; id < blocked_.size(); ++id)
      blocked_at_[activities_[id].to.key()] += blocked_[id];
    std::vector<uint32_t> order(profile_.points.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](uint32_t id) { return profile_.first_uses[id]; });
    std::map<std::string, std::vector<uint32_t>> of_function, of_family;
    for (const mpi::FamilySpec& family : mpi::families) of_family[std::string(family.name)];
    for (const uint32_t id : order) {
      const mpi::FunctionSpec& spec = mpi::spec_of(profile_.points[id].function);
      of_function[std::string(spec.name())].push_back(id);
      of_family[std::string(mpi::spec_of(spec.family).name)].push_back(id);
      site_of(profile_.points[id], usage_of_points({id}));
    }
    for (const auto& [name, ids] : of_function) report_.functions[name] = usage_of_points(ids);
    for (const auto& [name, ids] : of_family) report_.families[name] = usage_of_points(ids);
  }

  void add_regions_and_files() {
    const auto& names = measured_.outline.labels;
    std::vector<int64_t> blocked(names.size());
    for (size_t id = 0; id < blocked_.size(); ++id) blocked[activities_[id].region] += blocked_[id];
    for (const LabelId id : names.ids()) {
      Tally mpi;
      RegionUsage region{usage_of([&](ProcessId process) {
        const Profile::OfRegion own = item_of(profile_.processes[process].regions, id);
        mpi += own.mpi;
        return Tally{own.entries, own.time, own.mpi.sent, own.mpi.received};
      })};
      region.mpi_calls = mpi.calls;
      region.mpi_ns = mpi.time;
      region.blocked_ns = blocked[id];
      counts_.fill(region, id);
      if (region.calls > 0 || region.time_ns > 0) report_.regions[names[id]] = region;
    }
    const auto& files = measured_.outline.files;
    for (const FileId id : files.ids()) {
      const Usage usage = usage_of(
          [&](ProcessId process) { return item_of(profile_.processes[process].files, id); });
      if (usage.calls > 0) report_.files[files[id]] = usage;
    }
  }

  void add_file_sites() {
    std::map<uint64_t, Profile::FileSite> all;
    for (const ProcessId process : processes_) {
      for (const auto& [point, own] : profile_.processes[process].file_sites) {
        Profile::FileSite& known = all.try_emplace(point, own).first->second;
        known.has_other_files =
            known.has_other_files || own.has_other_files || known.file != own.file;
      }
    }
    for (const auto& entry : all) {
      FileSite& site =
          report_.file_sites.emplace_back(file_site_at(measured_.outline, Point::of(entry.first)));
      static_cast<Usage&>(site) = usage_of([&](ProcessId process) {
        const auto& own = profile_.processes[process].file_sites;
        return own.contains(entry.first) ? own.at(entry.first).tally : Tally{};
      });
      site.file = measured_.outline.files[entry.second.file];
      site.has_other_files = entry.second.has_other_files;
    }
    std::ranges::stable_sort(report_.file_sites, std::greater(), &FileSite::time_ns);
  }

  void add_messages() {
    MessageTotals& messages =
        report_.messages = {profile_.matched, profile_.unmatched_sends, profile_.unmatched_receives,
                            profile_.partner_dropped};
    for (size_t bits = 0; bits < profile_.sizes.size(); ++bits) {
      const auto [count, bytes] = profile_.sizes[bits];
      const uint64_t limit = uint64_t{1} << bits;
      if (count > 0)
        messages.sizes.push_back(
            {static_cast<int64_t>(limit / 2), static_cast<int64_t>(limit - 1), count, bytes});
      messages.bytes += bytes;
    }
    for (const auto& [pair, flow] : profile_.traffic)
      messages.traffic.push_back({pair.first, pair.second, flow.messages, flow.bytes});
    std::ranges::sort(messages.traffic, {},
                      [](const Traffic& flow) { return std::pair(flow.from, flow.to); });
  }

  const Measurement& measured_;
  const Trace& trace_;
  const Profile::Sums& profile_;
  const std::vector<Activity>& activities_;
  Anomalies& anomalies_;
  std::vector<ProcessId> processes_;  // In the order of `by_rank`.
  ReportCounts counts_;
  Report report_;
  std::vector<int64_t> blocked_;                       // By activity.
  absl::flat_hash_map<uint64_t, int64_t> blocked_at_;  // By point.
  absl::flat_hash_map<uint64_t, int32_t> site_ids_;
};

}  // namespace

std::optional<size_t> row_of_rank(const Report& report, int32_t rank) {
  const auto found = std::ranges::lower_bound(report.by_rank, rank, {}, &RankUsage::rank);
  if (found == report.by_rank.end() || found->rank != rank) return std::nullopt;
  return static_cast<size_t>(found - report.by_rank.begin());
}

Report make_report(const Measurement& measurement, Anomalies& anomalies) {
  return ReportBuilder(measurement, anomalies).build();
}

}  // namespace weft
