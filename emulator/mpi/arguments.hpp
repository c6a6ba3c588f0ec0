// A call's arguments as the program gave them, with its handles looked up. The analyses that judge
// calls ask the model for these.
#pragma once

#include "emulator/mpi/calls.hpp"

namespace weft::mpi {

struct Amount {
  TypeId datatype = 0;
  int64_t count = 0;
  Standing standing = Standing::usable;
};

// One direction of a point-to-point call. A probe has no amount.
struct End {
  int32_t peer, tag;
  std::optional<Amount> amount;
};

// See event::Shares.
struct Shares {
  Amount amount;
  Direction direction;
  uint64_t by_rank, by_weight;
};

struct Handle {
  Object kind;
  uint64_t value;
};

struct Leaders {
  Membership via;
  int32_t leader, remote_leader, tag;
};

// How a call breaks the rules of its window's epochs.
enum class Misuse : uint8_t { none, no_epoch, no_lock, no_start, no_post, left_open };

struct Arguments {
  // The communicator, window or file that it acts on, and its place in that.
  std::optional<Object> object;
  Membership member;
  bool is_null = false;

  std::optional<End> send, receive;
  std::array<std::optional<Amount>, 4> amounts;  // By Direction.
  std::vector<Shares> shares;
  std::vector<event::Partner> partners;
  std::optional<std::string_view> reduction;  // Empty for one of the program's own.
  uint64_t start = 0;                         // As in an Operation.

  std::optional<event::Negative> negative;
  std::optional<Leaders> leaders;
  std::vector<event::Members> members;  // Of a group; without an object, as ranks of the job.

  std::optional<event::WindowMemory> memory;  // That it offers.
  std::optional<int64_t> displacement;
  bool has_null_origin = false;  // With a datatype of absolute addresses, it may be null.
  Misuse misuse = Misuse::none;

  std::vector<Handle> made;
  std::optional<Handle> freed;
  // The call that began what this one leaves unfinished: an epoch, or a request that it frees.
  std::optional<Call> unfinished;

  // Its number in mpi_errors.def, or 0, if the call has failed.
  std::optional<uint32_t> error_class;
  bool is_abandoned = false;  // By an exception or a jump.
  bool was_refused = false;   // It has failed, and taken no part in its operation.
  bool has_inner_calls = false;

  const std::optional<Amount>& amount(Direction direction) const {
    return amounts[static_cast<size_t>(direction)];
  }
};

struct DescribedCall {
  Call call;
  Details details;
  Arguments arguments;
};

// Whether MPI reads that amount of a collective on this member. Programs pass rubbish in others.
inline bool is_significant(Direction direction, Flow flow, const Details& details, bool is_inter) {
  if (is_inter && details.root == null_peer) return false;
  if (direction == Direction::both || (flow != Flow::from_root && flow != Flow::to_root))
    return true;
  const bool is_roots = (direction == Direction::out) == (flow == Flow::from_root);
  return is_roots ? details.is_root : !is_inter || !details.is_root;
}

}  // namespace weft::mpi
