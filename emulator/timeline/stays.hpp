// When a thread has been in MPI. Large messages move only then.
#pragma once

#include <absl/container/inlined_vector.h>

#include "emulator/timeline/things.hpp"

namespace weft {

class Stays {
 public:
  void begin_thread(int64_t time) {
    if (last_exit_ == 0) last_exit_ = time;
  }
  // Notes the call's arrival in it. Returns whether it goes on with a loop of failed polls.
  bool enter(mpi::Call& call);
  void note_polls(const mpi::Polls& polls);
  // Returns whether it was a failed poll.
  bool leave(const mpi::Call& call, int64_t time);
  void end_loop();

  // The arrival that let a transfer end at `end`, which was ready to move from `ready` on. That is
  // the one by which the thread has been outside MPI for longest beyond its time inside. It is none
  // if the thread is not in MPI at the end.
  Arrival return_for(int64_t ready, int64_t end) const;
  // Keeps the latest stays, and those after the longest absences.
  void shorten();

 private:
  struct Entry {
    int64_t begin, absence;
    int64_t outside;  // All of the thread's time outside MPI until then.
  };

  std::vector<Entry> entries_;
  ThreadId thread_{};
  int64_t last_exit_ = 0;
  bool is_inside_ = false, has_failed_ = false;  // In a call; and that is a failed poll.
  // The loop of failed polls that the thread may be in.
  int64_t loop_begin_ = -1, loop_end_ = 0;
  uint64_t failed_polls_ = 0;
  mpi::Gap next_gap_{};
  absl::InlinedVector<SiteId, 2> loop_sites_;
};

}  // namespace weft
