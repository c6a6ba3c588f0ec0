// What the streams of one process say of it, the latest word on each key winning.
#pragma once

#include <charconv>

#include "emulator/read/weft/index.hpp"

namespace weft {

// Of an attribute.
template <class Number>
Number number(const std::string& text, Number otherwise = 0) {
  std::from_chars(text.data(), text.data() + text.size(), otherwise);
  return otherwise;
}

class ProcessFacts {
 public:
  void add(const StreamIndex& stream);
  const StreamIndex& first_stream() const { return *streams_[0]; }
  // Once the process has its `kept_from`.
  void fill(Trace& trace, ProcessId id, bool is_packed, Anomalies& anomalies) const;
  // Sentences on what the tracer could not record.
  std::set<std::string> gaps() const;

 private:
  std::string value_of(std::string_view name) const;
  std::pair<Ending, std::string> ending() const;
  void fill(Process& process, bool is_packed) const;

  std::map<std::string, StreamIndex::Attribute, std::less<>> attributes_;
  bool all_closed_ = true;
  int stop_errno_ = 0, streams_made_ = 0;
  std::vector<const StreamIndex*> streams_;
  std::set<std::string> gaps_;
};

// Each sentence once, however many processes have recorded it.
void report_gaps(const Trace& trace, std::span<const ProcessFacts> facts, Anomalies& anomalies);

}  // namespace weft
