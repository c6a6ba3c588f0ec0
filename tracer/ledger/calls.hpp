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

struct Repeats {
  int64_t count = 0, ticks = 0;
};

// Takes the calls that are the same as the one before `records`, which has no facts, as long as
// they end by `until`. `clock` is the last one taken.
[[gnu::always_inline]] inline Repeats take_repeats(const std::byte* call, Bytes& records,
                                                   const uint32_t*& clock, uint64_t high_clock,
                                                   uint64_t until) {
  constexpr size_t size = 2 * sizeof(uint32_t) + sizeof(uint64_t);
  if (records.data() != call + size || until < high_clock) return {};
  const uint64_t last_low = until - high_clock;
  const std::byte *next = records.data(), *const end = next + records.size() / size * size;
  const auto first_half = load<uint64_t>({call, size}), second_half = load<uint64_t>({call + 8, 8});
  int64_t ticks = 0;
  for (; next != end && load<uint64_t>({next, 8}) == first_half &&
         load<uint64_t>({next + 8, 8}) == second_half && clock[-2] <= last_low;
       next += size, clock -= 2)
    ticks += int64_t{clock[-2]} - clock[-1];
  const auto taken = static_cast<size_t>(next - records.data());
  records = records.subspan(taken);
  return {static_cast<int64_t>(taken / size), ticks};
}

}  // namespace weft::ledger
