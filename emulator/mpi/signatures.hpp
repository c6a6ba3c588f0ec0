// Type signatures: the sequence of predefined datatypes that a message holds.
//
// A signature is a unit that repeats. Units are compared by a polynomial hash of their endless
// repetition, so neither the way in which a type was built nor its length matters.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace weft::mpi {

using UnitId = uint32_t;  // 0 is not known.

struct Signature {
  UnitId unit = 0;
  // The same, where types of one representation count as one, as MPI_LONG and MPI_INT64_T do.
  UnitId plain_unit = 0;
  int64_t length = 0;  // In predefined items: a whole number of units.

  bool is_known() const { return unit != 0; }
  // Not known if it is too long.
  Signature times(int64_t count) const;
  auto operator<=>(const Signature&) const = default;
};

class Signatures {
 public:
  // Not known for MPI_PACKED, which matches any.
  Signature of_predefined(std::string_view name, int64_t size);
  Signature of_struct(std::span<const Signature> blocks);

  // Equal for two units exactly if their repetitions are.
  uint64_t pattern_of(UnitId unit) const { return units_[unit].pattern; }
  bool is_untyped(UnitId unit) const { return units_[unit].has_bytes; }
  bool is_floating(const Signature& signature) const;

  struct Difference {
    int64_t index;
    std::string left, right;  // The predefined types there.
  };
  // The first one among that many items.
  std::optional<Difference> compare(UnitId left, UnitId right, int64_t length) const;

 private:
  struct Run {
    UnitId unit;
    int64_t begin;
    uint64_t hash_before;
  };
  struct Unit {
    std::string name;  // Of a predefined type, which has no runs.
    std::vector<Run> runs;
    int64_t length = 1;
    uint64_t pattern = 0;
    bool has_bytes = false;
  };

  UnitId named(const std::string& name);
  UnitId joined(std::span<const Signature> blocks, UnitId Signature::*which);
  UnitId add(Unit unit, uint64_t hash);
  // The hash of the first items of a unit's repetition, and the predefined type that follows them.
  std::pair<uint64_t, UnitId> descend(UnitId unit, int64_t length) const;

  std::vector<Unit> units_{1};
  absl::flat_hash_map<std::string, UnitId> by_name_;
  absl::flat_hash_map<std::pair<uint64_t, int64_t>, UnitId> by_hash_;
};

}  // namespace weft::mpi
