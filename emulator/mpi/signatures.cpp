#include "emulator/mpi/signatures.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "tracer/events/mpi_constants.hpp"

namespace weft::mpi {
namespace {

// The hash of items v[i] is the sum of v[i] * base^i, modulo a prime.
constexpr uint64_t prime = (uint64_t{1} << 61) - 1, base = 0x1234'5678'9abc'def1;
constexpr int64_t longest_signature = int64_t{1} << 61;

uint64_t product(uint64_t a, uint64_t b) {
  return static_cast<uint64_t>(static_cast<__uint128_t>(a) * b % prime);
}

uint64_t power(uint64_t factor, uint64_t exponent) {
  uint64_t result = 1;
  for (; exponent > 0; exponent /= 2, factor = product(factor, factor)) {
    if (exponent % 2 == 1) result = product(result, factor);
  }
  return result;
}

// A geometric series: whole repetitions of that total length have the pattern times this as hash.
uint64_t series_factor(int64_t length) { return (prime + 1 - power(base, length)) % prime; }

// The types for MPI_MINLOC are structs of two.
struct PairType {
  std::string_view name, first, second;
};
constexpr std::array<PairType, 9> pair_types = {{
    {"MPI_FLOAT_INT", "MPI_FLOAT", "MPI_INT"},
    {"MPI_DOUBLE_INT", "MPI_DOUBLE", "MPI_INT"},
    {"MPI_LONG_INT", "MPI_LONG", "MPI_INT"},
    {"MPI_SHORT_INT", "MPI_SHORT", "MPI_INT"},
    {"MPI_LONG_DOUBLE_INT", "MPI_LONG_DOUBLE", "MPI_INT"},
    {"MPI_2INT", "MPI_INT", "MPI_INT"},
    {"MPI_2INTEGER", "MPI_INTEGER", "MPI_INTEGER"},
    {"MPI_2REAL", "MPI_REAL", "MPI_REAL"},
    {"MPI_2DOUBLE_PRECISION", "MPI_DOUBLE_PRECISION", "MPI_DOUBLE_PRECISION"},
}};

// By the first of these words that its name has.
std::string representation_of(std::string_view name, int64_t size) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 11> kinds = {{
      {"BYTE", "byte"},
      {"COMPLEX", "complex"},
      {"FLOAT", "real"},
      {"DOUBLE", "real"},
      {"REAL", "real"},
      {"UNSIGNED", "unsigned"},
      {"UINT", "unsigned"},
      {"LOGICAL", "logical"},
      {"BOOL", "logical"},
      {"WCHAR", "wide"},
      {"", "integer"},
  }};
  const auto* kind = std::ranges::find_if(
      kinds, [&](const auto& entry) { return name.find(entry.first) != std::string_view::npos; });
  return fmt::format("{} of {}", kind->second, size);
}

}  // namespace

Signature Signature::times(int64_t count) const {
  int64_t all = 0;
  if (count < 0 || __builtin_mul_overflow(length, count, &all) || all > longest_signature)
    return {};
  return {unit, plain_unit, all};
}

UnitId Signatures::add(Unit unit, uint64_t hash) {
  const auto [found, is_new] = by_hash_.try_emplace({hash, unit.length}, units_.size());
  if (!is_new) return found->second;
  unit.pattern = product(hash, power(series_factor(unit.length), prime - 2));
  units_.push_back(std::move(unit));
  return found->second;
}

UnitId Signatures::named(const std::string& name) {
  const auto [found, is_new] = by_name_.try_emplace(name);
  if (is_new)
    found->second = add({.name = name, .has_bytes = name == "MPI_BYTE"},
                        weight_of(static_cast<int32_t>(by_name_.size()), true) % prime);
  return found->second;
}

Signature Signatures::of_predefined(std::string_view name, int64_t size) {
  if (name == "MPI_PACKED") return {};
  const auto item = [&](std::string_view type, int64_t bytes) {
    return Signature{named(std::string(type == "MPI_C_FLOAT_COMPLEX" ? "MPI_C_COMPLEX" : type)),
                     named(representation_of(type, bytes)), 1};
  };
  const auto* pair = std::ranges::find(pair_types, name, &PairType::name);
  if (pair == pair_types.end()) return item(name, size);
  const int64_t second_size = pair->first == pair->second ? size / 2 : int64_t{sizeof(int)};
  return of_struct(
      std::array{item(pair->first, size - second_size), item(pair->second, second_size)});
}

bool Signatures::is_floating(const Signature& signature) const {
  const std::string& representation = units_[signature.plain_unit].name;
  return representation.starts_with("real") || representation.starts_with("complex");
}

UnitId Signatures::joined(std::span<const Signature> blocks, UnitId Signature::*which) {
  Unit whole{.length = 0};
  uint64_t hash = 0;
  for (const Signature& block : blocks) {
    if (block.length == 0) continue;
    if (block.*which == 0 || block.length > longest_signature - whole.length) return 0;
    const Unit& part = units_[block.*which];
    whole.runs.push_back({block.*which, whole.length, hash});
    hash += product(power(base, whole.length), product(part.pattern, series_factor(block.length)));
    hash %= prime;
    whole.length += block.length;
    whole.has_bytes = whole.has_bytes || part.has_bytes;
  }
  if (whole.runs.empty()) return named("nothing");
  return whole.runs.size() == 1 ? whole.runs[0].unit : add(std::move(whole), hash);
}

Signature Signatures::of_struct(std::span<const Signature> blocks) {
  if (!std::ranges::all_of(blocks, &Signature::is_known)) return {};
  Signature whole{joined(blocks, &Signature::unit), joined(blocks, &Signature::plain_unit)};
  if (!whole.is_known()) return {};
  for (const Signature& block : blocks) whole.length += block.length;
  return whole;
}

std::pair<uint64_t, UnitId> Signatures::descend(UnitId unit, int64_t length) const {
  uint64_t hash = 0;
  for (int64_t passed = 0;;) {
    const Unit& here = units_[unit];
    const int64_t inside = (length - passed) % here.length, whole = length - passed - inside;
    hash =
        (hash + product(power(base, passed), product(here.pattern, series_factor(whole)))) % prime;
    if (here.runs.empty()) return {hash, unit};
    const Run& run = *std::prev(std::ranges::upper_bound(here.runs, inside, {}, &Run::begin));
    hash = (hash + product(power(base, passed + whole), run.hash_before)) % prime;
    passed += whole + run.begin;
    unit = run.unit;
  }
}

// Two repetitions that differ do so within the lengths of both units together.
std::optional<Signatures::Difference> Signatures::compare(UnitId left, UnitId right,
                                                          int64_t length) const {
  if (left == 0 || right == 0 || pattern_of(left) == pattern_of(right)) return std::nullopt;
  const auto agree = [&](int64_t items) {
    return descend(left, items).first == descend(right, items).first;
  };
  int64_t same = 0, different = std::min(length, units_[left].length + units_[right].length);
  if (agree(different)) return std::nullopt;
  while (different - same > 1) {
    const int64_t middle = same + (different - same) / 2;
    (agree(middle) ? same : different) = middle;
  }
  return Difference{same, units_[descend(left, same).second].name,
                    units_[descend(right, same).second].name};
}

}  // namespace weft::mpi
