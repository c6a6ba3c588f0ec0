// Follows a process's requests, and counts its sends and receives that have ended.
//
// Pairing goes by the order of posting. So the count of an envelope stands before all halves that
// are still open, and a half that was posted after an open one of its envelope is counted with
// that.
#pragma once

#include "tracer/events/mpi_constants.hpp"
#include "tracer/ledger/objects.hpp"
#include "tracer/ledger/totals.hpp"

namespace weft::ledger {

class Traffic {
 public:
  explicit Traffic(Objects& objects) : objects_(objects) {}

  // A call that has ended, and that has facts. `serial` is the last that has been given out.
  void take(const Origin& call, const Facts& facts, Total& total, uint64_t& serial);
  // Notes what the calls in between add. False if the next lap would add something else.
  void begin_lap(uint64_t serial);
  bool end_lap();
  // As if that lap had come before itself this many times.
  void repeat_lap(size_t times);
  // Now and then, to bound the memory.
  void settle();
  // Before the objects are written; and after that, before they are swept.
  void write_requests(Script& script);
  void write_counts(Script& script);
  size_t envelopes() const { return channel_count_; }

 private:
  struct Envelope {
    Comm* comm = nullptr;
    int32_t peer = 0, tag = 0;
    uint32_t lane = 0, sends = 0;

    bool has_wildcard() const { return peer == mpi::any_peer || tag == mpi::any_tag; }
    bool operator==(const Envelope&) const = default;
    explicit operator uint64_t() const {
      return reinterpret_cast<uint64_t>(comm) + (static_cast<uint64_t>(peer) << 24) +
             (static_cast<uint64_t>(tag) << 1) + (uint64_t{lane} << 44) + sends;
    }
  };
  // One direction of a call, as its arguments give it.
  struct Side {
    Envelope envelope;  // Without a communicator if it has no partner.
    Type* type = nullptr;
    uint64_t type_handle = 0;
    int64_t count = 0;

    int64_t bytes() const;
  };
  struct Channel : InPool {
    Envelope envelope;
    int64_t count = 0;
    uint32_t open = 0;
    bool is_in_use = false;
    // A message that is never received is most often the last, and then its call tells where.
    Origin last_call;
    Side last_send;
  };
  struct Ended {
    uint64_t serial;
    Channel* channel;
    int64_t count;
  };
  struct Half : Side {
    bool is_open = false;
    Channel* channel = nullptr;  // Null while it has a wildcard.
    Vector<Ended> followers;
  };
  struct Request : InPool {
    Origin made, posted;
    Records facts;
    Total* total = nullptr;  // Of the call that has posted it.
    Half send, receive;
    Part part;
    int64_t collective_bytes = 0;
    uint64_t handle = 0;
    int32_t ready_partitions = 0;
    bool is_used = false, is_persistent = false, is_active = false, is_cancelling = false;
    bool is_freed = false, has_blank_status = false;
    Request* older = nullptr;  // With the same handle.
    uint32_t sharing = 0;      // How many are.
    Request* probe = nullptr;  // That has taken its message, and has its half.
  };

  struct LapEffects {
    bool is_noting = false;
    uint64_t serial = 0;
    uint64_t handles = 0;  // A checksum of those of new requests, less those of ended ones.
    Vector<std::pair<Total*, int64_t>> bytes;
    Vector<Channel*> halves;
    Vector<uint64_t*> collectives;
  };

  // traffic.cpp: messages
  void add_bytes(Total& total, int64_t bytes) {
    total.bytes += bytes;
    if (lap_.is_noting) lap_.bytes.emplace_back(&total, bytes);
  }
  static int64_t bytes_moved(const Facts& facts);
  void count_half(Channel& channel, uint64_t serial);
  template <class Fact>
  Side side_of(const Fact& fact, bool sends);
  Channel& channel_of(const Envelope& envelope);
  void count(Channel& channel, uint64_t serial, int64_t count);
  void count_send(Channel& channel, const Side& side, const Origin& call, Total& total);
  void take_blocking(const Origin& call, const Facts& facts, Total& total);
  void open(Half& half);
  void leave_open(Half& half, uint64_t serial);
  void end_halves(Request& request, const event::Status& status);
  void attach_followers();
  void put_channels_aside();

  // traffic_requests.cpp
  Request& add_request(const Origin& call, const Facts& facts, Total& total);
  void keep_request(const Origin& call, const Facts& facts, Total& total, const Part& part);
  void keep_probed(const Origin& call, const Facts& facts, Total& total);
  static Request** find_under(Request*& newest, const Origin& call);
  Request* take_probed(const Origin& call, const Facts& facts);
  void start(uint64_t handle, const Origin& call, Total& total);
  void apply_to_request(const format::Record& fact, const Origin& call);
  void free_request(Request** link);
  void release(Request* request);
  void write_request(Script& script, const Request& request);

  Objects& objects_;
  Index<Envelope, Channel> channels_;
  size_t channel_count_ = 0;
  Vector<Ended> unsettled_;  // Those that an open half may have been posted before.
  Vector<std::unique_ptr<Request>> all_requests_;
  Vector<Request*> spare_requests_;
  Index<uint64_t, Request> requests_, messages_;
  size_t abandoned_ = 0;
  LapEffects lap_;
};

template <class Fact>
[[gnu::always_inline]] inline Traffic::Side Traffic::side_of(const Fact& fact, bool sends) {
  return {{fact.peer != mpi::null_peer ? objects_.comm(fact.comm) : nullptr, fact.peer, fact.tag, 0,
           sends},
          objects_.type(fact.datatype),
          fact.datatype,
          fact.count};
}

}  // namespace weft::ledger
