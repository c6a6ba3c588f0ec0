// Counts calls, time and bytes: by call site, user region, file, message size and pair of ranks.
#pragma once

#include "emulator/timeline/listener.hpp"
#include "emulator/timeline/outline.hpp"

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
  Tally operator-() const { return {-calls, -time, -sent, -received}; }
};

// Calls and messages count where they start, and time as far as it is in the window.
class Profile : public Listener {
 public:
  struct OfRegion {
    int64_t entries = 0, time = 0;
    Tally mpi;  // Inner regions count in all of these.
  };
  struct FileSite {
    Tally tally;
    FileId file = no_file;  // The first.
    bool has_other_files = false;
  };
  struct OfProcess {
    // By index of `points`. A call inside another counts only for itself.
    std::vector<Tally> calls;
    std::vector<OfRegion> regions;
    std::vector<Tally> files;
    std::map<uint64_t, FileSite> file_sites;  // By Point::key.
    int64_t flush_time = 0, marks = 0, samples = 0;
    int64_t idle_polls = 0;  // Those in a row, with no work between them.
    uint32_t points_used = 0;

    void serialize(auto& archive) {
      archive(calls, regions, files, file_sites, flush_time, marks, samples, idle_polls);
    }
  };
  struct Flow {
    int64_t messages = 0, bytes = 0;
    void operator+=(const Flow& more) {
      messages += more.messages;
      bytes += more.bytes;
    }
  };
  struct Sums {
    Table<ProcessId, OfProcess> processes;
    std::vector<Point> points;
    // The first process to use each point, and how many others it had used before.
    std::vector<std::pair<ProcessId, uint32_t>> first_uses;
    int64_t matched = 0, unmatched_sends = 0, unmatched_receives = 0, partner_dropped = 0;
    std::array<Flow, 64> sizes;  // Of sends, by the number of bits in their size.
    absl::flat_hash_map<std::pair<Rank, Rank>, Flow> traffic;
    absl::flat_hash_map<uint64_t, uint32_t> point_indices;

    uint32_t index_of(Point point);
    void merge(Sums& next);
    void serialize(auto& archive) {
      archive(processes, points, first_uses, matched, unmatched_sends, unmatched_receives,
              partner_dropped, sizes, traffic);
    }
  } sums;

  Profile(const Trace& trace, const Share& share, const Selection& selection,
          const Outline& outline);

  void call_ends(At at, const Call& call) override;
  void file_call_ends(At at, int64_t time, const FileCall& call) override;
  void sample(At at, int64_t time, const Sample& sample) override;
  void transfer_starts(At at, int64_t time, const Transfer& transfer) override;
  void region_begins(At at, const Region& region) override;
  void region_ends(At at, int64_t time, const Region& region) override;
  void thread_ends(At at, int64_t time) override;
  void openmp_changes(At at, int64_t time) override;
  void flush(At at, int64_t begin, int64_t end) override;
  void finish(Workers& workers) override;

 private:
  void count(At at, Point point, const Tally& tally);
  void count_polls(At at, const Call& call);

  const Trace& trace_;
  const Selection& selection_;
  const Outline& outline_;
  std::vector<bool> is_chosen_;
  Table<ThreadId, Tally> mpi_so_far_;
};

}  // namespace weft
