// An account of what was wrong with input that was used all the same.
#pragma once

#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "emulator/text/refusal.hpp"

namespace weft {

class Workers;

enum class Severity : uint8_t {
  remark,  // The user should know, but even a strict run accepts it.
  fault,   // The trace breaks a rule.
  loss,    // Something of the run is not in the trace.
};

enum class Anomaly : uint8_t {
#define WEFT_ANOMALY(id, name, severity) id,
#include "emulator/trace/anomalies.def"
#undef WEFT_ANOMALY
};

// Counts anomalies by name and keeps the first few messages of each.
class Anomalies {
 public:
  // A phase; and for `add_numbered`, the number and the message.
  using Place = std::tuple<uint64_t, uint64_t, std::string>;
  struct Kind {
    std::string name;
    Severity severity = Severity::remark;
    uint64_t count = 0;
    std::vector<std::string> examples;
    std::vector<Place> places;       // Of those, in rising order.
    std::set<std::string> distinct;  // All messages, if they come from `add_once`.
  };

  // When strict, the first one above a remark is a Refusal.
  explicit Anomalies(bool strict = false) : strict_(strict) {}

  void add(Anomaly anomaly, const std::string& message);
  // For what any worker may find, in a round or after it. Such ones follow the round's others, by
  // a number above 0.
  void add_numbered(Anomaly anomaly, uint64_t number, const std::string& message);
  // For a remark that any pass or worker may make, at any time. They come in the order of their
  // text.
  void add_once(Anomaly anomaly, const std::string& message);
  // Those of another trace, as remarks under its name.
  void relay(const std::string& source, const Anomalies& found);

  // A round is a phase, and so is what follows it. In each, a lone worker goes through the shares
  // in order. So the first messages are the same for any number of workers.
  void begin_round() { phase_ += 1 + phase_ % 2; }
  void end_round() { phase_ += phase_ % 2; }
  // An empty one in the same phase, for work beside this.
  Anomalies beside() const;
  // Adds those of the next worker. Like the following, it has been as strict as was due.
  void interleave(const Anomalies& more) { add_from(0, more); }
  // Adds those of later work.
  void add_all(const Anomalies& more);
  // Then each worker has those of all.
  void pool(Workers& workers);
  void clear() { kinds_.clear(); }

  bool is_strict() const { return strict_; }
  const std::vector<Kind>& kinds() const { return kinds_; }
  Kind of_kind(Anomaly anomaly) const;
  uint64_t count(Anomaly anomaly) const { return of_kind(anomaly).count; }
  bool has_loss() const;
  std::vector<std::string> messages() const;

 private:
  Kind& kind_named(std::string_view name, Severity severity);
  void add_at(Anomaly anomaly, const std::string& message, Place place);
  void note(Kind& kind, const std::string& message, Place place);
  void note_once(std::string_view name, const std::string& message);
  void sort_kinds();
  void add_from(uint64_t first_phase, const Anomalies& more);

  bool strict_;
  uint64_t phase_ = 0;  // Odd in a round.
  std::vector<Kind> kinds_;
};

}  // namespace weft
