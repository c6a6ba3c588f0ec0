// A run's events in OTF2's terms, sorted by thread.
//
// The library keeps a descriptor and megabytes for each thread that is being written. So the events
// wait in one temporary file, and are then written one thread after the other.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "emulator/read/imported_thread.hpp"
#include "emulator/timeline/listener.hpp"
#include "emulator/timeline/outline.hpp"
#include "emulator/write/export/group_ranks.hpp"

namespace weft {

struct Otf2Event {
  enum class Kind : uint32_t {
    enter,
    leave,
    collective_begin,
    // These have Arguments.
    sample,
    send,
    isend,
    isend_complete,
    irecv_request,
    recv,
    irecv,
    collective_end,
    collective_request,
    collective_complete,
    metric,
  };
  struct Arguments {
    uint64_t request = 0;
    int64_t bytes = 0, bytes_in = 0;  // Of a metric or a sample: its value.
    CommId comm{};
    int32_t tag = 0;  // Of a collective: the root, as the call names it.
  };

  static constexpr uint32_t no_context = UINT32_MAX;

  int64_t time;
  Kind kind;
  uint32_t subject = 0;  // The region, the metric, the peer's rank, or a collective's function.
  uint32_t context = no_context;  // The path of a call or a sample.

  bool has_arguments() const { return kind >= Kind::sample; }
};

// OTF2 has no neighbourhood collectives, and Scalasca 2.5 refuses those that make a handle.
bool is_otf2_collective(mpi::Function function);

class Otf2Events : public Listener {
 public:
  // A call, or with no function the user's region of that number, or with neither the thread.
  using Code = std::pair<mpi::Function, LabelId>;

  // One frame of a path, which comes after its caller's.
  struct Context {
    std::string function, file;
    int line;
    uint32_t caller;
  };

  Otf2Events(const mpi::Run& run, const Outline& outline, const fs::path& spill_folder);

  void call_begins(At at, const Call& call) override {
    if (!call.is_shown()) return;
    enter_region(rows_[at.thread], call.entry, {call.point.function, no_label},
                 context_of(outline_.sites, call.point.site, of_sites_));
  }
  void sample(At at, int64_t time, const Sample& sample) override {
    rows_[at.thread].add(
        {time, Otf2Event::Kind::sample, 0, context_of(outline_.stacks, sample.stack, of_stacks_)},
        {.bytes = sample.cpu_time});
  }
  void call_ends(At at, const Call& call) override {
    if (!call.is_shown()) return;
    rows_[at.thread].leave_region(call.exit);
    add_counts(rows_[at.thread], call.exit);
  }
  void region_begins(At at, const Region& region) override {
    enter_region(rows_[at.thread], region.begin, {mpi::Function::none, region.label});
  }
  void region_ends(At at, int64_t time, const Region& /*region*/) override {
    rows_[at.thread].leave_region(time);
  }
  void transfer_starts(At at, int64_t time, const Transfer& transfer) override;
  void transfer_ends(At at, int64_t time, const Transfer& transfer) override;
  void collective_starts(At at, int64_t time, const Collective& part) override {
    add_collective(at, time, part, true);
  }
  void collective_ends(At at, int64_t time, const Collective& part) override {
    add_collective(at, time, part, false);
  }
  void value(At at, int64_t time, LabelId label, int64_t value) override;
  void burst_ends(At at, const Burst& burst) override {
    rows_[at.thread].counts += burst.counts;
    add_counts(rows_[at.thread], burst.end);
  }
  void leave_all(int64_t time);

  const std::vector<Code>& regions() const { return regions_; }
  const std::vector<Context>& contexts() const { return contexts_; }
  // The metrics are the counters, and then these values.
  size_t counters() const { return counters_; }
  const std::vector<LabelId>& values() const { return values_; }
  void for_each(
      ThreadId thread,
      const std::function<void(const Otf2Event&, const Otf2Event::Arguments&)>& take) const;

 private:
  static constexpr uint32_t root = 0;  // The first region.

  struct Row {
    SpilledBytes events;
    std::vector<uint32_t> open_regions;  // OTF2 has one stack for calls and regions.
    Counts counts;                       // Since its start.

    void add(const Otf2Event& event, const Otf2Event::Arguments& arguments = {});
    void leave_region(int64_t time);
  };

  uint32_t context_of(const Site* frame);
  template <class Id>
  uint32_t context_of(const Table<Id, Site>& sites, Id id, std::vector<uint32_t>& known) {
    while (known.size() <= id) known.push_back(context_of(&sites[static_cast<Id>(known.size())]));
    return known[id];
  }
  void enter_region(Row& row, int64_t time, const Code& code,
                    uint32_t context = Otf2Event::no_context);
  void add_counts(Row& row, int64_t time) const;
  void add_message(At at, int64_t time, Otf2Event::Kind kind, const Transfer& transfer);
  void add_collective(At at, int64_t time, const Collective& part, bool begins);

  const Outline& outline_;
  std::vector<Context> contexts_;
  absl::flat_hash_map<std::tuple<uint32_t, std::string, std::string>, uint32_t> context_ids_;
  std::vector<uint32_t> of_sites_{Otf2Event::no_context}, of_stacks_{Otf2Event::no_context};
  GroupRanks groups_;
  std::vector<Row> rows_;
  size_t counters_;
  std::vector<LabelId> values_;
  std::vector<Code> regions_{{mpi::Function::none, no_label}};
  absl::flat_hash_map<Code, uint32_t> region_ids_;
  // By communicator, operation and member.
  absl::flat_hash_map<std::tuple<CommId, uint64_t, int32_t>, uint64_t> collective_requests_;
  uint64_t next_collective_request_ = uint64_t{1} << 63;  // Above those of messages.
};

}  // namespace weft
