// A job at one instant. The members are the keys of `weft inspect --json`.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace weft {

class Instant;
class Anomalies;

// What a call or a request does. Ranks are the world's, and what does not apply is null.
struct Arguments {
  std::optional<std::string> kind;  // "send", "receive", "probe" or "collective".
  std::optional<int32_t> peer, tag, root;
  bool any_source = false, any_tag = false;
  std::optional<std::string> communicator, datatype;
  std::optional<int64_t> count;
};

struct RequestStatus : Arguments {
  std::string call, site;
  bool can_complete = true;  // Its partners have come.
};

struct ThreadStatus : Arguments {
  int32_t thread = 0;
  // "blocked", "in_call", "polling", "computing", "finished", "exited", "aborted", "dead",
  // "not_started" or "untraced".
  std::string state;
  std::optional<std::string> call, site;
  int64_t since_ns = 0;
  std::optional<std::string> last_call, last_site;  // The last that it has left.
  std::vector<RequestStatus> requests;              // That a Wait holds, or that a poll may be for.
  std::vector<int32_t> waits_for;                   // The first few of `waits_for_count`.
  int32_t waits_for_count = 0;
  bool waits_for_any = false;
};

// With the members of the thread that tells most: a blocked one, or else one in MPI.
struct RankStatus : ThreadStatus {
  int32_t rank = 0;
  std::string host;
  bool is_stuck = false;                    // It waits for what can never come.
  std::vector<ThreadStatus> other_threads;  // Those in MPI.
};

struct QueuedMessage {
  int32_t from = 0, tag = 0;
  std::optional<int32_t> to;
  std::string communicator, datatype, call, site;
  int64_t count = 0, bytes = 0, sent_ns = 0;
  bool receive_posted = false;
};

struct Problem {
  // "deadlock", "possible_deadlock", "mismatched_collective", "absent_from_collective",
  // "near_miss", "waits_for_finished" or "died_first".
  std::string kind;
  std::vector<int32_t> ranks;
  std::string text;
};

struct CommunicatorMembers {
  std::string name;
  std::vector<std::vector<int32_t>> groups;  // By rank in the group; -1 for an untraced process.
};

struct DatatypeLayout {
  std::string name, layout;
  int64_t size = 0, extent = 0;
};

struct Snapshot {
  int schema = 1;
  std::string trace;
  int64_t at_ns = 0;
  bool complete = true;
  std::optional<int64_t> now_ns;  // The present, while the job runs on this host.
  std::vector<std::string> findings;
  std::vector<Problem> problems;
  std::vector<RankStatus> ranks;
  std::vector<QueuedMessage> queued;  // By source.
  std::vector<int32_t> deadlock;
  std::optional<int32_t> died_first;
  // Those in use above, or all.
  std::vector<CommunicatorMembers> communicators;
  std::vector<DatatypeLayout> datatypes;
};

Snapshot take_snapshot(const Instant& instant, bool lists_all, const Anomalies& anomalies);

}  // namespace weft
