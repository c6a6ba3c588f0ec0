// Numbers names by their text, so that a name has the same number in every run.
//
// Paraver's tables want small numbers, so two names can fall on one. The name that is added later
// then takes the next that is free.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <map>
#include <string>

namespace weft {

class StableNumbers {
 public:
  // The numbers are from 1 to `range`, while there are no more names than that.
  explicit StableNumbers(int64_t range) : range_(range) {}

  int64_t add(std::string_view name);
  // A name that has not been added may get another's number.
  int64_t operator[](std::string_view name) const;

  int64_t highest() const { return std::max<int64_t>(range_, std::ssize(numbers_)); }
  std::map<int64_t, std::string> by_number() const;

 private:
  int64_t home_of(std::string_view name) const;

  int64_t range_;
  absl::flat_hash_map<std::string, int64_t> numbers_;
  absl::flat_hash_set<int64_t> taken_;
};

// The names in a program's marks. Paraver gives each value a column if a table has up to 10,000.
struct MarkNumbers {
  StableNumbers regions{9999}, instants{9999};
};

}  // namespace weft
