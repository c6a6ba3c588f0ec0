// A run's events in OTF2's terms, sorted by thread.
//
// The library keeps a descriptor and megabytes for each thread that is being written. So the events
// wait in one temporary file, and are then written one thread after the other.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "emulator/read/imported_thread.hpp"
#include "emulator/timeline/things.hpp"

namespace weft {

struct Otf2Event {
  enum class Kind : uint32_t {
    enter,
    leave,
    collective_begin,
    fork,
    join,
    team_begin,
    team_end,
    acquire_lock,
    release_lock,
    // These have Arguments.
    parameter,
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
    int64_t bytes = 0, bytes_in = 0;  // Of a metric or a parameter: its value.
    CommId comm{};
    int32_t tag = 0;  // Of a collective: the root, as the call names it.
  };

  static constexpr uint32_t no_context = UINT32_MAX;

  int64_t time;
  Kind kind;
  // The region, the metric, the parameter, the peer's rank, a collective's function, the fork or
  // the lock.
  uint32_t subject = 0;
  uint32_t context = no_context;  // The path of a call or a sample; a lock's count of acquisitions.

  bool has_arguments() const { return kind >= Kind::parameter; }
};

// A call, an OpenMP construct at its site, or the user's region; with none of them, the thread.
struct Otf2Region {
  Point point;
  LabelId label = no_label;

  bool is_construct() const {
    return point.function != mpi::Function::none && !is_mpi(point.function);
  }
};

class Otf2Rows {
 public:
  using Take = std::function<void(const Otf2Event&, const Otf2Event::Arguments&)>;

  Otf2Rows(size_t threads, const fs::path& spill_folder)
      : rows_(threads, {SpilledBytes(std::make_shared<SpillFile>(spill_folder))}) {}

  // An event is no earlier than the thread's last.
  void add(ThreadId thread, Otf2Event event, const Otf2Event::Arguments& arguments = {});
  // The events of `after` follow the region's Leave.
  void enter(ThreadId thread, int64_t time, Otf2Region region,
             uint32_t context = Otf2Event::no_context, std::vector<Otf2Event> after = {});
  // OTF2 has one stack, so a region that ends below another is left with that one.
  void leave_call_or_region(ThreadId thread, int64_t time) { leave(thread, time, false); }
  void leave_construct(ThreadId thread, int64_t time) { leave(thread, time, true); }
  void leave_all(int64_t time);

  const std::vector<Otf2Region>& regions() const { return regions_; }
  void for_each(ThreadId thread, const Take& take) const;

 private:
  static constexpr uint32_t root = 0;  // The first region.

  struct OpenRegion {
    uint32_t id;
    std::vector<Otf2Event> after;
    bool has_ended = false;
  };
  struct Row {
    SpilledBytes events;
    std::vector<OpenRegion> open;
    int64_t time = 0;
    bool is_in_team = false;  // And in no root.
  };

  void leave(ThreadId thread, int64_t time, bool is_construct);
  void leave_innermost(ThreadId thread, int64_t time);

  std::vector<Row> rows_;
  std::vector<Otf2Region> regions_{{}};
  absl::flat_hash_map<std::pair<uint64_t, LabelId>, uint32_t> region_ids_;
};

}  // namespace weft
