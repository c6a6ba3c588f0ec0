// Turns the program's own marks and its OpenMP events into steps.
#pragma once

#include "emulator/analysis/record_queue.hpp"
#include "emulator/analysis/steps.hpp"

namespace weft {

class MarkSteps {
 public:
  MarkSteps(const mpi::Run& run, Anomalies& anomalies, RecordQueue<Step>& queue);

  void apply(uint32_t thread, const EventSpec& spec, const Event& event);

  std::vector<std::string> names{""};  // Of regions and task types.

 private:
  // What a span of the OpenMP subsystem means.
  struct Construct {
    bool is_work = false;  // The program's own code.
    Step::Kind at_begin = Step::Kind::nothing, at_end = Step::Kind::nothing;
  };
  struct Row {
    std::vector<int64_t> constructs;
    OpenmpState state = OpenmpState::outside;
  };

  uint32_t id_of(std::string_view name);
  void apply_construct(const EventSpec& spec, Step step);

  const Trace& trace_;
  RecordQueue<Step>& queue_;
  std::function<std::string(uint32_t, std::string)> name_site_;
  std::vector<Construct> constructs_;  // By the subsystem's value.
  std::vector<Row> rows_;
  std::map<std::string, uint32_t, std::less<>> ids_;
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, std::pair<std::string, uint32_t>>
      types_;  // Label and id, by process and type.
};

}  // namespace weft
