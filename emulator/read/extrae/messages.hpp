// Gives each call of an Extrae trace its messages. The file names them only by their times.
#pragma once

#include <algorithm>
#include <deque>
#include <set>

#include "emulator/read/extrae/numbering.hpp"
#include "emulator/read/imported_thread.hpp"

namespace weft {

struct MessageEnd {
  int64_t time;
  int64_t posted;  // -1 for a send.
  ImportedMessage message;
};

class MessageEnds {
 public:
  explicit MessageEnds(const SpilledBytes& kept) {
    for_each_kept<MessageEnd>(kept, [&](const MessageEnd& end) {
      (end.posted < 0 ? sends_ : ends_).push_back(end);
      if (end.posted >= 0) posts_.push_back({end.posted, end.time, end.message});
    });
    for (auto* ends : {&sends_, &posts_, &ends_})
      std::ranges::stable_sort(*ends, {}, &MessageEnd::time);
  }

  void fill(ImportedCall& call) {
    // A call that waits posts at its entry, and Extrae has one that does not post at its exit.
    const mpi::FunctionSpec& spec = mpi::spec_of(call.function);
    const bool posts_at_exit = spec.state == extrae::immediate_receive ||
                               spec.name().starts_with("MPI_Start") || call.entry == call.exit;
    for (; !sends_.empty() && (sends_[0].time < call.exit || sends_[0].time == call.entry);
         sends_.pop_front())
      call.sends.push_back(sends_[0].message);
    std::set<uint32_t> ended_here;
    for (; !posts_.empty() &&
           (posts_[0].time < call.exit ||
            (posts_[0].time == call.exit && (posts_at_exit || posts_[0].posted == call.exit)));
         posts_.pop_front()) {
      const bool ends_here = posts_[0].posted <= call.exit;
      (ends_here ? call.receives : call.posts)
          .push_back(ends_here ? posts_[0].message : with_request(posts_[0].message));
      if (ends_here) ended_here.insert(posts_[0].message.number);
    }
    for (; !ends_.empty() && ends_[0].time <= call.exit; ends_.pop_front()) {
      if (!ended_here.contains(ends_[0].message.number))
        call.ends.push_back(with_request(ends_[0].message));
    }
  }

  // The time of the first that is left, or INT64_MAX.
  int64_t next_time() const {
    int64_t time = INT64_MAX;
    for (const auto* ends : {&sends_, &posts_, &ends_})
      time = ends->empty() ? time : std::min(time, ends->front().time);
    return time;
  }

 private:
  static ImportedMessage with_request(ImportedMessage message) {
    message.request = message.number;
    return message;
  }

  std::deque<MessageEnd> sends_, posts_, ends_;  // A post has its end's time in `posted`.
};

}  // namespace weft
