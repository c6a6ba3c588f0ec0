#include "emulator/mpi/dependence.hpp"

namespace weft::mpi {
namespace {

constexpr Edge edge_of_kind(Flow flow) {
  const auto* spec = std::ranges::find(wait_kinds, flow, &WaitKindSpec::flow);
  assert(spec != wait_kinds.end());
  return {static_cast<WaitKind>(spec - wait_kinds.begin()), spec->whom};
}

Strength strength_of_send(const Part& part, EagerLimit limit) {
  if (part.mode == SendMode::synchronous) return Strength::required;
  if (part.mode == SendMode::buffered || part.bytes <= limit.bytes) return Strength::possible;
  return part.bytes > EagerLimit::highest ? Strength::certain : Strength::likely;
}

Edges edges_of_message(const Part& part, EagerLimit limit) {
  if (part.flow == Flow::out && part.mode == SendMode::buffered) return {};
  const Strength of_send = strength_of_send(part, limit);
  constexpr Edge sending = edge_of_kind(Flow::out), receiving = edge_of_kind(Flow::in);
  Edge edge = part.flow == Flow::out ? sending : receiving;
  edge.strength = part.flow == Flow::out ? of_send : Strength::required;
  edge.needs_progress = of_send >= Strength::likely;
  return {edge};
}

Edge needed_members(const Part& part) {
  const auto [first_size, second_size] = part.group_sizes;
  const bool faces_second = second_size > 0 && part.slot < first_size;
  Edge edge = edge_of_kind(part.flow);
  edge.first = faces_second ? first_size : 0;
  edge.last = faces_second ? first_size + second_size : first_size;
  // Without data, MPI may skip the exchange.
  const bool is_required =
      part.flow == Flow::barrier || (part.receives && !is_of_handles(part.flow) &&
                                     (part.flow != Flow::all_to_all || part.has_one_count));
  edge.strength = is_required ? Strength::required : Strength::likely;
  if (edge.whom == Whom::lower) edge.last = part.slot + 1;
  if (edge.whom == Whom::gathering && !part.is_root) return {};
  if (edge.whom != Whom::root) return edge;
  if (part.is_root) return {};
  // In an imported trace, only the root may know that it is.
  if (part.root >= 0 && part.root < edge.last - edge.first) {
    edge.first += part.root;
    edge.last = edge.first + 1;
  }
  return edge;
}

[[gnu::noinline]] Edges edges_of_collective(const Part& part, EagerLimit limit) {
  // On an intercommunicator, the root's own group takes no part.
  const Edge needed = part.root == null_peer ? Edge{} : needed_members(part);
  Edge held{WaitKind::late_member, Whom::everyone, Strength::possible, 0,
            part.group_sizes[0] + part.group_sizes[1]};
  if (part.flow == Flow::neighbours) {
    held.strength = Strength::unknown;
  } else if (!needed && part.root != null_peer) {
    held.strength = strength_of_send(part, limit);
  }
  return {needed, held};
}

}  // namespace

Part Part::of_collective(Function function, const Details& details,
                         std::array<int32_t, 2> group_sizes) {
  const Semantics& semantics = semantics_of(function);
  return {.flow = semantics.flow,
          .bytes = std::max(details.sent, details.received),
          .slot = details.slot,
          .root = details.root,
          .is_root = details.is_root,
          .has_one_count = semantics.has_one_count,
          .receives = details.received > 0,
          .group_sizes = group_sizes};
}

Edges edges_of(const Part& part, EagerLimit limit) {
  if (part.flow >= Flow::neighbour) {
    Edge edge = edge_of_kind(part.flow);
    edge.strength = Strength::likely;
    return {edge};
  }
  const bool is_message = part.flow == Flow::out || part.flow == Flow::in;
  return is_message ? edges_of_message(part, limit) : edges_of_collective(part, limit);
}

}  // namespace weft::mpi
