// The agreement's part for collectives in which each pair of members has an edge or a count of its
// own.
#include "emulator/analysis/inspect/agreement.hpp"

namespace weft {
namespace {

const mpi::DescribedCall* member_in(const std::vector<mpi::DescribedCall>& members, int64_t slot) {
  const auto found = std::ranges::lower_bound(
      members, slot, {}, [](const mpi::DescribedCall& member) { return member.details.slot; });
  return found != members.end() && found->details.slot == slot ? &*found : nullptr;
}

}  // namespace

// What is sent less what is expected, in bytes: plainly, times each end's rank, and by weight.
// The sums may wrap.
struct Agreement::Balance {
  uint64_t bytes = 0, by_sender = 0, by_receiver = 0, by_weight = 0;
  uint64_t by_type = 0;  // By weight too, with each type's own number in place of its size.
  bool has_sizes = true, has_types = true;

  void add(const mpi::Datatypes& datatypes, int32_t rank, const mpi::Shares& shares) {
    if (shares.amount.count == 0) return;
    const mpi::Datatype& type = datatypes[shares.amount.datatype];
    const mpi::Signature& signature = type.signature;
    has_sizes = has_sizes && type.size >= 0;
    has_types =
        has_types && signature.is_known() && !datatypes.signatures().is_untyped(signature.unit);
    const bool sends = shares.direction == mpi::Direction::out;
    const uint64_t sign = sends ? 1 : UINT64_MAX, size = sign * type.size;
    const uint64_t weight = shares.by_weight * mpi::weight_of(rank, sends);
    bytes += size * shares.amount.count;
    (sends ? by_sender : by_receiver) += size * shares.amount.count * rank;
    (sends ? by_receiver : by_sender) += size * shares.by_rank;
    by_weight += size * weight;
    by_type +=
        sign * signature.length * datatypes.signatures().pattern_of(signature.plain_unit) * weight;
  }

  // The sender and the receiver, if only one count differs.
  std::optional<std::pair<int32_t, int32_t>> lone_pair() const {
    const auto excess = static_cast<int64_t>(bytes);
    if (excess == 0) return std::nullopt;
    const auto rank_from = [&](uint64_t sum) {
      return static_cast<int32_t>(excess < 0 ? -sum / -bytes : sum / bytes);
    };
    const int32_t sender = rank_from(by_sender), receiver = rank_from(by_receiver);
    if (bytes * mpi::weight_of(sender, true) * mpi::weight_of(receiver, false) != by_weight)
      return std::nullopt;
    return std::pair(sender, receiver);
  }
};

// Returns whether each edge is known to both its ends.
bool Agreement::judge_neighbours(const Members& members) {
  if (mpi::semantics_of(members[0].call.function).flow != mpi::Flow::neighbours) return true;
  // An older trace has no neighbours of a call that has not returned.
  const auto knows = [&](Member member) {
    return member != nullptr && !member->arguments.shares.empty();
  };
  std::map<std::pair<int32_t, int32_t>, int> excess;  // By source and destination.
  for (const mpi::DescribedCall& member : members) {
    for (const event::Partner& partner : member.arguments.partners) {
      const int32_t own = member.details.slot, peer = partner.peer;
      if (partner.is_needed != 0) --excess[{peer, own}];
      if (partner.is_needed == 0) ++excess[{own, peer}];
    }
  }
  for (const auto& [edge, count] : excess) {
    const Member source = member_in(members, edge.first),
                 destination = member_in(members, edge.second);
    if (count == 0 || !knows(source) || !knows(destination)) continue;
    note_quarrel(source, destination);
    problems_.add(
        {ProblemKind::mismatched_collective, true, {destination->call, source->call}},
        [&words = wording_, from = source->call, to = destination->call,
         comm = source->details.comm, is_expected = count < 0] {
          return fmt::format(
              "An edge of the topology of {} is missing at one end: {} {} rank {}, but {} {}.",
              words.communicators.label(comm), words.by(is_expected ? to : from),
              is_expected ? "expects data from its neighbour" : "sends data to its neighbour",
              words.rank_of(is_expected ? from : to), words.by(is_expected ? from : to),
              is_expected ? "sends it none" : "expects none of it");
        });
    return false;
  }
  return true;
}

void Agreement::judge_shares(const Members& members) {
  const mpi::Groups& groups = groups_of(members[0]);
  if (members.size() != groups.members.size()) return;
  Balance balance;
  for (const mpi::DescribedCall& member : members) {
    const std::vector<mpi::Shares>& all = member.arguments.shares;
    for (const mpi::Direction direction : {mpi::Direction::out, mpi::Direction::in}) {
      if (std::ranges::count(all, direction, &mpi::Shares::direction) == 0) return;
    }
    const int32_t slot = member.details.slot;
    for (const mpi::Shares& shares : all)
      balance.add(wording_.model.datatypes(),
                  slot < groups.sizes[0] ? slot : slot - groups.sizes[0], shares);
  }
  if (!balance.has_sizes) return;
  const bool types_differ = balance.has_types && balance.by_type != 0;
  if (balance.by_weight == 0 && !types_differ) return;

  // Where all sides have one type each, those can be named.
  std::vector<Offer> offers;
  for (const mpi::DescribedCall& member : members) {
    for (const mpi::Shares& shares : member.arguments.shares) {
      if (shares.amount.count > 0) offers.push_back({&member, shares.direction, shares.amount});
    }
  }
  const mpi::Datatypes& datatypes = wording_.model.datatypes();
  const auto pattern_of = [&](const Offer& offer) {
    return datatypes.signatures().pattern_of(datatypes[offer.amount.datatype].signature.plain_unit);
  };
  const auto other = std::ranges::find_if(
      offers, [&](const Offer& offer) { return pattern_of(offer) != pattern_of(offers[0]); });
  if (balance.by_weight != 0) add_uneven_shares(members, balance);
  if (balance.by_weight != 0 || other == offers.end()) return;
  problems_.add({.kind = ProblemKind::type_mismatch,
                 .calls = {offers[0].member->call, other->member->call},
                 .can_stop_job = false},
                [&words = wording_, one = offers[0].member->call, first = offers[0].amount,
                 another = other->member->call, second = other->amount] {
                  return fmt::format(
                      "The datatypes of a collective differ between some sender and its receiver, "
                      "though the sizes agree: {} gives {} in all, and {} gives {}.",
                      words.by(one), words.amount(first), words.by(another), words.amount(second));
                });
}

void Agreement::add_uneven_shares(const Members& members, const Balance& balance) {
  const auto pair = groups_of(members[0]).is_inter() ? std::nullopt : balance.lone_pair();
  const Member sender = pair ? member_in(members, pair->first) : nullptr,
               receiver = pair ? member_in(members, pair->second) : nullptr;
  if (sender != nullptr && receiver != nullptr) {
    note_quarrel(sender, receiver);
    failures_.note_misfit(receiver->call, sender->call, Failures::Clash::counts);
    failures_.note_misfit(sender->call, receiver->call, Failures::Clash::counts);
    return problems_.add(
        {ProblemKind::size_mismatch, true, {sender->call, receiver->call}},
        [&words = wording_, from = sender->call, to = receiver->call,
         excess = static_cast<int64_t>(balance.bytes)] {
          return fmt::format(
              "The counts of a collective differ: {} sends rank {} {} B {} than {} expects.",
              words.by(from), words.rank_of(to), std::abs(excess), excess > 0 ? "more" : "less",
              words.by(to));
        });
  }
  Problems::Case found{ProblemKind::size_mismatch};
  for (const mpi::DescribedCall& member : members) {
    found.calls.push_back(member.call);
    failures_.note_misfit(member.call,
                          (&member == members.data() ? members.back() : members[0]).call,
                          Failures::Clash::counts);
  }
  problems_.add(found, [&words = wording_, call = members[0].call, comm = members[0].details.comm] {
    return fmt::format(
        "The counts of a collective differ: in {} on {}, several ranks send another number of "
        "bytes than their receivers expect.",
        words.at(call), words.communicators.label(comm));
  });
}

}  // namespace weft
