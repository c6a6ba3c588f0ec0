// MPI's error classes, as a table.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

namespace weft::mpi {

enum class Culprit : uint8_t { program, system, unknown };

struct ErrorSpec {
  std::string_view name;
  uint32_t number;
  Culprit culprit;
  std::string_view meaning;
};

inline constexpr ErrorSpec error_specs[] = {
#define WEFT_ERROR(name, number, culprit, meaning) {#name, number, Culprit::culprit, meaning},
#include "tracer/events/mpi_errors.def"
};

// Null for a class that the table lacks.
inline const ErrorSpec* find_error(uint32_t number) {
  const ErrorSpec* spec = std::ranges::find(error_specs, number, &ErrorSpec::number);
  return spec != std::end(error_specs) ? spec : nullptr;
}

// Whether it can arise only once the call is under way. MPI refuses wrong arguments before that.
inline bool arises_under_way(const ErrorSpec* error) {
  return error != nullptr &&
         (error->culprit != Culprit::program || error->name == "MPI_ERR_TRUNCATE" ||
          error->name == "MPI_ERR_NOT_SAME");
}

}  // namespace weft::mpi
