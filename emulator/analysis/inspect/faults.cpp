#include "emulator/analysis/inspect/faults.hpp"

#include "emulator/analysis/inspect/misfit.hpp"
#include "emulator/text/text.hpp"

namespace weft {
namespace {

using mpi::Direction;

// Keeps the first fault that it finds.
class FaultFinder {
 public:
  FaultFinder(const Wording& wording, const mpi::DescribedCall& call, bool has_failed)
      : wording_(wording),
        given_(call.arguments),
        details_(call.details),
        semantics_(mpi::semantics_of(call.call.function)),
        has_failed_(has_failed) {}

  std::optional<Fault> find() && {
    judge_object();
    if (given_.send) judge_end(*given_.send, false);
    if (given_.receive) judge_end(*given_.receive, true);
    judge_collective();
    if (given_.negative)
      invalid(fmt::format("the {} {} is negative",
                          given_.negative->which == 0 ? "colour" : "dimension",
                          int32_t{given_.negative->value}));
    if (given_.object == mpi::Object::window) judge_access();
    if (given_.memory) {
      if (given_.memory->size < 0) invalid("the window's size is negative");
      if (given_.memory->unit <= 0) invalid("the window's displacement unit is not positive");
    }
    if (has_failed_ && given_.object && given_.member.comm == unknown_comm)
      invalid(fmt::format("the {} has been freed, or was never made", noun_of(*given_.object)));
    return std::move(fault_);
  }

 private:
  void note(Fault fault) {
    if (!fault_) fault_ = std::move(fault);
  }
  void invalid(std::string text) { note({ProblemKind::invalid_argument, std::move(text)}); }

  bool is_known() const { return given_.member.comm != unknown_comm; }

  void judge_object() {
    if (given_.object && given_.is_null)
      invalid(fmt::format("the {} is null", noun_of(*given_.object)));
  }

  void judge_rank(int32_t rank, std::string_view role) {
    if (rank < 0) return invalid(fmt::format("the {} is negative", role));
    if (!is_known() || rank < given_.member.peers) return;
    invalid(fmt::format("the {} {} is invalid, since {} has {}", role, rank,
                        given_.object == mpi::Object::window
                            ? "the window"
                            : wording_.communicators.label(given_.member.comm),
                        counted(given_.member.peers, "rank")));
  }

  // Without elements, some MPIs take any datatype.
  void judge_amount(const mpi::Amount& amount) {
    if (amount.count < 0) return invalid(fmt::format("the count {} is negative", amount.count));
    if (amount.count == 0 && !has_failed_) return;
    if (amount.standing == mpi::Standing::null) invalid("the datatype is null");
    if (amount.standing == mpi::Standing::uncommitted) invalid("the datatype is not committed");
    if (amount.standing == mpi::Standing::freed && has_failed_)
      invalid("the datatype has been freed");
  }

  void judge_end(const mpi::End& end, bool receives) {
    if (end.amount) judge_amount(*end.amount);
    if (end.peer == mpi::null_peer) return;
    if (!receives || end.peer != mpi::any_peer)
      judge_rank(end.peer, receives ? "source rank" : "destination rank");
    if (end.tag < 0 && (!receives || end.tag != mpi::any_tag)) invalid("the tag is negative");
  }

  void judge_collective() {
    if (!semantics_.communicates || given_.send || given_.receive || !is_known()) return;
    const bool is_rooted =
        semantics_.flow == mpi::Flow::from_root || semantics_.flow == mpi::Flow::to_root;
    const bool is_inter = wording_.communicators.groups_of(given_.member.comm).is_inter();
    if (is_rooted && is_inter && details_.root == mpi::null_peer) return;
    if (is_rooted && !(is_inter && details_.is_root)) judge_rank(details_.root, "root");
    for (const Direction direction : {Direction::out, Direction::in, Direction::both}) {
      if (const auto& amount = given_.amount(direction);
          amount && mpi::is_significant(direction, semantics_.flow, details_, is_inter))
        judge_amount(*amount);
    }
    for (const mpi::Shares& shares : given_.shares) judge_amount(shares.amount);
    const std::string_view reduction = given_.reduction.value_or("");
    if (reduction == "MPI_OP_NULL") invalid("the operator is null");
    if (reduction == "MPI_REPLACE" || reduction == "MPI_NO_OP")
      invalid(fmt::format("{} is only for one-sided calls", reduction));
    // MPIs differ in the other types that they let pass.
    const auto& amount = given_.amount(Direction::both);
    const mpi::Datatypes& datatypes = wording_.model.datatypes();
    if (amount && (reduction.ends_with("AND") || reduction.ends_with("OR")) &&
        datatypes.signatures().is_floating(datatypes[amount->datatype].signature))
      invalid(fmt::format("{} is not defined for floating-point types", reduction));
  }

  void judge_access() {
    if (details_.target == mpi::null_peer) return;
    if (semantics_.accesses_window || details_.target != mpi::no_peer)
      judge_rank(details_.target, "target rank");
    for (const auto& amount : given_.amounts) {
      if (amount) judge_amount(*amount);
    }
    if (given_.has_null_origin) invalid("its buffer is null");
    constexpr std::array misuses = {"",
                                    "it lies outside any epoch, since no fence, lock or "
                                    "MPI_Win_start has opened the target's window",
                                    "the window is not locked",
                                    "no MPI_Win_start comes before it",
                                    "no MPI_Win_post comes before it",
                                    "an epoch of the window is still open"};
    if (given_.misuse != mpi::Misuse::none)
      note({ProblemKind::outside_epoch, misuses[static_cast<size_t>(given_.misuse)]});
    const auto& target = given_.amount(Direction::target);
    if (!target || fault_) return;
    judge_range(*target);
    const mpi::Datatypes& datatypes = wording_.model.datatypes();
    std::optional<Misfit> misfit;
    if (const auto& origin = given_.amount(Direction::out))
      misfit = find_misfit(datatypes, *origin, *target, Fit::within);
    if (const auto& origin = given_.amount(Direction::in); origin && !misfit)
      misfit = find_misfit(datatypes, *target, *origin, Fit::within);
    if (misfit)
      note({misfit->kind, "the data of its origin and its target differ: " + misfit->how,
            misfit->is_error});
  }

  void judge_range(const mpi::Amount& target) {
    const mpi::Datatype& type = wording_.model.datatypes()[target.datatype];
    const auto memory = wording_.model.memory_at(details_);
    if (!memory || !given_.displacement || !type.bounds || target.count <= 0 || type.size <= 0)
      return;
    const int64_t start = *given_.displacement * memory->unit,
                  last = (target.count - 1) * type.extent;
    const int64_t begin = start + type.bounds->first + std::min<int64_t>(last, 0),
                  end = start + type.bounds->second + std::max<int64_t>(last, 0);
    if (begin < 0 || end > memory->size)
      invalid(fmt::format("it accesses bytes {} to {} of a window of {} B", begin, end - 1,
                          memory->size));
  }

  const Wording& wording_;
  const mpi::Arguments& given_;
  const mpi::Details& details_;
  const mpi::Semantics& semantics_;
  const bool has_failed_;
  std::optional<Fault> fault_;
};

}  // namespace

std::optional<Fault> find_fault(const Wording& wording, const mpi::DescribedCall& call,
                                bool has_failed) {
  // An importer has only made up what the arguments of a message need.
  if (!wording.trace.importer.empty()) return std::nullopt;
  return FaultFinder(wording, call, has_failed).find();
}

}  // namespace weft
