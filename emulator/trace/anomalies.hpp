// The two ways in which input can be at fault: refused, or used with an account of what was wrong.
#pragma once

#include <string>
#include <vector>

#include "emulator/text/refusal.hpp"

namespace weft {

class Workers;

// Counts anomalies by name and keeps the first few messages of each.
class Anomalies {
 public:
  struct Kind {
    std::string name;
    uint64_t count = 0;
    std::vector<std::string> examples;
  };

  // When strict, the first anomaly is a Refusal.
  explicit Anomalies(bool strict = false) : strict_(strict) {}

  void add(std::string_view name, const std::string& message);
  // Something that the user should know, and that even a strict run accepts.
  void remark(std::string_view name, const std::string& message);

  // Adds those of another, which has been as strict as was due.
  void add_all(const Anomalies& more);
  // An exchange, after which each worker has those of all.
  void pool(Workers& workers);
  void clear() { kinds_.clear(); }

  bool is_strict() const { return strict_; }
  const std::vector<Kind>& kinds() const { return kinds_; }
  uint64_t count(std::string_view name) const;
  std::vector<std::string> messages() const;

 private:
  Kind& kind_named(std::string_view name);

  bool strict_;
  std::vector<Kind> kinds_;
};

}  // namespace weft
