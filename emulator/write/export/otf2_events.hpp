// A run's events in OTF2's terms, sorted by thread.
//
// The library keeps a descriptor and megabytes for each thread that is being written. So the events
// wait in one temporary file, and are then written one thread after the other.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "emulator/read/imported_thread.hpp"
#include "emulator/write/export/group_ranks.hpp"

namespace weft {

struct Otf2Event {
  enum class Kind : uint32_t {
    enter,
    leave,
    collective_begin,
    // These have Arguments.
    send,
    isend,
    isend_complete,
    irecv_request,
    recv,
    irecv,
    collective_end,
    collective_request,
    collective_complete,
  };
  struct Arguments {
    uint64_t request = 0;
    int64_t bytes = 0, bytes_in = 0;
    mpi::CommId comm = 0;
    int32_t tag = 0;  // Of a collective: the root, as in a Step.
  };

  int64_t time;
  Kind kind;
  uint32_t subject = 0;  // The region, the peer's rank, or the collective's mpi::Function.

  bool has_arguments() const { return kind >= Kind::send; }
};

class Otf2Events {
 public:
  // A call, or with no function the user's region of that number.
  using Region = std::pair<mpi::Function, uint64_t>;

  Otf2Events(const mpi::Run& run, const fs::path& spill_folder);

  void apply(const Step& step);
  void finish(int64_t time);  // Leaves the regions that are still open.

  const std::vector<Region>& regions() const { return regions_; }
  void for_each(
      uint32_t thread,
      const std::function<void(const Otf2Event&, const Otf2Event::Arguments&)>& take) const;

 private:
  struct Row {
    SpilledBytes events;
    std::vector<uint32_t> open_regions;
    bool waits = false;  // Its latest call completes what it starts.

    void add(const Otf2Event& event, const Otf2Event::Arguments& arguments = {});
    void leave_region(int64_t time);
  };

  void enter_region(Row& row, int64_t time, const Region& region);
  void add_message(Row& row, const Step& step);
  void add_collective(Row& row, const Step& step);

  GroupRanks groups_;
  std::vector<Row> rows_;
  std::vector<Region> regions_;
  absl::flat_hash_map<Region, uint32_t> region_ids_;
  absl::flat_hash_set<uint64_t> message_requests_;  // Those that are active.
  // By communicator, operation and member.
  absl::flat_hash_map<std::tuple<mpi::CommId, uint64_t, uint32_t>, uint64_t> collective_requests_;
  uint64_t next_collective_request_ = uint64_t{1} << 63;  // Above those of messages.
};

}  // namespace weft
