// The part of Traffic that follows requests, as the emulator's model does.
#include "tracer/ledger/traffic.hpp"

namespace weft::ledger {
namespace {

// Handles lie evenly apart, so their plain sums would often be equal.
uint64_t scramble(uint64_t handle) { return spread(spread(handle) >> 29 ^ handle) | 1; }

}  // namespace

Traffic::Request& Traffic::add_request(const Origin& call, const Facts& facts, Total& total) {
  if (spare_requests_.empty())
    spare_requests_.push_back(all_requests_.emplace_back(std::make_unique<Request>()).get());
  Request& request = *spare_requests_.back();
  spare_requests_.pop_back();
  request.facts.assign(facts.records());
  request.total = &total;
  request.send.envelope.comm = request.receive.envelope.comm = nullptr;
  request.part = {};
  request.ready_partitions = 0;
  request.is_used = true;
  request.is_persistent = mpi::spec_of(call.function).kind == mpi::Kind::persistent;
  request.is_active = !request.is_persistent;
  request.is_cancelling = request.is_freed = false;
  request.has_blank_status = facts.has<event::BlankStatus>();
  // Last, and each from the source: a wide load of what has just been stored in pieces stalls.
  request.made = call;
  request.posted = call;
  return request;
}

void Traffic::release(Request* request) {
  for (; request != nullptr; request = std::exchange(request->probe, nullptr)) {
    request->is_used = false;
    spare_requests_.push_back(request);
  }
}

void Traffic::keep_probed(const Origin& call, const Facts& facts, Total& total) {
  if (!facts.has<event::Probe>() || !facts.has<event::Status>()) return;
  const auto probe = facts.get<event::Probe>();
  const auto status = facts.get<event::Status>();
  if (probe.peer == mpi::null_peer) return;
  Request& request = add_request(call, facts, total);
  static_cast<Side&>(request.receive) = {{objects_.comm(probe.comm), status.peer, status.tag}};
  open(request.receive);
  request.older = std::exchange(messages_[facts.get<event::Matched>().message], &request);
}

void Traffic::keep_request(const Origin& call, const Facts& facts, Total& total, const Part& part) {
  Request& request = add_request(call, facts, total);
  request.part = part;
  if (facts.has<event::Send>())
    static_cast<Side&>(request.send) = side_of(facts.get<event::Send>(), true);
  if (facts.has<event::Receive>())
    static_cast<Side&>(request.receive) = side_of(facts.get<event::Receive>(), false);
  if (facts.has<event::ReceiveMatched>()) request.probe = take_probed(call, facts);
  if (Half& half = facts.has<event::Send>() ? request.send : request.receive;
      facts.has<event::Partitions>() && half.envelope.comm != nullptr) {
    auto& [comm, peer, tag, lane, sends] = half.envelope;
    lane = ++comm->lanes[{{peer, 0, sends != 0}, tag}];
    half.count *= facts.get<event::Partitions>().partitions;
  }
  if (request.is_persistent) {
    request.collective_bytes = bytes_moved(facts);
  } else {
    open(request.send);
    open(request.receive);
  }

  // Only requests that were complete at once pile up under a handle.
  constexpr uint32_t max_sharing = 64;
  request.handle = facts.get<event::NewRequest>().request;
  lap_.handles += scramble(request.handle);
  Request*& newest = requests_[request.handle];
  if (newest != nullptr && newest->sharing >= max_sharing && newest->part.comm == nullptr)
    free_request(&newest);
  request.sharing = newest != nullptr ? newest->sharing + 1 : 0;
  request.older = std::exchange(newest, &request);
}

// The newest that existed when the call began; or null. Another thread may have got the same handle
// since. A CPU can read a call's first clock a little before it has the handle.
Traffic::Request** Traffic::find_under(Request*& newest, const Origin& call) {
  constexpr uint64_t ticks_early = 1000;
  Request** oldest = nullptr;
  for (Request** link = &newest; *link != nullptr; link = &(*link)->older) {
    if ((*link)->made.exit <= call.entry || (*link)->made.thread == call.thread) return link;
    oldest = link;
  }
  return oldest != nullptr && (*oldest)->made.exit < call.entry + ticks_early ? oldest : nullptr;
}

Traffic::Request* Traffic::take_probed(const Origin& call, const Facts& facts) {
  Request** link = find_under(messages_[facts.get<event::ReceiveMatched>().message], call);
  return link != nullptr ? std::exchange(*link, (*link)->older) : nullptr;
}

void Traffic::start(uint64_t handle, const Origin& call, Total& total) {
  Request** link = find_under(requests_[handle], call);
  if (link == nullptr || !(*link)->is_persistent) return;
  Request& request = **link;
  if (request.is_active) end_halves(request, {});
  request.is_active = true;
  request.is_cancelling = false;
  request.ready_partitions = 0;
  request.posted = call;
  request.total = &total;
  ++request.part.start;
  if (lap_.is_noting) lap_.collectives.push_back(&request.part.start);
  add_bytes(total, request.collective_bytes);
  open(request.send);
  open(request.receive);
}

// A reader cannot tell whether a receive with a wildcard or a cancel has taken a message, and so
// keeps it open. Partitioned requests are counted in the order of their making.
void Traffic::free_request(Request** link) {
  constexpr size_t max_abandoned = 256;
  Request* request = std::exchange(*link, (*link)->older);
  Half& receive = request->receive;
  request->is_freed = true;
  if (receive.is_open && (request->is_cancelling || receive.channel == nullptr)) {
    if (++abandoned_ <= max_abandoned) return;
    receive.envelope.comm->is_uncounted = true;
    leave_open(receive, request->posted.serial);
  }
  request->is_cancelling = request->is_active = false;
  end_halves(request->probe != nullptr ? *request->probe : *request, {});
  const auto has_lane = [](const Half& half) {
    return half.envelope.comm != nullptr && half.envelope.lane != 0;
  };
  if (!has_lane(request->send) && !has_lane(receive)) release(request);
}

void Traffic::apply_to_request(const format::Record& fact, const Origin& call) {
  const Code code = fact.code;
  const bool ends = code == event::Completed::code || code == event::Observed::code;
  if (!ends && code != event::Cancel::code && code != event::FreeRequest::code &&
      code != event::NewHandle::code && code != event::Ready::code)
    return;
  Request** link = find_under(requests_[load<uint64_t>(fact.payload)], call);
  if (link == nullptr) return;
  Request& request = **link;
  if (ends) {
    const auto ending = load<event::Completed>(fact.payload);
    if (std::exchange(request.is_active, false))
      end_halves(request.probe != nullptr ? *request.probe : request,
                 {ending.peer, ending.tag, ending.bytes});
    if (code != event::Completed::code || request.is_persistent) return;
    lap_.handles -= scramble(request.handle);
    release(std::exchange(*link, request.older));
  } else if (code == event::Cancel::code) {
    request.is_cancelling = true;
  } else if (code == event::FreeRequest::code) {
    free_request(link);
  } else if (code == event::Ready::code) {
    request.ready_partitions += load<event::Ready>(fact.payload).partitions;
  } else {
    *link = request.older;
    request.handle = load<event::NewHandle>(fact.payload).handle;
    request.older = std::exchange(requests_[request.handle], &request);
  }
}

void Traffic::write_request(Script& script, const Request& request) {
  if (!request.is_active && !request.is_persistent) return;
  Records followers;
  for (const Half* half : {&request.send, &request.receive}) {
    if (half->envelope.comm == nullptr) continue;
    script.need(half->envelope.comm);
    script.need(half->type);
    if (half->is_open && half->channel != nullptr) half->channel->is_in_use = true;
    for (const auto& [serial, channel, count] : half->followers) {
      channel->is_in_use = true;
      const Envelope& envelope = channel->envelope;
      followers.add(event::Followers{envelope.peer, envelope.tag, envelope.sends, count});
    }
  }
  Records facts(request.facts.bytes());
  const Part& part = request.part;
  if (!request.is_persistent) {
    objects_.carry(script, request.made, part, facts.append(followers.bytes()).bytes(), true);
  } else {
    objects_.carry(script, request.made, {part.comm, part.operation},
                   facts.add(event::NewRequest{request.handle}).bytes(), false);
    if (part.comm != nullptr)
      Objects::about(script, *part.comm)
          .add(event::CollectiveCount{part.comm->handle, part.operation, part.start});
  }
  if (request.is_persistent && request.is_active) {
    Records started;
    started.add(event::Start{request.handle}).append(followers.bytes());
    if (request.ready_partitions > 0)
      started.add(event::Ready{request.handle, request.ready_partitions});
    objects_.carry(script, request.posted, part, started.bytes(), true);
  }

  const Origin& last = request.is_active ? request.posted : request.made;
  const auto follow_with = [&](Function function, const auto& fact) {
    const Origin call{last.thread, last.serial + 1, last.exit, last.exit, 0, function};
    script.enter(call).add(fact);
    script.leave(call);
  };
  if (request.is_active && request.is_cancelling)
    follow_with(Function::MPI_Cancel_, event::Cancel{request.handle});
  if (request.is_freed)
    follow_with(Function::MPI_Request_free_, event::FreeRequest{request.handle});
}

}  // namespace weft::ledger
