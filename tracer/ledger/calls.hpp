// Finds whole calls among a buffer's records, quickly.
#pragma once

#include "tracer/events/mpi_functions.hpp"
#include "tracer/ledger/records.hpp"

namespace weft::ledger {

inline constexpr auto functions_by_entry = [] {
  std::array<mpi::Function, codes_of_a_model> functions{};
  for (size_t id = 1; id < mpi::function_limit; ++id)
    functions[index_in_model(mpi::function_specs[id].entry)] = static_cast<mpi::Function>(id);
  return functions;
}();

[[gnu::always_inline]] inline mpi::Function entered_by(Code code) {
  return model_of(code) == format::call_model ? functions_by_entry[index_in_model(code)]
                                              : mpi::Function::none;
}

// Takes the facts that follow an entry, and the exit. False if anything else comes first.
[[gnu::always_inline]] inline bool take_to_exit(Bytes& records, mpi::Function function,
                                                Facts& facts) {
  facts.start(records);
  const std::byte* end = records.data();
  for (format::Record record{}; format::take_record(records, record); end = records.data()) {
    if (format::has_clock(record.code) || record.code == format::high_clock_code) {
      facts.end_at(end);
      return record.code == mpi::spec_of(function).exit;
    }
    facts.note(record);
  }
  return false;
}

}  // namespace weft::ledger
