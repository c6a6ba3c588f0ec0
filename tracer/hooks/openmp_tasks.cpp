#ifdef WEFT_HAS_OMPT
#include "tracer/hooks/openmp_tasks.hpp"

#include "tracer/hooks/openmp_frames.hpp"

namespace weft::ompt {
namespace {

// A task's data hold its id, and above that its label. Tasks that are not recorded keep the id 0.
// The one that stands for a taskwait with dependences has only this bit.
constexpr uint64_t taskwait_bit = uint64_t{1} << 63;
uint32_t id_of(const ompt_data_t* data) {
  return data != nullptr ? static_cast<uint32_t>(data->value) : 0;
}

// A taskloop may leave the making of its tasks to some of them.
uint32_t label_of_task(const Frames& open, const ompt_data_t* parent, int flags, const void* code) {
  if (!is_in_runtime(code))
    return label_of((flags & ompt_task_target) != 0 ? "target" : "task", code);
  if (open.taskloop_site != nullptr) return label_of("taskloop", open.taskloop_site);
  return id_of(parent) != 0 ? parent->value >> 32 : label_of("task", programs_site(code));
}

}  // namespace

void on_task_create(ompt_data_t* parent, const ompt_frame_t*, ompt_data_t* made, int flags, int,
                    const void* code) {
  static std::atomic<uint32_t> count;
  constexpr int stands_for_taskwait = 0x10;  // From OpenMP 5.1 on.
  const Frames* open = frames();
  if ((flags & stands_for_taskwait) != 0) made->value = taskwait_bit;
  if ((flags & (ompt_task_explicit | ompt_task_target)) == 0 || open == nullptr) return;
  const event::OpenmpCreate task{++count, label_of_task(*open, parent, flags, code)};
  made->value = uint64_t{task.type} << 32 | task.task;
  record::append(task);
  // In a team of one, the runtime calls every task undeferred.
  if ((flags & ompt_task_undeferred) != 0 && open->team_size > 1)
    record::append(event::TaskUndeferred{task.task});
}

void on_task_schedule(ompt_data_t* prior, ompt_task_status_t status, ompt_data_t* next) {
  const Frames* open = frames();
  if (open == nullptr) return;
  // A detached task is complete once its body has ended and its event has been fulfilled.
  if (status == ompt_task_early_fulfill || status == ompt_task_late_fulfill) {
    if (id_of(prior) != 0) record::append(event::TaskFulfilled{id_of(prior)});
    return;
  }
  if (next == nullptr) return;
  // The two innermost tasks on this thread; an implicit one counts as 0.
  uint32_t running[2] = {};
  for (size_t depth = open->count, found = 0;
       depth-- > 0 && found < 2 && open->items[depth].span != &microtask;) {
    if (open->items[depth].task != 0) running[found++] = open->items[depth].task;
  }
  const bool has_ended = status != ompt_task_switch && status != ompt_task_yield;
  // An untied task that is put aside switches back to the one beneath it.
  if (id_of(prior) != 0 && (has_ended || id_of(next) == running[1])) {
    if (id_of(prior) == running[0] || open->too_deep > 0) end(task);
  } else if (!has_ended && id_of(next) != 0 && id_of(next) != running[0]) {
    begin(task, 0, id_of(next));
  }
}

void on_accesses(ompt_data_t* of, const ompt_dependence_t* accesses, int count) {
  for (const ompt_dependence_t& access : std::span(accesses, frames() != nullptr ? count : 0)) {
    if (of->value == taskwait_bit) record::append(event::TaskWaitOn{access.variable.value});
    if (id_of(of) != 0)
      record::append(event::TaskAccess{id_of(of), access.dependence_type, access.variable.value});
  }
}

void on_edge(ompt_data_t* first, ompt_data_t* second) {
  if (id_of(first) != 0 && id_of(second) != 0)
    record::append(event::TaskEdge{id_of(first), id_of(second)});
}

}  // namespace weft::ompt
#endif
