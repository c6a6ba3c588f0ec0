#include "emulator/analysis/inspect/misfit.hpp"

namespace weft {
namespace {

std::optional<int64_t> bytes_in(const mpi::Datatype& type, int64_t count) {
  int64_t bytes = 0;
  if (type.size < 0 || count < 0 || __builtin_mul_overflow(type.size, count, &bytes))
    return std::nullopt;
  return bytes;
}

}  // namespace

std::optional<Misfit> find_misfit(const mpi::Datatypes& datatypes, const mpi::Amount& given,
                                  const mpi::Amount& expected, Fit fit) {
  const mpi::Datatype &left = datatypes[given.datatype], &right = datatypes[expected.datatype];
  const auto sent = bytes_in(left, given.count), room = bytes_in(right, expected.count);
  if (!sent || !room) return std::nullopt;
  const bool sizes_differ = fit == Fit::exactly ? *sent != *room : *sent > *room;

  const mpi::Signatures& signatures = datatypes.signatures();
  const mpi::Signature a = left.signature.times(given.count),
                       b = right.signature.times(expected.count);
  const int64_t common = std::min(a.length, b.length);
  const auto difference = signatures.compare(a.unit, b.unit, common);
  const bool is_untyped = signatures.is_untyped(a.unit) || signatures.is_untyped(b.unit);
  const auto real = difference && !is_untyped
                        ? signatures.compare(a.plain_unit, b.plain_unit, common)
                        : std::nullopt;
  const auto tell = [&](const mpi::Signatures::Difference& at) {
    return fmt::format("{}{} against {}",
                       at.index > 0 ? fmt::format("after {} equal items, ", at.index) : "", at.left,
                       at.right);
  };
  if (difference && real)
    return Misfit{ProblemKind::type_mismatch, true, sizes_differ, tell(*difference)};
  if (sizes_differ)
    return Misfit{ProblemKind::size_mismatch, true, true,
                  fmt::format("{} B against {} B", *sent, *room)};
  if (!difference) return std::nullopt;
  return Misfit{
      ProblemKind::type_mismatch, false, false,
      tell(*difference) + ", which MPI forbids, though it works where all hosts store data alike"};
}

}  // namespace weft
