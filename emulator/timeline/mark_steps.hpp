// Turns the program's own marks and its OpenMP events into steps.
#pragma once

#include "emulator/order/record_queue.hpp"
#include "emulator/timeline/steps.hpp"

namespace weft {

class MarkSteps {
 public:
  MarkSteps(const mpi::Run& run, Anomalies& anomalies, RecordQueue<Step>& queue);

  void apply(uint32_t thread, const EventSpec& spec, const Event& event);

  // Of regions, values and task types.
  Numbering<std::string> names{""};
  void agree_on_names();
  static bool has_name(Step::Kind kind) {
    using enum Step::Kind;
    return kind == region_begins || kind == instant || kind == value || kind == task_created;
  }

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

  uint32_t id_of(std::string_view name) {
    return names.add(name.empty() ? "(unnamed)" : absl::string_view(name.data(), name.size()));
  }
  void apply_construct(const EventSpec& spec, Step step);

  const Trace& trace_;
  RecordQueue<Step>& queue_;
  std::function<std::string(uint32_t, std::string)> name_site_;
  std::vector<Construct> constructs_;  // By the subsystem's value.
  std::vector<Row> rows_;
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, std::pair<std::string, uint32_t>>
      types_;  // Label and id, by process and type.
};

}  // namespace weft
