// The MPI functions and their families, as constant tables.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

#include "tracer/format/record.hpp"

namespace weft::mpi {

// MALP's fourteen families: name, then title.
#define WEFT_MPI_FAMILIES(ROW)                     \
  ROW(common, "Common")                            \
  ROW(collectives, "Collectives")                  \
  ROW(one_sided, "One sided")                      \
  ROW(point_to_point, "Point to point")            \
  ROW(keys, "Key management")                      \
  ROW(operations, "Operations")                    \
  ROW(requests, "Request and status management")   \
  ROW(info, "Info")                                \
  ROW(errors, "Error handling")                    \
  ROW(asynchronous, "Asynchronous communications") \
  ROW(io, "IO")                                    \
  ROW(communicators, "Communicators and groups")   \
  ROW(topologies, "Topology management")           \
  ROW(datatypes, "Type and pack handling")

#define WEFT_ROW(name, title) name,
enum class Family : uint8_t { WEFT_MPI_FAMILIES(WEFT_ROW) };
#undef WEFT_ROW

struct FamilySpec {
  std::string_view name;
  std::string_view title;
};

#define WEFT_ROW(name, title) FamilySpec{#name, title},
inline constexpr std::array families = {WEFT_MPI_FAMILIES(WEFT_ROW)};
#undef WEFT_ROW

// What lies between two polls.
enum class Gap : uint8_t { unknown, waiting, work };

enum class Kind : uint8_t {
  ordinary,
  quiet,       // A clock read or a handle conversion: not recorded by default.
  poll,        // Returns at once, and may find nothing.
  persistent,  // Describes an operation that MPI_Start will begin.
};

enum class Function : uint16_t {
  none = 0,
#define WEFT_MPI_FUNCTION(id, name, ...) name##_ = (id),  // Some MPIs make the bare name a macro.
#include "tracer/events/mpi_functions.def"
#undef WEFT_MPI_FUNCTION
};

struct FunctionSpec {
  // In place, not a pointer: the table then needs no relocation in every preloaded process.
  char text[36];
  Code entry, exit;
  Family family;
  Kind kind;
  uint8_t extrae_type, extrae_value, state;

  constexpr std::string_view name() const { return text; }
};

inline constexpr FunctionSpec function_specs[] = {
    {},
#define WEFT_MPI_FUNCTION(id, name, entry, exit, family, kind, type, value, state) \
  {#name, code_of(entry), code_of(exit), Family::family, Kind::kind, type, value, state},
#include "tracer/events/mpi_functions.def"
#undef WEFT_MPI_FUNCTION
};

// One past the highest id.
constexpr size_t function_limit = std::size(function_specs);

constexpr const FunctionSpec& spec_of(Function function) {
  return function_specs[static_cast<size_t>(function)];
}

// Whether it sends, receives, completes or is a collective operation, and makes no object for that.
constexpr bool is_traffic(Function function) {
  const FunctionSpec& spec = spec_of(function);
  return spec.kind != Kind::persistent &&
         (spec.family == Family::collectives || spec.family == Family::asynchronous ||
          spec.family == Family::point_to_point);
}

// What MPI_Send, MPI_Send_c and an MPIX_ forerunner of either have in common.
constexpr std::string_view base_name(Function function) {
  std::string_view name = spec_of(function).name();
  name.remove_prefix(name.find('_') + 1);
  if (name.ends_with("_c")) name.remove_suffix(2);
  return name;
}

constexpr bool starts_mpi(Function function) {
  return function == Function::MPI_Init_ || function == Function::MPI_Init_thread_ ||
         function == Function::MPI_Session_init_;
}

// Whether it only starts an operation, or polls.
constexpr bool returns_at_once(Function function) {
  const std::string_view name = base_name(function);
  return (name.starts_with('I') && is_traffic(function)) ||
         spec_of(function).kind != Kind::ordinary || name.starts_with("Start") ||
         name.starts_with("Comm_idup") || name.starts_with("File_i");
}

// Whether it is collective over the group of its window or file. Of a split collective, the first
// half counts.
constexpr bool joins_its_handle(Function function) {
  constexpr std::array others = {"Win_free",         "Win_fence",     "File_close",
                                 "File_sync",        "File_set_view", "File_set_size",
                                 "File_preallocate", "File_set_info", "File_set_atomicity",
                                 "File_seek_shared"};
  const std::string_view name = base_name(function);
  return (name.starts_with("File_") &&
          (name.ends_with("_all") || name.ends_with("_ordered") || name.ends_with("_begin"))) ||
         std::ranges::count(others, name) > 0;
}

constexpr const FamilySpec& spec_of(Family family) { return families[static_cast<size_t>(family)]; }

}  // namespace weft::mpi
