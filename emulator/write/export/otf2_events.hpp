// Turns a timeline's calls, regions, messages, samples and counters into OTF2's events.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "emulator/read/otf2/records.hpp"
#include "emulator/timeline/listener.hpp"
#include "emulator/timeline/outline.hpp"
#include "emulator/write/export/group_ranks.hpp"
#include "emulator/write/export/otf2_rows.hpp"

namespace weft {

// OTF2 has no neighbourhood collectives, and Scalasca 2.5 refuses those that make a handle.
bool is_otf2_collective(mpi::Function function);

class Otf2Events : public Listener {
 public:
  // One frame of a path, which comes after its caller's.
  struct Context {
    std::string function, file;
    int line;
    uint32_t caller;
  };

  Otf2Events(const mpi::Run& run, const Outline& outline, Otf2Rows& rows);

  void call_begins(At at, const Call& call) override {
    if (!call.is_shown()) return;
    rows_.enter(at.thread, call.entry, {{call.point.function}},
                context_of(outline_.sites, call.point.site, of_sites_));
  }
  void sample(At at, int64_t time, const Sample& sample) override {
    add_parameter(at, time, otf2::Parameter::sample, sample.cpu_time,
                  context_of(outline_.stacks, sample.stack, of_stacks_));
  }
  void call_ends(At at, const Call& call) override {
    if (!call.is_shown()) return;
    describe_access(at, call);
    rows_.leave_call_or_region(at.thread, call.exit);
    add_counts(at, call.exit);
  }
  void region_begins(At at, const Region& region) override {
    rows_.enter(at.thread, region.begin, {.label = region.label});
  }
  void region_ends(At at, int64_t time, const Region& /*region*/) override {
    rows_.leave_call_or_region(at.thread, time);
  }
  void transfer_starts(At at, int64_t time, const Transfer& transfer) override;
  void transfer_ends(At at, int64_t time, const Transfer& transfer) override;
  void collective_starts(At at, int64_t time, const Collective& part) override {
    add_collective(at, time, part, true);
  }
  void collective_ends(At at, int64_t time, const Collective& part) override {
    add_collective(at, time, part, false);
  }
  void gives_signal(At at, int64_t time, const Signal& signal) override {
    add_partner(at, time, otf2::Parameter::needed_by, signal);
  }
  void needs_signal(At at, int64_t time, const Signal& signal) override {
    add_partner(at, time, otf2::Parameter::needs, signal);
  }
  void value(At at, int64_t time, LabelId label, int64_t value) override;
  void burst_ends(At at, const Burst& burst) override {
    counts_[at.thread] += burst.counts;
    add_counts(at, burst.end);
  }

  const std::vector<Context>& contexts() const { return contexts_; }
  // The metrics are the counters, and then these values.
  size_t counters() const { return counters_; }
  const std::vector<LabelId>& values() const { return values_; }

 private:
  uint32_t context_of(const Site* frame);
  template <class Id>
  uint32_t context_of(const Table<Id, Site>& sites, Id id, std::vector<uint32_t>& known) {
    while (known.size() <= id) known.push_back(context_of(&sites[static_cast<Id>(known.size())]));
    return known[id];
  }
  void add_counts(At at, int64_t time);
  void add_message(At at, int64_t time, Otf2Event::Kind kind, const Transfer& transfer);
  void add_collective(At at, int64_t time, const Collective& part, bool begins);
  void add_other_collective(At at, int64_t time, const Collective& part, bool begins);
  void add_parameter(At at, int64_t time, otf2::Parameter parameter, int64_t value,
                     uint32_t context = Otf2Event::no_context);
  void add_partner(At at, int64_t time, otf2::Parameter parameter, const Signal& signal);
  void add_bytes(At at, int64_t time, int64_t sent, int64_t received);
  void describe_access(At at, const Call& call);

  const Trace& trace_;
  const Outline& outline_;
  std::vector<Context> contexts_;
  absl::flat_hash_map<std::tuple<uint32_t, std::string, std::string>, uint32_t> context_ids_;
  std::vector<uint32_t> of_sites_{Otf2Event::no_context}, of_stacks_{Otf2Event::no_context};
  GroupRanks groups_;
  Otf2Rows& rows_;
  std::vector<Counts> counts_;  // By thread, since its start.
  size_t counters_;
  std::vector<LabelId> values_;
  // By communicator, operation and member.
  absl::flat_hash_map<std::tuple<CommId, uint64_t, int32_t>, uint64_t> collective_requests_;
  uint64_t next_collective_request_ = uint64_t{1} << 62;  // Above those of messages.
};

}  // namespace weft
