#include "emulator/analysis/inspect/agreement.hpp"

#include "emulator/text/text.hpp"

namespace weft {
namespace {

using mpi::Direction;

// Of the items with the commonest key the first, and all those with another key.
template <class Item>
std::pair<const Item*, std::vector<const Item*>> odd_ones_out(const std::vector<Item>& items,
                                                              auto key_of) {
  const auto is_like = [&](const Item& model) {
    return [&, key = key_of(model)](const Item& item) { return key_of(item) == key; };
  };
  if (items.empty() || std::ranges::all_of(items, is_like(items[0]))) return {};
  std::map<decltype(key_of(items[0])), size_t> counts;
  for (const Item& item : items) ++counts[key_of(item)];
  const Item& usual =
      *std::ranges::max_element(items, {}, [&](const Item& item) { return counts[key_of(item)]; });
  std::vector<const Item*> odd;
  for (const auto is_usual = is_like(usual); const Item& item : items) {
    if (!is_usual(item)) odd.push_back(&item);
  }
  return {&usual, odd};
}

std::string call_with_root(const Wording& words, const mpi::Call& call, int32_t root) {
  return words.at(call) + (root >= 0                ? fmt::format(" with root {}", root)
                           : root == mpi::root_here ? " with MPI_ROOT"
                                                    : "");
}

}  // namespace

void Agreement::take(const mpi::DescribedCall& call) {
  const mpi::Details& details = call.details;
  if (details.operation == 0 || details.comm == unknown_comm || call.arguments.was_refused) return;
  // A wrong call is a problem by itself.
  if (call.call.exit == never && find_fault(wording_, call, false) &&
      call.arguments.object != mpi::Object::window)
    return;
  const Key key{details.comm, details.operation, call.arguments.start};
  const auto found = open_.try_emplace(key).first;
  found->second.push_back(call);
  if (found->second.size() < groups_of(call).traced_members) return;
  judge(key, found->second);
  open_.erase(found);
}

void Agreement::finish() {
  for (auto& [key, members] : open_) judge(key, members);
  open_.clear();
}

bool Agreement::is_out_of_step(CommId comm, uint64_t number, uint64_t start) const {
  const auto is_past = [&](uint64_t handle, uint64_t place) {
    const auto first = out_of_step_.find({comm, handle});
    return first != out_of_step_.end() && place >= first->second;
  };
  return is_past(0, number) || is_past(number, start);
}

void Agreement::judge(const Key& key, Members& members) {
  const auto [comm, number, start] = key;
  if (is_out_of_step(comm, number, start)) return;
  if (!std::ranges::is_sorted(members, {}, [](const auto& member) { return member.details.slot; }))
    std::ranges::sort(members, {}, [](const auto& member) { return member.details.slot; });
  if (!judge_calls(key, members) || !wording_.trace.importer.empty() || !judge_inter_roots(members))
    return;
  judge_operators(members);
  judge_amounts(members);
  if (judge_neighbours(members)) judge_shares(members);
}

// Returns whether they agree.
bool Agreement::judge_calls(const Key& key, const Members& members) {
  const bool is_inter = groups_of(members[0]).is_inter();
  const auto part_of = [](const mpi::DescribedCall& member) {
    return mpi::Participant{member.call, {}, member.details};
  };
  if (std::ranges::all_of(members, [&, first = part_of(members[0])](const auto& member) {
        return mpi::agree(first, part_of(member), is_inter);
      }))
    return true;
  const auto [usual, odd] = odd_ones_out(members, [&](const mpi::DescribedCall& member) {
    return std::pair(mpi::base_name(member.call.function), is_inter ? 0 : member.details.root);
  });
  const auto [comm, number, start] = key;
  const bool is_of_order =
      mpi::base_name(usual->call.function) != mpi::base_name(odd[0]->call.function);
  if (is_of_order)
    out_of_step_.try_emplace({comm, start == 0 ? 0 : number}, start == 0 ? number : start);
  std::vector<int32_t> usual_ranks;
  for (auto next = odd.begin(); const mpi::DescribedCall& member : members) {
    const bool is_odd = next != odd.end() && *next == &member;
    if (is_odd) ++next;
    failures_.note_misfit(member.call, (is_odd ? usual : odd[0])->call, Failures::Clash::order);
    if (!is_odd) usual_ranks.push_back(wording_.rank_of(member.call));
  }
  const std::string place =
      start == 0 ? fmt::format("number {} on {}", number, wording_.communicators.label(comm))
                 : fmt::format("number {} on a {}", start,
                               noun_of(usual->arguments.object.value_or(mpi::Object::file)));
  Problems::Case found{ProblemKind::mismatched_collective, true, {usual->call}};
  for (const Member member : odd) found.calls.push_back(member->call);
  problems_.add(
      found, [&words = wording_, is_of_order, place, usual_ranks, one = *usual, other = *odd[0]] {
        return fmt::format(
            "The ranks {}: as {}, {} {} {}, but rank {} calls {}.",
            is_of_order ? "call collectives in different orders" : "name different roots", place,
            name_ranks(usual_ranks), usual_ranks.size() == 1 ? "calls" : "call",
            call_with_root(words, one.call, one.details.root), words.rank_of(other.call),
            call_with_root(words, other.call, other.details.root));
      });
  return false;
}

// On an intercommunicator, the other group names the one member that gives MPI_ROOT.
bool Agreement::judge_inter_roots(const Members& members) {
  const mpi::Groups& groups = groups_of(members[0]);
  const auto root =
      std::ranges::find_if(members, [](const auto& member) { return member.details.is_root; });
  if (!groups.is_inter() || root == members.end()) return true;
  const bool is_second = root->details.slot >= groups.sizes[0];
  const auto other = std::ranges::find_if(members, [&](const mpi::DescribedCall& member) {
    const bool is_beside = (member.details.slot >= groups.sizes[0]) == is_second;
    return &member != &*root &&
           member.details.root != (is_beside
                                       ? mpi::null_peer
                                       : root->details.slot - (is_second ? groups.sizes[0] : 0));
  });
  if (other == members.end()) return true;
  note_quarrel(&*root, &*other);
  problems_.add(
      {ProblemKind::mismatched_collective, true, {root->call, other->call}},
      [&words = wording_, root = *root, other = *other] {
        return fmt::format(
            "The ranks name different roots on {}: rank {} calls {}, but rank {} calls {}.",
            words.communicators.label(root.details.comm), words.rank_of(root.call),
            call_with_root(words, root.call, root.details.root), words.rank_of(other.call),
            call_with_root(words, other.call, other.details.root));
      });
  return false;
}

// Two operators of the program's own cannot be compared between processes.
void Agreement::judge_operators(const Members& members) {
  std::vector<std::pair<std::string_view, Member>> given;
  for (const mpi::DescribedCall& member : members) {
    if (member.arguments.reduction && member.details.root != mpi::null_peer)
      given.emplace_back(*member.arguments.reduction, &member);
  }
  const auto [usual, odd] = odd_ones_out(given, [](const auto& entry) { return entry.first; });
  if (usual == nullptr) return;
  Problems::Case found{.kind = ProblemKind::operator_mismatch,
                       .calls = {usual->second->call},
                       .can_stop_job = false};
  for (const auto* entry : odd) found.calls.push_back(entry->second->call);
  const auto named = [](std::string_view name) {
    return name.empty() ? "an operator of its own" : name;
  };
  problems_.add(found, [&words = wording_, one = found.calls[0], other = found.calls[1],
                        first = named(usual->first), second = named(odd[0]->first)] {
    return fmt::format("The operators differ: {} reduces with {}, but {} with {}.", words.by(one),
                       first, words.by(other), second);
  });
}

void Agreement::judge_amounts(const Members& members) {
  const mpi::Groups& groups = groups_of(members[0]);
  const mpi::Semantics& semantics = mpi::semantics_of(members[0].call.function);
  // By the group that sends them.
  std::array<std::vector<Offer>, 2> offers;
  for (const mpi::DescribedCall& member : members) {
    const bool is_second = member.details.slot >= groups.sizes[0];
    for (const Direction direction : {Direction::both, Direction::out, Direction::in}) {
      const auto& amount = member.arguments.amount(direction);
      if (!amount ||
          !mpi::is_significant(direction, semantics.flow, member.details, groups.is_inter()))
        continue;
      const bool is_of_second =
          groups.is_inter() && (direction != Direction::both
                                    ? is_second == (direction == Direction::out)
                                    : is_second && semantics.operation == "Reduce_scatter_block");
      offers[is_of_second ? 1 : 0].push_back({&member, direction, *amount});
    }
  }
  for (const std::vector<Offer>& alike : offers) judge_offers(alike);
}

void Agreement::judge_offers(const std::vector<Offer>& offers) {
  const mpi::Datatypes& datatypes = wording_.model.datatypes();
  const auto [usual, odd] = odd_ones_out(offers, [&](const Offer& offer) {
    const mpi::Datatype& type = datatypes[offer.amount.datatype];
    const int64_t bytes = type.size * offer.amount.count;
    return std::pair(bytes,
                     bytes == 0 ? 0 : datatypes.signatures().pattern_of(type.signature.unit));
  });
  std::optional<std::pair<Offer, Misfit>> worst;
  std::vector<mpi::Call> calls;
  for (const Offer* offer : odd) {
    const auto misfit = find_misfit(datatypes, offer->amount, usual->amount, Fit::exactly);
    if (!misfit) continue;
    if (!worst || (misfit->is_error && !worst->second.is_error)) worst.emplace(*offer, *misfit);
    calls.push_back(offer->member->call);
    if (misfit->sizes_differ)
      failures_.note_misfit(offer->member->call, usual->member->call, Failures::Clash::counts);
  }
  if (!worst) return;
  const auto& [offer, misfit] = *worst;
  if (misfit.sizes_differ) {
    for (const Offer& other : offers) {
      if (other.member != offer.member)
        failures_.note_misfit(other.member->call, offer.member->call, Failures::Clash::counts);
    }
    note_quarrel(offer.member, usual->member);
  }
  calls.push_back(usual->member->call);
  const auto gives = [&words = wording_](const Offer& side) {
    constexpr std::array verbs = {"sends", "expects", "gives"};
    return [&words, side, verb = verbs[static_cast<size_t>(side.direction)],
            call = side.member->call] {
      return fmt::format("{} {} {}", words.by(call), verb, words.amount(side.amount));
    };
  };
  problems_.add(
      {misfit.kind, misfit.is_error, calls, {}, misfit.is_error ? 1U : 0U, 1, misfit.sizes_differ},
      [one = gives(offer), other = gives(*usual), misfit = misfit] {
        return fmt::format("The {} of a collective differ: {}, but {}. That is {}.",
                           misfit.kind == ProblemKind::size_mismatch ? "counts" : "datatypes",
                           one(), other(), misfit.how);
      });
}

void Agreement::note_quarrel(Member one, Member other) {
  constexpr size_t max_kept = 1024;
  quarrels_[{one->details.operation, one->details.comm}] = {
      wording_.trace.owner_of(one->call.thread), wording_.trace.owner_of(other->call.thread)};
  if (quarrels_.size() > max_kept) quarrels_.erase(quarrels_.begin());
}

std::optional<std::pair<ProcessId, ProcessId>> Agreement::quarrel_in(CommId comm,
                                                                     uint64_t number) const {
  const auto found = quarrels_.find({number, comm});
  return found != quarrels_.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace weft
