// What waits in the queue between the MPI model and the tracker. No analysis sees it.
#pragma once

#include "emulator/timeline/things.hpp"

namespace weft {

namespace step {
struct Nothing {};  // The place of something that did not happen.
struct ThreadBegins {};
struct ThreadEnds {};
struct Enter {
  Point point;
  mpi::Visibility visibility;
  bool is_outermost;
};
struct Leave {
  mpi::Function function;
  FileId file;
  Target target;
  int64_t sent, received;  // One-sided, or to a file.
  bool is_outermost, is_unfinished;
  bool keeps_polling;  // A failed poll whose loop goes on in the thread's next call.
};
// These come between a call's Enter and Leave.
struct Starts : Transfer {};
struct Ends : Transfer {};
// A send can end long before it is paired, so this one is only named.
struct Sent {
  uint64_t id;
  bool is_detached;
};
struct Joins : Collective {};
struct Joined : Collective {};
struct Gives : Signal {};
struct Needs : Signal {};
// A one-sided call may have waited for the holder of a lock, or for its target to call MPI.
struct Held {
  mpi::Flow flow;
  Arrival until;
};
using Polls = mpi::Polls;
struct FileCallBegins : FileCall {};
struct OpenmpSite {
  SiteId site;
  uint64_t object;
};
struct NoCpu {
  int64_t length;
};
struct RegionBegins : Region {};
struct RegionEnds {
  bool is_task;
};
struct Instant {
  LabelId label;
};
struct Value {
  LabelId label;
  int64_t value;
};
struct FlushBegins {};
struct Flush {
  int64_t begin;
};
struct Recording {
  bool is_on;
};
}  // namespace step

struct Step {
  using What =
      std::variant<step::Nothing, step::ThreadBegins, step::ThreadEnds, step::Enter, step::Leave,
                   step::Starts, step::Ends, step::Sent, step::Joins, step::Joined, step::Polls,
                   step::RegionBegins, step::RegionEnds, step::Instant, step::Value, Counts, Sample,
                   step::FlushBegins, step::Flush, step::Recording, OpenmpState, task::Event,
                   step::Gives, step::Needs, step::Held, step::FileCallBegins, event::FileCallEnds,
                   step::OpenmpSite, step::NoCpu, event::CpusAllowed>;
  ThreadId thread{};
  int64_t time = 0;
  What what;

  template <class Kind>
  const Kind* as() const {
    return std::get_if<Kind>(&what);
  }
};

}  // namespace weft
