// The model's part that follows messages and collectives from their start, through requests, to
// their end.
#include "emulator/mpi/model.hpp"

namespace weft::mpi {
namespace {

int64_t times(int64_t a, int64_t b) {
  int64_t product = 0;
  return a < 0 || b < 0 || __builtin_mul_overflow(a, b, &product) ? unknown_bytes : product;
}

int32_t slot_of(const Membership& member, int32_t peer) {
  return peer >= 0 && peer < member.peers ? member.first_peer + peer : peer < 0 ? peer : INT32_MAX;
}

}  // namespace

Model::Side Model::side_of(uint64_t comm, int32_t peer, int32_t tag) const {
  return {membership(comm), peer, tag};
}

// Partitioned requests match in the order they were made, and then for good.
void Model::partition(Work& work, int32_t partitions) {
  const bool sends = work.send.peer != null_peer;
  Side& side = sends ? work.send : work.receive;
  side.count = times(side.count, partitions);
  work.partitions = partitions;
  side.lane =
      ++handles().lanes[{{side.member.comm, slot_of(side.member, side.peer), 0, side.tag}, sends}];
}

void Model::start_send(Work& work, const Call& call) {
  const Side& side = work.send;
  if (side.peer == null_peer) return;
  const int64_t bytes = side.count == 0 ? 0 : times(side.count, datatypes_[side.datatype].size);
  work.send_token = listener_.send_begins(call, time_);
  work.send_ticket = matcher_.send(outgoing(side), {.posted = call,
                                                    .datatype = side.datatype,
                                                    .mode = work.mode,
                                                    .count = side.count,
                                                    .bytes = bytes,
                                                    .token = work.send_token});
}

Envelope Model::outgoing(const Side& side) {
  return {side.member.comm, side.member.slot, slot_of(side.member, side.peer), side.tag, side.lane};
}

Envelope Model::incoming(const Side& side) {
  // On an unknown communicator, no send can have this source.
  const int32_t source =
      side.member.comm == unknown_comm ? -INT32_MAX : slot_of(side.member, side.peer);
  return {side.member.comm, source, side.member.slot, side.tag, side.lane};
}

void Model::start_receive(Work& work, const Call& call) {
  const Side& side = work.receive;
  if (side.peer == null_peer) return;
  work.post_token = listener_.receive_begins(call, time_);
  work.receive_ticket = matcher_.post(incoming(side), {.posted = call,
                                                       .datatype = side.datatype,
                                                       .has_any_source = side.peer == any_peer,
                                                       .count = side.count,
                                                       .post_token = work.post_token});
}

void Model::confirm(const Work& work, const Call& call) {
  if (work.send_ticket.serial != 0) matcher_.confirm_send(work.send_ticket, call.thread, call.exit);
  if (work.receive_ticket.serial != 0) matcher_.confirm_post(work.receive_ticket, call.exit);
}

[[gnu::noinline]] void Model::withdraw(Work& work) {
  matcher_.withdraw_send(std::exchange(work.send_ticket, {}));
  matcher_.withdraw_post(std::exchange(work.receive_ticket, {}));
  work.send_token = no_token;
  listener_.dropped(std::exchange(work.collective_token, no_token));
}

void Model::end_send(Work& work, const Call* call) {
  if (work.send_token != no_token)
    listener_.send_ends(std::exchange(work.send_token, no_token), call);
  if (work.send_ticket.serial != 0)
    matcher_.end_send(std::exchange(work.send_ticket, {}), call != nullptr ? *call : Call{});
}

void Model::end_collective(Work& work, const Call& call) {
  if (work.details.comm == unknown_comm) return;
  if (work.has_neighbours) tell_of_neighbours(work, call, true);
  Participant member{work.posted, call, work.details};
  member.token = listener_.collective_ends(std::exchange(work.collective_token, no_token),
                                           work.starts, member);
  operations_.add(work.starts, member);
}

void Model::resolve_receive(Work& work, const event::Status& status) {
  if (work.receive_ticket.serial == 0) return;
  // Without a status, wildcards stay unknown. No MPI gives the size of a partitioned receive.
  const bool is_blank = work.has_blank_status;
  if (is_blank && (work.receive.peer == any_peer || work.receive.tag == any_tag)) return;
  const bool has_size = work.receive.lane == 0 && status.bytes >= 0 && !is_blank;
  matcher_.resolve(work.receive_ticket, slot_of(work.receive.member, status.peer), status.tag,
                   has_size ? status.bytes : unknown_bytes);
}

void Model::complete_receive(Work& work, const Call& call) {
  const Matcher::Ticket ticket = std::exchange(work.receive_ticket, {});
  Half* half = ticket.serial != 0 ? matcher_.resolved(ticket) : nullptr;
  if (half == nullptr) return;
  half->completed = call;
  half->datatype = work.receive.datatype;
  half->count = work.receive.count;
  half->token = listener_.receive_ends(call);
  matcher_.complete(ticket);
}

void Model::take_matched(Work& work, const event::ReceiveMatched& fact) {
  auto message = handles().messages.extract(uint64_t{fact.message});
  if (message.empty()) return;
  std::tie(work.receive, work.receive_ticket) = message.mapped();
  work.receive.datatype = datatypes_.find(process_, fact.datatype);
  work.receive.count = fact.count;
}

// The newest that existed when the call began.
Model::Work* Model::find_request(uint64_t handle, const OpenCall& open) {
  const auto found = handles().requests.find(handle);
  if (found == handles().requests.end()) return nullptr;
  for (auto work = found->second.rbegin(); work != found->second.rend(); ++work) {
    if ((*work)->made_at <= open.requests_before) return *work;
  }
  if (found->second.empty()) return nullptr;
  // A CPU can read a call's first clock a little before it has the handle from another thread.
  constexpr int64_t early = 400;
  Work* oldest = found->second.front();
  return oldest->posted.thread != open.call.thread && oldest->posted.exit - early < open.call.entry
             ? oldest
             : nullptr;
}

void Model::start_request(OpenCall& open, uint64_t handle) {
  Work* work = find_request(handle, open);
  if (work == nullptr || !work->is_persistent) return;
  work->is_active = true;
  work->is_cancelling = false;
  work->ready_partitions = 0;
  work->starts = open.results.numbered ? uint64_t{open.results.numbered->start} : work->starts + 1;
  const Function made_by = work->posted.function;
  work->posted = open.call;
  if (work->details.comm != unknown_comm) {
    work->posted.function = made_by;
    work->collective_token = listener_.collective_begins(open.call, time_);
    if (work->has_neighbours) tell_of_neighbours(*work, open.call, false);
  }
  start_send(*work, open.call);
  start_receive(*work, open.call);
  open.started.push_back(work);
}

// It counts as made now, so that a call on another thread which has just freed the new handle still
// means the request that had it before.
void Model::move_request(const OpenCall& open, const event::NewHandle& fact) {
  Work* work = find_request(fact.request, open);
  if (work == nullptr) return;
  forget_handle(fact.request, work);
  work->made_at = ++request_count_;
  handles().requests[uint64_t{fact.handle}].push_back(work);
}

void Model::forget_handle(uint64_t handle, const Work* work) {
  const auto sharing = handles().requests.find(handle);
  sharing->second.erase(std::ranges::find(sharing->second, work));
  // MPIs use the same few handles again and again.
  if (sharing->second.empty() && handles().requests.size() > 64) handles().requests.erase(sharing);
}

void Model::change_awaited_list(Rule rule, Bytes payload, OpenCall& open) {
  auto& lists = stack_->awaited_lists;
  if (rule == Rule::AwaitList) {
    const auto fact = load<event::AwaitList>(payload);
    open.results.awaited_list = uint32_t{fact.list};
    if (fact.fresh != 0) lists.erase(*open.results.awaited_list);
    return;
  }
  if (!open.results.awaited_list) return;
  auto& list = lists[*open.results.awaited_list];
  const auto handle = load<uint64_t>(payload);
  if (rule == Rule::AwaitAlso) {
    list.insert(handle);
  } else if (const auto found = list.find(handle); found != list.end()) {
    list.erase(found);
  }
}

void Model::end_request(OpenCall& open, const Ending& ending) {
  const uint64_t handle = ending.status.request;
  Work* work = find_request(handle, open);
  if (work == nullptr) {
    const auto shared = handles().shared_handles.find(handle);
    if (shared != handles().shared_handles.end() && shared->second.forgotten > 0 &&
        (ending.rule == Rule::Completed || ending.rule == Rule::FreeRequest))
      --shared->second.forgotten;
    return;
  }
  if (ending.rule == Rule::Cancel) {
    work->is_cancelling = true;
    for (const Token token : {work->send_token, work->post_token}) listener_.cancels(token);
    matcher_.doubt_send(work->send_ticket);
    return matcher_.doubt_post(work->receive_ticket);
  }
  if (ending.rule == Rule::FreeRequest) {
    if (keeps_arguments_ && work->is_active && !work->is_cancelling)
      open.arguments.unfinished = work->posted;
    matcher_.abandon(work->receive_ticket);
    end_send(*work, nullptr);
  } else if (std::exchange(work->is_active, false)) {
    if (work->is_cancelling && ending.status.bytes == cancelled) withdraw(*work);
    if (work->is_cancelling) matcher_.confirm_send(work->send_ticket, work->posted.thread, never);
    resolve_receive(*work, {ending.status.peer, ending.status.tag, ending.status.bytes});
    complete_receive(*work, open.call);
    if (keeps_arguments_)
      listener_.completes_handle(open.call, work->send_token, handle,
                                 handles().requests[handle].size() > 1);
    end_send(*work, &open.call);
    end_collective(*work, open.call);
  }
  if (ending.rule == Rule::FreeRequest ||
      (ending.rule == Rule::Completed && !work->is_persistent)) {
    forget_handle(handle, work);
    spare_works_.push_back(work);
  }
}

// Which of the requests that share a handle has ended is not known, so all their makers are kept.
[[gnu::noinline]] void Model::note_sharing(uint64_t handle, std::span<Work* const> sharing,
                                           const Work& work) {
  if (sharing.empty()) {
    const auto shared = handles().shared_handles.find(handle);
    if (shared != handles().shared_handles.end() && shared->second.forgotten == 0)
      handles().shared_handles.erase(shared);
    return;
  }
  for (const Call& maker : {sharing.back()->posted, work.posted})
    handles().shared_handles[handle].makers.try_emplace({maker.function, maker.site}, maker);
}

void Model::keep_request(Work& work, uint64_t handle) {
  work.is_active = !work.is_persistent;
  work.made_at = ++request_count_;
  auto& sharing = handles().requests[handle];
  if (keeps_arguments_) note_sharing(handle, sharing, work);
  // Only requests that were complete at once pile up under a handle, and their order is of no use.
  if (sharing.size() >= 64 && sharing.front()->details.operation == 0) {
    end_send(*sharing.front(), nullptr);
    spare_works_.push_back(sharing.front());
    sharing.erase(sharing.begin());
    if (keeps_arguments_) ++handles().shared_handles[handle].forgotten;
  }
  sharing.push_back(&work);
}

// Applies the results of a call that has ended. Returns whether its work goes on as a request.
bool Model::take_results(OpenCall& open) {
  const auto& status = open.results.status;
  const auto &request = open.results.request, &message = open.results.message;
  // A call that has a status has received a message, even if it failed for want of room. Likewise
  // a collective can fail after it has taken part.
  const bool took_effect =
      !open.results.has_failed || status.has_value() ||
      (open.results.failed_under_way && open.work != nullptr && open.work->details.operation != 0 &&
       !semantics_of(open.call.function).returns_at_once);
  if (!took_effect) open.arguments.was_refused = keeps_arguments_;
  for (Work* started : open.started) {
    if (took_effect) {
      confirm(*started, open.call);
    } else {
      withdraw(*started);
    }
  }
  for (const Ending& ending : open.endings) end_request(open, ending);
  if (open.work == nullptr) return false;

  Work& work = *open.work;
  Shared* shared = open.results.shared;
  work.posted = open.call;
  if (!took_effect) {
    if (work.details.operation != 0 && shared != nullptr) --shared->starts;
    if (work.details.operation != 0 && shared == nullptr)
      operations_.take_back_number(work.collective);
    if (shared != nullptr) shared->epochs.take_back(open.call);
    withdraw(work);
    return false;
  }
  confirm(work, open.call);
  if (shared != nullptr && work.details.window != 0)
    shared->epochs.end(open.call, work.details, listener_);
  if (status && work.probe.peer != null_peer)
    listener_.probed(open.call,
                     incoming({work.probe.member, status->peer, status->tag, work.probe.lane}));
  if (status) resolve_receive(work, *status);

  if (message) {
    if (work.receive_ticket.serial != 0)
      handles().messages[*message] = {work.receive, work.receive_ticket};
  } else if (request) {
    keep_request(work, *request);
  } else {
    if (status) complete_receive(work, open.call);
    end_send(work, &open.call);
    end_collective(work, open.call);
  }
  return !message && request;
}

}  // namespace weft::mpi
