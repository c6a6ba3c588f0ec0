// Counts calls, time and bytes: by call site, user region, file, message size and pair of ranks.
#pragma once

#include "emulator/timeline/spans.hpp"
#include "emulator/trace/selection.hpp"

namespace weft {

struct Tally {
  int64_t calls = 0, time = 0, sent = 0, received = 0;

  Tally& operator+=(const Tally& more) {
    calls += more.calls;
    time += more.time;
    sent += more.sent;
    received += more.received;
    return *this;
  }
};

// The item at an index, made if the vector is shorter.
template <class Item>
Item& grown(std::vector<Item>& items, size_t index) {
  if (index >= items.size()) [[unlikely]]
    items.resize(index + 1);
  return items[index];
}

// Calls and messages count where they start, and time as far as it is in the window.
class Profile {
 public:
  Profile(const Trace& trace, const Selection& selection);

  void apply(const Step& step);
  // Ends what is still open.
  void finish(int64_t time);

  struct Region {
    int64_t entries = 0, time = 0;
    Tally mpi;  // Inner regions count in all of these.
  };
  struct OfProcess {
    std::vector<Tally>
        calls;  // By index of `points`. A call inside another counts only for itself.
    std::vector<Region> regions;
    std::vector<Tally> files;
    int64_t flush_time = 0, marks = 0;
    int64_t idle_polls = 0;  // Those in a row, with no work between them.
  };
  struct Flow {
    int64_t messages = 0, bytes = 0;
    void operator+=(const Flow& more) {
      messages += more.messages;
      bytes += more.bytes;
    }
  };

  uint32_t id_of(Point point);  // Its index in `points`.

  std::vector<Point> points;  // In the order of their first call.
  std::vector<OfProcess> processes;
  // The first process to use each point, and how many others it had used before.
  std::vector<std::pair<uint32_t, uint32_t>> first_uses;
  int64_t matched = 0, unmatched_sends = 0, unmatched_receives = 0;
  std::array<Flow, 64> sizes;  // Of sends, by the number of bits in their size.
  absl::flat_hash_map<std::pair<int32_t, int32_t>, Flow> traffic;

 private:
  struct Frame {
    Point point;
    int64_t entry;
    Tally own;  // Its time is at first less that of inner calls.
    bool is_shown, is_folded = false;
  };
  struct OpenRegion {
    uint32_t id;
    int64_t begin;
    Tally mpi_before;
  };
  struct Row {
    std::vector<Frame> frames;
    std::vector<OpenRegion> regions;
    Tally mpi;
    std::vector<Step> polls;
  };

  void count(uint32_t thread, Point point, const Tally& tally);
  void leave(const Step& step);
  void send(const Step& step);
  void end_region(uint32_t thread, int64_t time);
  OfProcess& process_of(uint32_t thread) { return processes[trace_.threads[thread].process]; }

  const Trace& trace_;
  const Selection& selection_;
  std::vector<bool> is_chosen_;
  std::vector<Row> rows_;
  absl::flat_hash_map<uint64_t, uint32_t> point_ids_;
  std::vector<uint32_t> points_used_;  // By process.
};

}  // namespace weft
