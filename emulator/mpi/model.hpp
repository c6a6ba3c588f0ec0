// Follows each thread's calls and each process's handles, and tells a listener what they mean.
#pragma once

#include <absl/container/btree_set.h>
#include <absl/container/inlined_vector.h>

#include <deque>
#include <set>

#include "emulator/mpi/definitions.hpp"
#include "emulator/mpi/epochs.hpp"
#include "emulator/mpi/matcher.hpp"
#include "emulator/mpi/operations.hpp"
#include "emulator/mpi/pending.hpp"
#include "emulator/mpi/run.hpp"
#include "emulator/order/rounds.hpp"
#include "tracer/events/payloads.hpp"

namespace weft::mpi {

// It forgives events that break their nesting: the Emulator reports those.
class Model {
 public:
  Model(const Run& run, const Share& share, Listener& listener, Anomalies& anomalies);

  // Before the first event. The listener then gets each call described.
  void keep_arguments() { keeps_arguments_ = true; }

  // The events of a process come in the order of a Merge.
  void apply(ThreadId thread, const Event& event) {
    apply(thread, catalog_.find(event.code), event);
  }
  void apply(ThreadId thread, const EventSpec& spec, const Event& event);
  // After a round. It pairs the messages, and agrees on the numbers of sites, windows and files.
  void settle(const Rounds& rounds, Workers& workers);
  // Both, where the events of all processes come in that order.
  void apply_and_settle(ThreadId thread, const Event& event) {
    apply(thread, event);
    pair_messages(never);
  }
  // For one worker that gives up on nothing, as `pending` needs.
  void pair_messages(int64_t frontier) { matcher_.settle(frontier, Workers::alone()); }
  void finish(Workers& workers);
  // The innermost, or the outermost, of the thread's calls that have not ended; or null.
  const Call* innermost_shown(ThreadId thread) const;
  const Call* outermost(ThreadId thread) const;
  std::optional<DescribedCall> describe_innermost(ThreadId thread) const;
  // What has begun and not ended, as of the last event.
  Pending pending();

  const Sites& sites() const { return sites_; }
  // Naming a stack takes time, so a listener asks for those that it needs.
  StackId stack_of(ThreadId thread, const event::Sample& sample) {
    return sites_.find_sample(thread, sample);
  }
  SiteId site_of(ThreadId thread, const event::FileCall& call) {
    return sites_.find_file_call(thread, call.site);
  }
  FileId file_of(ThreadId thread, const event::FileCall& call);
  SiteId site_of(ThreadId thread, const event::OpenmpSite& construct) {
    return construct.site != 0 ? sites_.find(trace_.owner_of(thread), construct.site, true)
                               : no_site;
  }
  SiteId site_of(ThreadId thread, const event::CallTotal& total) {
    return total.site != 0
               ? sites_.find_call(thread, total.site, static_cast<Function>(total.function))
               : no_site;
  }
  // The thread's events so far are only those that a checkpoint carries.
  bool is_before_checkpoint(ThreadId thread) const { return stacks_[thread].is_before_checkpoint; }
  // These two are the same from any checkpoint that has lost nothing of them: the thread's open
  // calls; and the messages and collectives that lack a part.
  size_t checksum_of(ThreadId thread) const;
  size_t checksum_of_unfinished() const;
  bool awaits_dropped_sends() const { return matcher_.awaits_dropped_sends(); }
  const Datatypes& datatypes() const { return datatypes_; }
  // A window is named by the operation that made it.
  const Numbering<std::pair<CommId, uint64_t>>& windows() const { return windows_; }
  // What the target of an access has offered, if that has come by now and the model keeps
  // arguments.
  std::optional<event::WindowMemory> memory_at(const Details& access) const;
  const Numbering<std::string, FileId>& files() const { return files_; }
  // Older traces lack the arguments of collectives, and the freeing of most handles.
  bool has_all_arguments() const { return has_all_arguments_; }
  // Of a collective call. A checkpoint lacks the windows and files that such calls make.
  bool has_met_unknown_comm() const { return has_met_unknown_comm_; }
  // Whether it has had to forgive something.
  bool has_seen_faults() const { return has_seen_faults_; }
  MessageCounts count_messages(Workers& workers) const { return matcher_.count(workers); }
  uint64_t count_operations(Workers& workers) const { return operations_.count(workers); }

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
    Side send, receive, probe;
    Matcher::Ticket send_ticket, receive_ticket;
    Membership collective;
    Token send_token = no_token, post_token = no_token, collective_token = no_token;
    Details details;
    Call posted;
    SendMode mode = SendMode::standard;
    uint32_t number = 0;  // From a Paired fact, for the next side.
    uint64_t starts = 0;
    bool is_persistent = false, is_active = false, is_cancelling = false, has_blank_status = false;
    bool has_neighbours = false;
    int32_t partitions = 0, ready_partitions = 0;
    uint64_t made_at = 0;  // On the count of requests.
  };

  struct Ending {
    Rule rule;
    event::Completed status;
  };

  struct Shared;
  struct OpenCall {
    Call call;
    uint64_t requests_before = 0;
    Work* work = nullptr;  // From its first fact that needs one.
    // Its results take effect at its exit.
    struct Results {
      std::optional<event::Status> status;
      std::optional<uint64_t> request, message;
      std::optional<uint32_t> awaited_list;
      int callers = 0;
      std::optional<Token> details;
      Shared* shared = nullptr;
      std::optional<event::Numbered> numbered;
      bool has_failed = false, failed_under_way = false, has_inner_calls = false;
    } results;
    std::vector<uint64_t> awaited;
    std::vector<Work*> started;
    std::vector<Ending> endings;
    Arguments arguments;
  };

  // Calls are used again, with the room in their lists.
  struct CallStack {
    std::vector<OpenCall> calls;
    size_t depth = 0, exact_depth = 0;
    OpenCall* innermost = nullptr;
    size_t seats_taken = 0;
    bool is_in_file_call = false, is_before_checkpoint = false;
    // The long arrays of requests that the thread waits on, as its calls have changed them.
    absl::flat_hash_map<uint32_t, absl::btree_multiset<uint64_t>> awaited_lists;
  };

  // A window or a file.
  struct Shared {
    uint32_t number = 0;  // See `windows` and `files`.
    Membership member;
    uint64_t operation = 0, starts = 0;  // That made it, and the collectives on it since.
    Epochs epochs;
    Call last_collective;
  };
  struct NamedFile {
    std::string name;
    FileId id = no_file;  // Once a listener has asked.
  };

  // What the model does not keep of the requests that have shared one handle.
  struct SharedHandle {
    uint64_t forgotten = 0;
    std::map<std::pair<Function, SiteId>, Call> makers;
  };

  struct Handles {
    CommHandles comms;
    // Several can share a handle: MPIs have one for all that complete at once, and a handle can be
    // in use again before the thread that freed it has recorded so.
    absl::flat_hash_map<uint64_t, absl::InlinedVector<Work*, 2>> requests;
    absl::flat_hash_map<uint64_t, std::pair<Side, Matcher::Ticket>> messages;
    absl::node_hash_map<uint64_t, Shared> windows, files;
    absl::flat_hash_map<uint64_t, NamedFile> file_names;  // Of those outside MPI.
    absl::flat_hash_map<std::pair<Envelope, bool>, uint32_t> lanes;
    absl::flat_hash_map<std::pair<Object, uint64_t>, const std::string*> predefined;
    absl::flat_hash_map<uint64_t, SharedHandle> shared_handles;
  };

  // model.cpp: calls and definitions
  void turn_to(ThreadId thread);
  void apply_rare(const EventSpec& spec, const Event& event);
  void apply_rare_fact(Rule rule, Bytes payload, OpenCall& open);
  void enter(Function function, Visibility visibility, uint64_t address);
  void leave(int64_t time);
  void apply_definition(Rule rule, const Event& event);
  void apply_fact(Rule rule, Bytes payload, OpenCall& open);
  void apply_send(const event::Send& fact, OpenCall& open);
  void apply_receive(const event::Receive& fact, OpenCall& open);
  void apply_work(Rule rule, Bytes payload, OpenCall& open);
  Work& work_of(OpenCall& open);
  void begin_details(OpenCall& open);
  Membership membership(uint64_t comm) const { return own_handles_->comms.find(comm); }
  SiteId site_at(uint64_t address, Function function) {
    return address != 0 && has_definitions_ ? sites_.find_call(thread_, address, function)
                                            : no_site;
  }
  Handles& handles() { return *own_handles_; }

  // model_requests.cpp: messages and requests
  static Envelope outgoing(const Side& side);
  static Envelope incoming(const Side& side);
  Side side_of(uint64_t comm, int32_t peer, int32_t tag) const;
  template <class Fact>
  Side side_of(const Fact& fact) const;
  void partition(Work& work, int32_t partitions);
  void start_send(Work& work, const Call& call);
  void start_receive(Work& work, const Call& call);
  void confirm(const Work& work, const Call& call);
  void withdraw(Work& work);
  void resolve_receive(Work& work, const event::Status& status);
  void complete_receive(Work& work, const Call& call);
  void end_send(Work& work, const Call* call);
  void end_collective(Work& work, const Call& call);
  void take_matched(Work& work, const event::ReceiveMatched& fact);
  Work* find_request(uint64_t handle, const OpenCall& open);
  void start_request(OpenCall& open, uint64_t handle);
  void move_request(const OpenCall& open, const event::NewHandle& fact);
  void forget_handle(uint64_t handle, const Work* work);
  void change_awaited_list(Rule rule, Bytes payload, OpenCall& open);
  void end_request(OpenCall& open, const Ending& ending);
  void note_sharing(uint64_t handle, std::span<Work* const> sharing, const Work& work);
  void keep_request(Work& work, uint64_t handle);
  bool take_results(OpenCall& open);

  // model_partners.cpp: windows, files and neighbours
  void define_shared(Rule rule, Bytes payload, OpenCall& open);
  void use_shared(Rule rule, Bytes payload, OpenCall& open);
  void add_partner(const event::Partner& fact, OpenCall& open);
  Signal neighbours_signal(const Work& work, ProcessId neighbour, bool is_needed) const;
  void tell_of_neighbours(const Work& work, const Call& call, bool are_needed);
  void apply_file_event(Rule rule, Bytes payload);
  void end_file_call(const event::FileCallEnds& calls);

  // model_checkpoints.cpp
  void apply_checkpoint_event(Rule rule, Bytes payload);
  void apply_carried_fact(Rule rule, Bytes payload, OpenCall& open);

  // model_arguments.cpp
  static Object kind_in(const auto& fact) {
    return static_cast<Object>(std::min(uint32_t{fact.kind}, static_cast<uint32_t>(Object::file)));
  }
  std::optional<std::string_view> predefined_name(Object kind, uint64_t handle);
  bool is_null(Object kind, uint64_t handle);
  Amount amount_of(uint64_t datatype, int64_t count);
  void note_object(Object kind, uint64_t handle, Arguments& arguments);
  void note_argument(Rule rule, Bytes payload, OpenCall& open);
  static void note_definition(Rule rule, const Event& event, OpenCall& open);
  static DescribedCall describe(const OpenCall& open);
  void tell_arguments(OpenCall& open);

  // model_pending.cpp
  void list_requests(ProcessId process, Pending& pending);
  std::vector<const Work*> awaited_by(ThreadId thread, const OpenCall& open);
  void list_parts(const Work& work, const Call& posted, std::vector<PendingPart>& parts) const;

  const Catalog& catalog_ = Catalog::get();
  const Trace& trace_;
  const Share& share_;
  const Definitions& definitions_;
  const bool has_definitions_;  // Without them, sites and facts mean nothing.
  Listener& listener_;
  Sites sites_;
  Datatypes datatypes_;
  Matcher matcher_;
  Operations operations_;
  Table<ThreadId, CallStack> stacks_;
  Table<ProcessId, Handles> handles_;
  const Work blank_work_{};
  std::deque<Work> works_;
  std::vector<Work*> spare_works_;
  // Apart from the works, which few have them. With each, whether it is a source.
  absl::flat_hash_map<const Work*, absl::btree_set<std::pair<bool, ProcessId>>> neighbours_;
  Numbering<std::pair<CommId, uint64_t>> windows_{{unknown_comm, UINT64_MAX}};
  Numbering<std::string, FileId> files_{""};
  std::set<std::string, std::less<>> predefined_names_;
  // By the operation that made the window, and the slot.
  absl::flat_hash_map<std::tuple<CommId, uint64_t, int32_t>, event::WindowMemory> memories_;
  bool has_seen_faults_ = false, keeps_arguments_ = false, has_all_arguments_ = false;
  bool has_met_unknown_comm_ = false;
  uint64_t request_count_ = 0;
  // Of the event that is being applied.
  ThreadId thread_ = no_thread;
  ProcessId process_{};
  CallStack* stack_ = nullptr;
  Handles* own_handles_ = nullptr;
  int64_t time_ = 0;
};

inline void Model::turn_to(ThreadId thread) {
  thread_ = thread;
  process_ = trace_.owner_of(thread);
  stack_ = &stacks_[thread];
  own_handles_ = &handles_[process_];
}

// Nearly all events are entries, facts and exits.
[[gnu::always_inline]] inline void Model::apply(ThreadId thread, const EventSpec& spec,
                                                const Event& event) {
  if (thread != thread_) turn_to(thread);
  time_ = event.time;
  OpenCall* const open = stack_->innermost;
  if (spec.model == ModelId::facts) {
    // Folding makes these in a trace of any format.
    if (open == nullptr || (!has_definitions_ && spec.rule != Rule::FailedPolls)) return;
    apply_fact(spec.rule, event.payload(), *open);
    if (keeps_arguments_) note_argument(spec.rule, event.payload(), *open);
  } else if (spec.model != ModelId::mpi) {
    apply_rare(spec, event);
  } else if (const auto function = static_cast<Function>(spec.value); spec.rule == Rule::begin) {
    enter(function, Visibility::shown, load<uint64_t>(event.payload()));
  } else {
    if (open == nullptr || open->call.function != function) has_seen_faults_ = true;
    if (open != nullptr) leave(time_);
  }
}

inline const Call* Model::innermost_shown(ThreadId thread) const {
  const CallStack& stack = stacks_[thread];
  for (size_t depth = stack.depth; depth-- > 0;) {
    const Call& call = stack.calls[depth].call;
    if (call.visibility == Visibility::shown && call.exit == never) return &call;
  }
  return nullptr;
}

inline const Call* Model::outermost(ThreadId thread) const {
  const CallStack& stack = stacks_[thread];
  return stack.depth > 0 && stack.calls[0].call.exit == never ? &stack.calls[0].call : nullptr;
}

template <class Fact>
Model::Side Model::side_of(const Fact& fact) const {
  Side side = side_of(fact.comm, fact.peer, fact.tag);
  side.datatype = datatypes_.find(process_, fact.datatype);
  side.count = fact.count;
  return side;
}

}  // namespace weft::mpi
