// The rules of task events in the nOS-V, Nanos6 and OpenMP models.
#include "emulator/model/emulator.hpp"
#include "tracer/events/payloads.hpp"
#include "tracer/format/checksum.hpp"

namespace weft {

void Emulator::set_up_tasks() {
  const auto add = [&](ModelId id, std::string_view in_body) {
    if (!trace_.models.contains(id)) return;
    const auto channel = [&](std::string_view name) {
      const size_t index = system_.channel(id, name);
      return index < system_.channels().size() ? index : absent;
    };
    TaskModel model{id,
                    TaskRules::of(id),
                    channel("subsystem"),
                    channel("taskid"),
                    std::min(channel("task_type"), channel("label")),
                    channel("bodyid"),
                    channel("appid"),
                    channel("rank")};
    for (const auto& [value, label] : system_.channels()[model.subsystem].labels) {
      if (label == in_body) model.in_body = value;
    }
    task_models_.push_back(std::move(model));
  };
  add(ModelId::nosv, "Task: In body");
  add(ModelId::nanos6, "Task: Running body");
  add(ModelId::openmp, "");
}

// A type's value comes from its label, so that it has one colour in all processes and runs.
void Emulator::define_task_type(TaskModel& model) {
  const auto type = payload<event::NosvType>();
  if (!type) return;
  const uint32_t id = type->type;
  std::string label(event::text_after<event::NosvType>(merge_->event().payload()));
  if (options_.rewrite_label) label = options_.rewrite_label(trace_.owner_of(thread_), label);
  label = Tasks::label_of_type(label, id);
  int64_t value = first_task_type + format::checksum(bytes_of(label)) % (1 << 30);
  while (task_labels_.try_emplace(value, label).first->second != label) ++value;
  if (const auto fault = model.tasks.define_type(trace_.owner_of(thread_), id, value))
    return complain(Anomaly::task_rule, *fault);
  system_.add_label(model.type, value, label);
}

void Emulator::create_task(TaskModel& model, bool is_parallel) {
  const auto made = payload<event::NosvCreate>();
  if (!made) return;
  if (const auto fault =
          model.tasks.create(trace_.owner_of(thread_), made->task, made->type, is_parallel))
    complain(Anomaly::task_rule, *fault);
}

[[gnu::flatten]] void Emulator::move_task(TaskModel& model, Transition transition) {
  const bool has_bodies = model.body != absent;
  const auto moved = payload<event::NosvExecute>(has_bodies ? sizeof(event::NosvExecute)
                                                            : sizeof(event::Nanos6Execute));
  if (!moved) return;
  const Tasks::Body* top = model.tasks.top(thread_);
  const Tasks::Body before = top != nullptr ? *top : Tasks::Body{};
  if (const auto fault = model.tasks.move(trace_.owner_of(thread_), thread_, moved->task,
                                          has_bodies ? moved->body : 0, transition, model.rules)) {
    return complain(Anomaly::task_rule, *fault);
  }
  top = model.tasks.top(thread_);

  // OpenMP's channels are stacks, since its worksharings nest among its tasks.
  if (model.id == ModelId::openmp) {
    if (transition == Transition::execute) {
      begin(model.task, top->task);
      begin(model.type, top->type);
    } else {
      end(model.task, before.task);
      end(model.type, before.type);
    }
    return;
  }
  if (transition == Transition::execute) begin(model.subsystem, model.in_body);
  if (transition == Transition::end) end(model.subsystem, model.in_body);
  const bool runs = top != nullptr && !top->is_paused;
  const Tasks::Body body = runs ? *top : Tasks::Body{};
  const Process& process = trace_.process_of(thread_);
  for (const auto& [channel, value] : {std::pair<size_t, int64_t>{model.body, body.number},
                                       {model.task, body.task},
                                       {model.type, body.type},
                                       {model.app, process.app},
                                       {model.rank, process.rank + 1}}) {
    if (channel != absent) system_.set(thread_, channel, runs ? value : 0);
  }
}

void Emulator::share_work(TaskModel& model, bool begins) {
  const auto work = payload<event::OpenmpWorkBegin>();
  if (!work) return;
  const uint32_t type = work->type;
  const auto value = model.tasks.type_value(trace_.owner_of(thread_), type);
  if (!value)
    return complain(Anomaly::task_rule, fmt::format("is of type {}, which is not defined", type));
  if (begins) return begin(model.type, *value);
  end(model.type, *value);
}

}  // namespace weft
