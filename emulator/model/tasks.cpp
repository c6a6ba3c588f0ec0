#include "emulator/model/tasks.hpp"

#include <fmt/format.h>

namespace weft {

std::optional<Transition> transition_of(Rule rule) {
  using enum Rule;
  if (rule == NosvExecute || rule == Nanos6Execute || rule == OpenmpExecute)
    return Transition::execute;
  if (rule == NosvEnd || rule == Nanos6End || rule == OpenmpEnd) return Transition::end;
  if (rule == NosvPause || rule == Nanos6Pause) return Transition::pause;
  if (rule == NosvResume || rule == Nanos6Resume) return Transition::resume;
  return std::nullopt;
}

std::string Tasks::label_of_type(const std::string& label, uint32_t type) {
  return label.empty() ? fmt::format("(unlabeled task type {})", type) : label;
}

Tasks::Fault Tasks::define_type(ProcessId process, uint32_t type, int64_t value) {
  if (type == 0 || !types_.try_emplace({process, type}, type_values_.size()).second)
    return fmt::format("defines type {}, which is 0 or exists already", type);
  type_values_.push_back(value);
  return std::nullopt;
}

std::optional<int64_t> Tasks::type_value(ProcessId process, uint32_t type) const {
  const auto found = types_.find({process, type});
  return found == types_.end() ? std::nullopt : std::optional(type_values_[found->second]);
}

Tasks::Fault Tasks::create(ProcessId process, uint32_t task, uint32_t type, bool is_parallel) {
  const auto found = types_.find({process, type});
  if (found == types_.end())
    return fmt::format("creates task {} of type {}, which is not defined", task, type);
  Task& made = task_of(process, task);
  if (task == 0 || made.life != Life::none)
    return fmt::format("creates task {}, which is 0 or exists already", task);
  made = Task{.type = found->second, .is_parallel = is_parallel, .life = Life::created};
  return std::nullopt;
}

const Tasks::Body* Tasks::top(ThreadId thread) const {
  return thread >= stacks_.size() || stacks_[thread].empty() ? nullptr : &stacks_[thread].back();
}

Tasks::Fault Tasks::move(ProcessId process, ThreadId thread, uint32_t id, uint32_t body,
                         Transition transition, TaskRules rules) {
  Task& task = task_of(process, id);
  if (task.life == Life::none) return fmt::format("is about task {}, which was never created", id);
  if (task.is_parallel != (body != 0))
    return fmt::format("gives task {} body {}; exactly the parallel tasks have bodies above 0", id,
                       body);
  const Life life = task.is_parallel ? parallel_bodies_[{process, id, body}] : task.life;
  const auto become = [&](Life next) {
    if (task.is_parallel) {
      parallel_bodies_[{process, id, body}] = next;
    } else {
      task.life = next;
    }
  };
  const uint32_t number = std::max(body, 1U);
  std::vector<Body>& stack = grown(stacks_, thread);

  if (transition == Transition::execute) {
    if (life == Life::started)
      return fmt::format("starts task {}, which has started and not ended", id);
    if (life == Life::ended && (task.is_parallel || !rules.may_run_again))
      return fmt::format("starts task {}, which may not run again", id);
    if (!stack.empty() && !stack.back().is_paused && !rules.may_nest_unpaused) {
      return fmt::format("starts task {} inside task {}, which has not paused", id,
                         stack.back().task);
    }
    become(Life::started);
    stack.push_back({id, number, type_values_[task.type]});
    return std::nullopt;
  }
  if (stack.empty() || stack.back().task != id || stack.back().number != number) {
    return fmt::format("is about task {}, which is not this thread's innermost", id);
  }
  if (stack.back().is_paused != (transition == Transition::resume)) {
    return fmt::format("finds task {} {}", id, stack.back().is_paused ? "paused" : "running");
  }
  if (transition == Transition::pause && task.is_parallel)
    return fmt::format("pauses task {}, which is parallel", id);
  stack.back().is_paused = transition == Transition::pause;
  if (transition == Transition::end) {
    become(Life::ended);
    stack.pop_back();
  }
  return std::nullopt;
}

}  // namespace weft
