// Why a run takes as long as it does. The members are the keys of `weft report --json`.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace weft {

struct Measurement;
class Anomalies;

// Of a time, across the ranks.
struct Spread {
  int64_t min_ns = 0, mean_ns = 0, max_ns = 0;
  int32_t min_rank = 0, max_rank = 0;
};

struct Usage {
  int64_t calls = 0, time_ns = 0, blocked_ns = 0;
  int64_t bytes = 0, bytes_sent = 0, bytes_received = 0;
  Spread spread;
};

struct SiteUsage : Usage {
  std::string function, site, caller, path;
  int line = 0;
};

// `calls` and `time_ns` are the region's own, and the bytes those of the MPI calls in it.
struct RegionUsage : Usage {
  int64_t mpi_calls = 0, mpi_ns = 0;
};

struct RankUsage {
  int32_t rank = 0;
  std::string host;
  int64_t running_ns = 0, overhead_ns = 0, blocked_ns = 0, unrecorded_ns = 0;
  int64_t calls = 0, time_ns = 0, bytes = 0, critical_ns = 0;
};

// An Activity. Calls are indices into `sites`, or -1 for a thread's start or end.
struct Stretch {
  std::string kind;  // "compute", "mpi" or "paused".
  int32_t from_call = -1, call = -1;
  std::string from_site, site, region;
  int64_t time_ns = 0, blocked_ns = 0;  // The first is without the second.
  int64_t critical_ns = 0;
  int64_t caused_ns = 0;  // The waiting that it causes.
  Spread spread;
  std::vector<int64_t> time_ns_by_rank;  // In the order of `by_rank`.
  // Its longest instance on the rank with the most time.
  int64_t begin_ns = 0, end_ns = 0;
};

struct WaitUsage {
  std::string kind;
  int32_t rank = 0, caused_by_rank = 0;
  int32_t call = 0;  // In `sites`.
  std::string function, site;
  int64_t time_ns = 0, count = 0;
  int32_t cause = 0;  // The stretch with the largest share.
  std::string cause_site;
  int64_t cause_ns = 0;
  // Of the longest instance.
  int32_t waited_for_rank = 0;
  int64_t begin_ns = 0, end_ns = 0;
};

// A rank's part in a stretch.
struct Portion {
  int32_t rank = 0, stretch = 0;
  std::string site;
  int64_t time_ns = 0;
};

struct SizeClass {
  int64_t min_bytes = 0, max_bytes = 0, messages = 0, bytes = 0;
};

struct Traffic {
  int32_t from = 0, to = 0;
  int64_t messages = 0, bytes = 0;
};

struct MessageTotals {
  int64_t matched = 0, unmatched_sends = 0, unmatched_receives = 0, bytes = 0;
  std::vector<SizeClass> sizes;
  std::vector<Traffic> traffic;
};

struct Efficiency {
  double parallel = 0, load_balance = 0, communication = 0;
  std::optional<double> openmp, hybrid, serialisation, transfer;
};

struct Factor {
  std::string name;
  double value;
};
// Those that apply, each before its parts.
std::vector<Factor> factors_of(const Efficiency& efficiency);
std::string title_of_factor(const std::string& name);

struct TracerCost {
  int64_t time_ns = 0;  // On the rank that pays most.
  double fraction = 0;
  bool distorts = false;
};

// A sentence or two, and where on the timeline to look; the rank is -1 for nowhere.
struct Finding {
  std::string text;
  int32_t rank = -1;
  int64_t begin_ns = 0, end_ns = 0;
};

struct Report {
  static constexpr int current_schema = 1;
  int schema = current_schema;
  std::string trace, program;
  int32_t ranks = 0;
  int64_t begin_ns = 0, elapsed_ns = 0;
  bool complete = true;
  bool partial = false;  // Of a window, or of some ranks.
  std::vector<Finding> findings;
  Efficiency efficiency;
  TracerCost tracer;
  std::vector<RankUsage> by_rank;
  std::map<std::string, Usage> families, functions, files;
  std::map<std::string, RegionUsage> regions;
  std::vector<SiteUsage>
      sites;  // In the order of their first call, on the first rank to call them.
  MessageTotals messages;
  std::map<std::string, int64_t> wait_kinds;
  // The largest first.
  std::vector<Stretch> stretches;
  std::vector<WaitUsage> waits;
  std::vector<Portion> wait_causes, critical_path;
};

Report make_report(const Measurement& measurement, Anomalies& anomalies);

}  // namespace weft
