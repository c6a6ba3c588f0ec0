// An account of what was wrong with input that was used all the same.
#pragma once

#include <string>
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
  struct Kind {
    std::string name;
    Severity severity = Severity::remark;
    uint64_t count = 0;
    std::vector<std::string> examples;
  };

  // When strict, the first one above a remark is a Refusal.
  explicit Anomalies(bool strict = false) : strict_(strict) {}

  void add(Anomaly anomaly, const std::string& message);
  // Those of another trace, as remarks under its name.
  void relay(const std::string& source, const Anomalies& found);

  // Adds those of another, which has been as strict as was due.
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
  static void note(Kind& kind, const std::string& message);

  bool strict_;
  std::vector<Kind> kinds_;
};

}  // namespace weft
