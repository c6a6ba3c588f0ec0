#include "emulator/timeline/mark_names.hpp"

#include <cereal/types/set.hpp>

#include "emulator/model/tasks.hpp"
#include "emulator/sites/label_sites.hpp"
#include "emulator/text/text.hpp"
#include "emulator/trace/share.hpp"
#include "emulator/workers/packing.hpp"

namespace weft {
namespace {

struct FoundNames {
  std::set<std::string, std::less<>> regions, instants;
  std::map<std::string, Site> constructs;

  void serialize(auto& archive) { archive(regions, instants, constructs); }
};

class NameFinder {
 public:
  explicit NameFinder(const mpi::Run& run)
      : trace_(run.trace), sites_(run.trace, run.definitions.modules, reported_by_the_main_pass_) {}

  // No thread begins before the trace does, and a clock drifts by a thousandth at most.
  void read(ThreadId thread, int64_t until) {
    const auto reader = trace_.open(thread, {.without_facts = true, .only_marks = true},
                                    reported_by_the_main_pass_);
    std::span<Event> events = reader->read();
    const int64_t first = events.empty() ? 0 : events[0].time;
    for (; !events.empty(); events = reader->read()) {
      for (const Event& event : events) {
        const int64_t since = event.time - first;
        if (since - since / 512 > until) return;
        take(trace_.owner_of(thread), catalog_.find(event.code).rule, event.payload());
      }
    }
  }

  FoundNames found;

 private:
  static void add(std::set<std::string, std::less<>>& names, std::string_view name) {
    if (!names.contains(or_unnamed(name))) names.emplace(or_unnamed(name));
  }

  void take(ProcessId process, Rule rule, Bytes payload) {
    const auto type_label = [&] {
      return place_label(sites_, process, std::string(event::text_after<event::NosvType>(payload)));
    };
    if (rule == Rule::RegionBegin || rule == Rule::TaskBegin) {
      add(found.regions, event::text_after<event::RegionBegin>(payload));
    } else if (rule == Rule::Instant) {
      add(found.instants, event::text_after<event::Instant>(payload));
    } else if (rule == Rule::NosvType || rule == Rule::Nanos6Type) {
      add(found.regions, Tasks::label_of_type(type_label().text, load<uint32_t>(payload)));
    } else if (rule == Rule::OpenmpType) {
      const PlacedLabel label = type_label();
      found.constructs.emplace(or_unnamed(label.text), label.site);
    }
  }

  const Catalog& catalog_ = Catalog::get();
  const Trace& trace_;
  Anomalies reported_by_the_main_pass_;
  Sites sites_;
};

}  // namespace

MarkNames find_mark_names(const mpi::Run& run, int64_t until, Workers& workers) {
  MarkNames names;
  if (run.trace.format != Format::weft) return names;
  NameFinder finder(run);
  for (const ThreadId thread : Share(run.trace, workers).threads) finder.read(thread, until);
  FoundNames all;
  gather(workers, Workers::To::all, std::exchange(finder.found, {}),
         [&](uint32_t /*worker*/, FoundNames& theirs) {
           all.regions.merge(theirs.regions);
           all.instants.merge(theirs.instants);
           all.constructs.merge(theirs.constructs);
         });
  for (const std::string& name : all.regions) names.regions.add(name);
  for (const std::string& name : all.instants) names.instants.add(name);
  for (const auto& [name, site] : all.constructs) names.constructs.add(name);
  names.construct_sites = std::move(all.constructs);
  return names;
}

}  // namespace weft
