// One runtime's task types, tasks and bodies, and the rules of their life cycle.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include <optional>
#include <string>
#include <vector>

#include "emulator/trace/ids.hpp"
#include "tracer/events/catalog.hpp"

namespace weft {

struct TaskRules {
  bool may_run_again;
  bool may_nest_unpaused;

  static TaskRules of(ModelId model) { return {model != ModelId::nanos6, model != ModelId::nosv}; }
};

enum class Transition : uint8_t { execute, end, pause, resume };
// For the events of any runtime that are one.
std::optional<Transition> transition_of(Rule rule);

// A function that returns text has changed nothing, and the text says which rule was broken.
class Tasks {
 public:
  using Fault = std::optional<std::string>;

  // A task runs as one body. A parallel task has many, which can neither pause nor run again.
  struct Body {
    uint32_t task, number;
    int64_t type;  // Its value in the views.
    bool is_paused = false;
  };

  static std::string label_of_type(const std::string& label, uint32_t type);
  Fault define_type(ProcessId process, uint32_t type, int64_t value);
  std::optional<int64_t> type_value(ProcessId process, uint32_t type) const;
  Fault create(ProcessId process, uint32_t task, uint32_t type, bool is_parallel);
  // `body` is 0 unless the task is parallel.
  Fault move(ProcessId process, ThreadId thread, uint32_t id, uint32_t body, Transition transition,
             TaskRules rules);

  // The thread's innermost body, paused or not.
  const Body* top(ThreadId thread) const;

 private:
  enum class Life : uint8_t { none, created, started, ended };
  // Any task may run again, so none is forgotten. Ids come in runs, and a task takes four bytes.
  struct Task {
    uint32_t type : 29;  // An index of `type_values_`.
    bool is_parallel : 1;
    Life life : 2;
  };
  using Page = std::array<Task, 32>;
  Task& task_of(ProcessId process, uint32_t id) {
    const std::pair<uint32_t, uint32_t> key{process, id / std::tuple_size_v<Page>};
    auto& [known, page] = recent_pages_[key.second % recent_pages_.size()];
    if (page == nullptr || known != key) page = &pages_[known = key];
    return (*page)[id % std::tuple_size_v<Page>];
  }

  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, uint32_t> types_;  // By process and id.
  std::vector<int64_t> type_values_;
  absl::node_hash_map<std::pair<uint32_t, uint32_t>, Page> pages_;
  std::array<std::pair<std::pair<uint32_t, uint32_t>, Page*>, 64> recent_pages_{};
  absl::flat_hash_map<std::tuple<uint32_t, uint32_t, uint32_t>, Life> parallel_bodies_;
  std::vector<std::vector<Body>> stacks_;  // By thread.
};

}  // namespace weft
