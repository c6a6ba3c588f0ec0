#include "emulator/analysis/inspect/wording.hpp"

#include <fmt/ranges.h>

namespace weft {
namespace {

std::string peer_text(int32_t peer) {
  return peer == mpi::any_peer    ? "MPI_ANY_SOURCE"
         : peer == mpi::null_peer ? "MPI_PROC_NULL"
         : peer == mpi::root_here ? "MPI_ROOT"
         : peer < 0               ? "a negative rank"
                                  : fmt::format("rank {}", peer);
}

}  // namespace

std::string_view noun_of(mpi::Object kind) {
  constexpr std::array<std::string_view, 6> nouns = {"communicator", "datatype", "group",
                                                     "operator",     "window",   "file"};
  return nouns[static_cast<size_t>(kind)];
}

std::string Wording::at(const mpi::Call& call) const {
  const std::string_view name = mpi::spec_of(call.function).name();
  return call.site == no_site ? std::string(name)
                              : fmt::format("{} at {}", name, site_name(call.site));
}

std::string Wording::by(const mpi::Call& call) const {
  return fmt::format("rank {}'s {}", rank_of(call), at(call));
}

std::string Wording::amount(const mpi::Amount& amount) const {
  constexpr size_t longest = 100;
  const mpi::Datatype& type = model.datatypes()[amount.datatype];
  if (amount.standing == mpi::Standing::null)
    return fmt::format("{} of a null datatype", amount.count);
  if (type.name.empty() && type.layout.empty())
    return fmt::format("{} of an unknown datatype", amount.count);
  if (type.layout.empty()) return fmt::format("{} {}", amount.count, type.name);
  const bool is_long = type.name.empty() && type.layout.size() > longest;
  return fmt::format(
      "{} of {}", amount.count,
      is_long ? type.layout.substr(0, type.layout.find('(')) + "(...)" : type.label());
}

std::string Wording::arguments(const mpi::DescribedCall& call) const {
  const mpi::Arguments& given = call.arguments;
  std::vector<std::string> parts;
  const auto add_end = [&](const std::optional<mpi::End>& end, std::string_view way) {
    if (!end) return;
    parts.push_back(fmt::format(
        "{}{} {} with {}", end->amount ? amount(*end->amount) + " " : "", way, peer_text(end->peer),
        end->tag == mpi::any_tag ? "MPI_ANY_TAG" : fmt::format("tag {}", end->tag)));
  };
  add_end(given.send, "to");
  add_end(given.receive, "from");
  // Only a root's own side counts in both directions.
  const mpi::Flow flow = mpi::semantics_of(call.call.function).flow;
  const bool is_leaf = !call.details.is_root;
  const std::array<std::pair<bool, std::string_view>, 4> sides = {{
      {flow != mpi::Flow::from_root || !is_leaf, " to send"},
      {flow != mpi::Flow::to_root || !is_leaf, " to receive"},
      {true, ""},
      {true, " at the target"},
  }};
  for (size_t side = 0; side < sides.size(); ++side) {
    if (given.amounts[side] && sides[side].first)
      parts.push_back(fmt::format("{}{}", amount(*given.amounts[side]), sides[side].second));
  }
  if (given.reduction && !given.reduction->empty()) parts.emplace_back(*given.reduction);
  if (call.details.root >= 0) parts.push_back(fmt::format("root {}", call.details.root));
  if (call.details.target != mpi::no_peer)
    parts.push_back("target " + peer_text(call.details.target));
  if (given.displacement) parts.push_back(fmt::format("displacement {}", *given.displacement));
  if (given.object == mpi::Object::communicator && given.member.comm != unknown_comm)
    parts.push_back("on " + communicators.label(given.member.comm));
  return parts.empty() ? "" : fmt::format(" ({})", fmt::join(parts, ", "));
}

std::string cycle_text(std::vector<std::string> links, size_t length) {
  if (length > links.size()) links.push_back(fmt::format("and so on, through {} ranks", length));
  return fmt::format("{}", fmt::join(links, "; "));
}

}  // namespace weft
