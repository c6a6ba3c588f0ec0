// What a .prv's pairs of an event type and a value mean: calls, their sites and their nesting.
#pragma once

#include "emulator/read/extrae/labels.hpp"
#include "emulator/read/extrae/numbering.hpp"

namespace weft::extrae {

struct Pair {
  static constexpr int64_t state = -1;  // In place of a type: the value is a State.

  int64_t time, type, value;

  bool is_of_call() const { return type >= point_to_point && type <= io; }
};

// Names values by the trace's .pcf.
class PairNames {
 public:
  PairNames(fs::path pcf, Anomalies& anomalies)
      : pcf_(std::move(pcf)), labels_(read_pcf(pcf_)), anomalies_(anomalies) {}

  std::string label_of(int64_t type, int64_t value);
  std::string counter_name(int64_t type);
  mpi::Function function_of(const Pair& pair);
  // From the values of a caller's two types. It counts `sites` from 1, and is 0 for none.
  uint64_t site_of(int64_t function, int64_t line);

  std::vector<NamedSite> sites;

 private:
  fs::path pcf_;
  ParaverLabels labels_;
  Anomalies& anomalies_;
  std::map<std::pair<int64_t, int64_t>, mpi::Function> functions_;
  std::map<std::pair<int64_t, int64_t>, uint64_t> site_numbers_;
  bool lacks_labels_ = false;
};

// Follows one thread's pairs of calls. Extrae ends a call inside another with a 0 of its own, and
// weft gives the outer call's value again.
class CallNesting {
 public:
  enum class Move : uint8_t { none, enters, leaves };
  Move take(const Pair& pair);
  // Otherwise ends are missing, and each pair must be taken to end the call before it.
  bool is_whole() const { return open_.size() <= (has_just_entered_ ? 1 : 0) && !is_too_deep_; }

 private:
  std::vector<Pair> open_;
  int64_t left_at_ = -1;
  bool has_just_entered_ = false, is_too_deep_ = false;
};

}  // namespace weft::extrae
