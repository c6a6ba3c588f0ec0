// Follows each thread's calls and each process's handles, and tells a listener what they mean.
#pragma once

#include <absl/container/inlined_vector.h>

#include "emulator/mpi/matcher.hpp"
#include "emulator/mpi/operations.hpp"
#include "emulator/mpi/pending.hpp"
#include "tracer/events/payloads.hpp"

namespace weft::mpi {

// It forgives events that break their nesting: the Emulator reports those.
class Model {
 public:
  Model(const Trace& trace, const Definitions& definitions, Listener& listener,
        Anomalies& anomalies);

  void apply(uint32_t thread, const Event& event);
  void finish();
  // What has begun and not ended, as of the last event.
  Pending pending();

  const Sites& sites() const { return sites_; }
  const Datatypes& datatypes() const { return datatypes_; }
  const std::vector<std::string>& windows() const { return windows_; }  // Labels, from index 1.
  const std::vector<std::string>& files() const { return files_; }
  const MessageCounts& messages() const { return matcher_.counts(); }
  uint64_t operations() const { return operations_.count(); }

 private:
  // One direction of a point-to-point call, as its arguments give it.
  struct Side {
    Membership member;
    int32_t peer = null_peer, tag = 0;
    uint32_t lane = 0;
    TypeId datatype = 0;
    int64_t count = 0;
  };

  // What a call has set going, or what a persistent request will at each start.
  struct Work {
    Side send, receive;
    Matcher::Ticket send_ticket, receive_ticket;
    Membership collective;
    Token send_token = no_token, collective_token = no_token;
    Details details;
    Call posted;
    SendMode mode = SendMode::standard;
    uint32_t number = 0;  // From a Paired fact, for the next side.
    uint64_t starts = 0;
    bool is_persistent = false, is_active = false, is_cancelling = false, has_blank_status = false;
    uint64_t made_at = 0;  // On the count of requests.
  };

  struct Ending {
    Rule rule;
    event::Completed status;
  };

  struct OpenCall {
    Call call;
    uint64_t requests_before = 0;
    int callers = 0;
    Work work;
    Side probe;
    absl::InlinedVector<uint64_t, 4> awaited;
    // Its results, which take effect at its exit.
    std::optional<event::Status> status;
    std::optional<uint64_t> request, message;
    bool has_failed = false, has_details = false, has_inner_calls = false;
    absl::InlinedVector<Ending, 2> endings;
    absl::InlinedVector<uint64_t, 2> started;
  };

  struct Handles {
    CommHandles comms;
    // Several can share a handle: MPIs have one for all that complete at once, and a handle can be
    // in use again before the thread that freed it has recorded so.
    absl::flat_hash_map<uint64_t, absl::InlinedVector<Work, 1>> requests;
    absl::flat_hash_map<uint64_t, std::pair<Side, Matcher::Ticket>> messages;
    absl::flat_hash_map<uint64_t, uint32_t> windows, files;
    absl::flat_hash_map<std::pair<Envelope, bool>, uint32_t> lanes;
  };

  // model.cpp: calls and definitions
  void enter(Function function, Visibility visibility, uint64_t address);
  void leave(int64_t time);
  void apply_definition(Rule rule, const Event& event);
  void apply_fact(Rule rule, Bytes payload, OpenCall& open);
  void begin_details(OpenCall& open);
  Membership membership(uint64_t comm) const { return handles_[process_].comms.find(comm); }
  SiteId site_at(uint64_t address) { return address != 0 ? sites_.find(process_, address) : 0; }
  Handles& handles() { return handles_[process_]; }

  // model_requests.cpp: messages and requests
  static Envelope incoming(const Side& side);
  Side side_of(uint64_t comm, int32_t peer, int32_t tag) const;
  template <class Fact>
  Side side_of(const Fact& fact) const;
  void partition(Work& work, int32_t partitions);
  void start_send(Work& work, const Call& call);
  void start_receive(Work& work, const Call& call);
  void confirm(const Work& work, int64_t time);
  void withdraw(Work& work);
  void resolve_receive(Work& work, const event::Status& status);
  void complete_receive(Work& work, const Call& call);
  void end_send(Work& work, const Call* call);
  void end_collective(Work& work, const Call& call);
  void take_matched(OpenCall& open, const event::ReceiveMatched& fact);
  Work* find_request(uint64_t handle, const OpenCall& open);
  void start_request(OpenCall& open, uint64_t handle);
  void end_request(const OpenCall& open, const Ending& ending);
  void settle(OpenCall& open);

  // model_pending.cpp
  void list_parts(const Work& work, const Call& posted, std::vector<PendingPart>& parts) const;

  const Catalog& catalog_ = Catalog::get();
  const Trace& trace_;
  const Definitions& definitions_;
  Listener& listener_;
  Sites sites_;
  Datatypes datatypes_;
  Matcher matcher_;
  Operations operations_;
  std::vector<std::vector<OpenCall>> calls_;  // By thread, the innermost last.
  std::vector<size_t> memberships_taken_;     // By thread.
  std::vector<Handles> handles_;              // By process.
  std::vector<std::string> windows_{""}, files_{""};
  std::map<std::pair<CommId, uint64_t>, uint32_t> window_ids_;
  std::map<std::string, uint32_t> file_ids_;
  uint64_t request_count_ = 0;
  uint32_t thread_ = 0, process_ = 0;
  int64_t time_ = 0;
};

template <class Fact>
Model::Side Model::side_of(const Fact& fact) const {
  Side side = side_of(fact.comm, fact.peer, fact.tag);
  side.datatype = datatypes_.find(process_, fact.datatype);
  side.count = fact.count;
  return side;
}

}  // namespace weft::mpi
