#include "tracer/ledger/traffic.hpp"

#include "tracer/events/mpi_errors.hpp"

namespace weft::ledger {
namespace {

// As the emulator has it: a receive or a collective can fail after it has taken part.
bool has_taken_effect(const Origin& call, const Facts& facts) {
  if (!facts.has<event::Failed>() || facts.has<event::Status>()) return true;
  return facts.has<event::ErrorClass>() && !mpi::returns_at_once(call.function) &&
         (facts.has<event::Collective>() || mpi::joins_its_handle(call.function)) &&
         mpi::arises_under_way(mpi::find_error(facts.get<event::ErrorClass>().number));
}

}  // namespace

int64_t Traffic::Side::bytes() const {
  int64_t product = 0;
  return type == nullptr || __builtin_mul_overflow(count, type->size, &product)
             ? 0
             : std::max<int64_t>(product, 0);
}

int64_t Traffic::bytes_moved(const Facts& facts) {
  if (!facts.has<event::Transfer>()) return 0;
  const auto moved = facts.get<event::Transfer>();
  return std::max<int64_t>(moved.sent, 0) + std::max<int64_t>(moved.received, 0);
}

inline Traffic::Channel& Traffic::channel_of(const Envelope& envelope) {
  Channel*& channel = channels_[envelope];
  if (channel == nullptr) [[unlikely]] {
    channel = std::make_unique<Channel>().release();
    channel->envelope = envelope;
    ++channel_count_;
  }
  return *channel;
}

inline void Traffic::count(Channel& channel, uint64_t serial, int64_t count) {
  if (channel.open == 0 &&
      (channel.envelope.sends != 0 || channel.envelope.comm->open_wildcards == 0)) {
    channel.count += count;
  } else {
    unsettled_.push_back({serial, &channel, count});
  }
}

inline void Traffic::count_half(Channel& channel, uint64_t serial) {
  count(channel, serial, 1);
  if (lap_.is_noting) lap_.halves.push_back(&channel);
}

inline void Traffic::count_send(Channel& channel, const Side& side, const Origin& call,
                                Total& total) {
  count_half(channel, call.serial);
  add_bytes(total, side.bytes());
  if (call.serial < channel.last_call.serial) return;
  channel.last_call = call;
  channel.last_send = side;
}

inline void Traffic::take_blocking(const Origin& call, const Facts& facts, Total& total) {
  if (facts.has<event::Send>()) {
    const Side side = side_of(facts.get<event::Send>(), true);
    if (side.envelope.comm != nullptr) count_send(channel_of(side.envelope), side, call, total);
  }
  if (!facts.has<event::Status>()) return;
  const auto status = facts.get<event::Status>();
  if (facts.has<event::Receive>()) {
    const auto fact = facts.get<event::Receive>();
    Comm* comm = fact.peer != mpi::null_peer ? objects_.comm(fact.comm) : nullptr;
    if (comm == nullptr) return;
    count_half(channel_of({comm, fact.peer == mpi::any_peer ? status.peer : fact.peer,
                           fact.tag == mpi::any_tag ? status.tag : fact.tag}),
               call.serial);
    add_bytes(total, std::max<int64_t>(status.bytes, 0));
  } else if (facts.has<event::ReceiveMatched>()) {
    Request* probed = take_probed(call, facts);
    if (probed == nullptr) return;
    end_halves(*probed, status);
    release(probed);
  }
}

void Traffic::take(const Origin& call, const Facts& facts, Total& total, uint64_t& serial) {
  const bool took_effect = has_taken_effect(call, facts);
  if (facts.has<event::Start>() && took_effect) {
    Origin posted = call.at_entry();
    facts.each<event::Start>([&](event::Start fact) {
      posted.serial = serial += 2;
      start(fact.request, posted, total);
    });
  }
  if (facts.has<event::Completed, event::Observed, event::Cancel, event::FreeRequest,
                event::NewHandle, event::Ready>())
    for_each_record(facts.records(),
                    [&](const format::Record& fact) { apply_to_request(fact, call); });
  if (!took_effect) return;
  Part part;
  if (facts.has<event::Collective, event::UseWindow, event::UseFile, event::Free>())
    part = objects_.take(call, facts);
  if (lap_.is_noting && part.comm != nullptr) lap_.collectives.push_back(&part.comm->collectives);
  if (facts.has<event::Transfer>() && mpi::spec_of(call.function).kind != mpi::Kind::persistent)
    add_bytes(total, bytes_moved(facts));
  if (facts.has<event::NewRequest>()) return keep_request(call, facts, total, part);
  if (facts.has<event::Matched>()) return keep_probed(call, facts, total);
  take_blocking(call, facts, total);
}

void Traffic::open(Half& half) {
  half.is_open = half.envelope.comm != nullptr;
  if (!half.is_open) return;
  half.channel = half.envelope.has_wildcard() ? nullptr : &channel_of(half.envelope);
  ++(half.channel != nullptr ? half.channel->open : half.envelope.comm->open_wildcards);
}

void Traffic::leave_open(Half& half, uint64_t serial) {
  half.is_open = false;
  --(half.channel != nullptr ? half.channel->open : half.envelope.comm->open_wildcards);
  for (const Ended& follower : half.followers) count(*follower.channel, serial, follower.count);
  half.followers.clear();
}

void Traffic::end_halves(Request& request, const event::Status& status) {
  const bool is_cancelled = request.is_cancelling && status.bytes == mpi::cancelled;
  const uint64_t serial = request.posted.serial;
  if (Half& half = request.send; half.is_open) {
    leave_open(half, serial);
    if (!is_cancelled && half.channel != nullptr)
      count_send(*half.channel, half, request.posted, *request.total);
  }
  Half& half = request.receive;
  if (!half.is_open) return;
  leave_open(half, serial);
  if (is_cancelled) return;
  Envelope found = half.envelope;
  if (found.has_wildcard() && request.has_blank_status) {
    found.comm->is_uncounted = true;
    return;
  }
  if (found.peer == mpi::any_peer) found.peer = status.peer;
  if (found.tag == mpi::any_tag) found.tag = status.tag;
  count_half(half.channel != nullptr ? *half.channel : channel_of(found), serial);
  add_bytes(*request.total, found.lane != 0 || request.has_blank_status
                                ? half.bytes()
                                : std::max<int64_t>(status.bytes, 0));
}

void Traffic::begin_lap(uint64_t serial) {
  lap_.is_noting = true;
  lap_.serial = serial;
  lap_.handles = 0;
  lap_.bytes.clear();
  lap_.halves.clear();
  lap_.collectives.clear();
}

bool Traffic::end_lap() {
  lap_.is_noting = false;
  return lap_.handles == 0;
}

void Traffic::repeat_lap(size_t times) {
  const auto factor = static_cast<int64_t>(times);
  for (const auto& [total, bytes] : lap_.bytes) total->bytes += factor * bytes;
  for (Channel* channel : lap_.halves) count(*channel, lap_.serial, factor);
  for (uint64_t* collectives : lap_.collectives) *collectives += times;
}

void Traffic::settle() {
  if (4 * unsettled_.size() > all_requests_.size()) attach_followers();
}

// A wildcard counts as of every envelope of its communicator.
void Traffic::attach_followers() {
  using Place = std::pair<const void*, uint64_t>;
  Vector<std::pair<Place, Half*>> halves;
  for (const auto& request : all_requests_) {
    for (Half* half : {&request->send, &request->receive}) {
      const void* group =
          half->channel != nullptr ? static_cast<const void*>(half->channel) : half->envelope.comm;
      if (half->is_open) halves.push_back({{group, request->posted.serial}, half});
    }
  }
  std::ranges::sort(halves);
  const auto last_before = [&](Place place) -> std::pair<uint64_t, Half*> {
    const auto next = std::ranges::lower_bound(halves, std::pair<Place, Half*>(place, nullptr));
    if (next == halves.begin() || next[-1].first.first != place.first) return {};
    return {next[-1].first.second, next[-1].second};
  };
  for (const Ended& ended : unsettled_) {
    const Envelope& envelope = ended.channel->envelope;
    auto leader = last_before({ended.channel, ended.serial});
    if (envelope.sends == 0) leader = std::max(leader, last_before({envelope.comm, ended.serial}));
    if (leader.second == nullptr) {
      ended.channel->count += ended.count;
    } else {
      leader.second->followers.push_back(ended);
    }
  }
  unsettled_.clear();
  for (const auto& [place, half] : halves) {
    Vector<Ended>& followers = half->followers;
    std::ranges::sort(followers, {}, &Ended::channel);
    size_t kept = 0;
    for (const Ended ended : followers) {
      if (kept > 0 && followers[kept - 1].channel == ended.channel) {
        followers[kept - 1].count += ended.count;
      } else {
        followers[kept++] = ended;
      }
    }
    followers.resize(kept);
  }
}

// Ranges of tags take less room, unless the tags are scattered.
void Traffic::put_channels_aside() {
  constexpr size_t max_scattered = 16'384, ranges_a_route = 8;
  channels_.keep_if([&](Channel& channel) {
    if (channel.is_in_use) return true;
    const std::unique_ptr<Channel> going(&channel);
    const auto& [comm, peer, tag, lane, sends] = channel.envelope;
    if (!comm->is_uncounted)
      comm->past_messages.push_back({{peer, lane, sends != 0}, tag, tag, channel.count});
    --channel_count_;
    return false;
  });
  for (Comm* comm : objects_.comms()) {
    auto& past = comm->past_messages;
    mpi::add_up(past);
    size_t routes = 0;
    for (size_t i = 0; i < past.size(); ++i)
      routes += i == 0 || past[i].route != past[i - 1].route ? 1 : 0;
    if (past.size() <= max_scattered + ranges_a_route * routes) continue;
    comm->is_uncounted = true;
    past = {};
  }
}

void Traffic::write_requests(Script& script) {
  constexpr size_t max_channels = 1024, max_last_sends = 256;
  attach_followers();
  for (const auto& request : all_requests_) {
    if (request->is_used) write_request(script, *request);
  }
  if (channel_count_ > max_channels) put_channels_aside();

  // Of many, those of the envelopes that are used least.
  Vector<Channel*> sending;
  channels_.keep_if([&](Channel& channel) {
    const Envelope& envelope = channel.envelope;
    if (channel.last_call.serial != 0 && !channel.is_in_use && !envelope.comm->is_freed &&
        envelope.lane == 0) {
      sending.push_back(&channel);
    } else {
      channel.last_call = {};
    }
    return true;
  });
  std::ranges::sort(sending, {}, &Channel::count);
  for (size_t i = 0; Channel * channel : sending) {
    if (++i > max_last_sends) {
      channel->last_call = {};
      continue;
    }
    const auto& [envelope, type, type_handle, count] = channel->last_send;
    script.need(type);
    script.enter(channel->last_call)
        .add(event::Send{envelope.comm->handle, type_handle, count, envelope.peer, envelope.tag});
    script.leave(channel->last_call);
  }
}

void Traffic::write_counts(Script& script) {
  channels_.keep_if([&](Channel& channel) {
    const auto& [comm, peer, tag, lane, sends] = channel.envelope;
    if (!comm->is_needed) {
      const std::unique_ptr<Channel> going(&channel);
      --channel_count_;
      return false;
    }
    channel.is_in_use = false;
    const int64_t count = channel.count - (channel.last_call.serial != 0 ? 1 : 0);
    if (count > 0)
      Objects::about(script, *comm)
          .add(event::MessageCount{comm->handle, peer, lane, sends, tag, tag, count});
    return true;
  });
}

}  // namespace weft::ledger
