// The files of a process that keeps only its newest events.
//
// Each segment but the first begins with a checkpoint, and the oldest is removed only once a later
// one has its own whole. So wherever a kill falls, what is there can be read.
#pragma once

#include <optional>

#include "tracer/ledger/pool.hpp"
#include "tracer/record/stream_file.hpp"

namespace weft::record {

// All of it returns an errno, and is safe in a signal handler.
class Segments {
 public:
  Segments(ProcessFiles& files, uint64_t budget) : files_(files), budget_(budget) {}

  // Counts other files of the process against the budget; or with a negative size no longer.
  void reserve(int64_t bytes);
  void note_ended_thread(int64_t reserved) { of_ended_threads_ += reserved; }
  // The stream file of an ended thread goes with the segment that is the last to need it.
  void forget_thread(int ordinal, int64_t reserved);

  bool is_due() const;
  // A checkpoint starts the next segment, if that is due.
  int add_checkpoint(Bytes chunk);
  int add(format::Frame frame, Bytes chunk);

  // A pair of slots for what changes. They take turns, so one of them is always whole.
  struct Slots {
    int64_t offset = 0;
    uint32_t size = 0;  // Of each; 0 for none yet.
    uint64_t turn = 0;
  };
  // They hold until the next checkpoint.
  int write(Slots& slots, format::Frame frame, uint64_t chunks, Bytes chunk);

  bool is_over_budget() const { return used_ > static_cast<int64_t>(budget_ + budget_ / 10); }

 private:
  struct Segment {
    uint32_t number;
    int64_t size = 0;
    ledger::Vector<std::pair<int, int64_t>> last_for;  // Threads, with their reserved bytes.
  };

  int begin_segment();
  int append(std::initializer_list<Bytes> parts);
  void make_room(int64_t bytes);

  ProcessFiles& files_;
  const uint64_t budget_;
  int64_t used_ = 0, checkpoint_size_ = 0, of_ended_threads_ = 0;
  ledger::Vector<Segment> segments_;
  std::optional<StreamFile> file_;  // The last.
};

}  // namespace weft::record
