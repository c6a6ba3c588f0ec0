#include "emulator/model/emulator.hpp"

namespace weft {

Emulator::Emulator(const Trace& trace, Anomalies& anomalies, Options options)
    : trace_(trace),
      anomalies_(anomalies),
      system_(trace, choose_channels()),
      owners_(trace.threads.size()),
      options_(std::move(options)) {
  enabled_models_.resize(catalog_.models().size());
  for (const ModelId model : trace.models) {
    enabled_models_[static_cast<size_t>(model)] = catalog_.model(model).occurs_while;
  }
  for (const ThreadId thread : trace.threads.ids()) {
    threads_by_tid_.insert({{trace.process_of(thread).loom, trace.threads[thread].tid}, thread});
  }
  first_counter_ = system_.channels().size() - trace.counters.size();
  context_switch_ = trace.models.contains(ModelId::kernel)
                        ? system_.channel(ModelId::kernel, "context_switch")
                        : absent;
  set_up_tasks();
  region_ = system_.channel(ModelId::user, "region");
  instant_ = system_.channel(ModelId::user, "instant");
  for (const auto& [number, name] : options_.names.regions.by_number())
    system_.add_label(region_, number, name);
  for (const auto& [number, name] : options_.names.instants.by_number())
    system_.add_label(instant_, number, name);
  if (options_.with_breakdowns) add_breakdowns();
  if (!breakdowns_.empty()) std::ranges::fill(plain_channels_, absent);
}

void Emulator::add_breakdowns() {
  for (const TaskModel& model : task_models_) {
    if (model.id == ModelId::nosv && !trace_.nosv_can_breakdown) {
      anomalies_.add(
          Anomaly::no_breakdown,
          "nosv.can_breakdown is not true for every thread, so there is no nOS-V breakdown. "
          "Raise ovni.level to 3 or more in nosv.toml, or with NOSV_CONFIG_OVERRIDE");
    } else {
      breakdowns_.emplace_back(system_, model.id, model.subsystem, model.type, model.in_body);
    }
  }
  if (task_models_.empty())
    anomalies_.add(Anomaly::no_breakdown, "-b needs a trace of nOS-V, Nanos6 or OpenMP");
}

std::vector<View*> Emulator::views() {
  std::vector<View*> all = {&system_.thread_view, &system_.cpu_view};
  for (Breakdown& breakdown : breakdowns_) all.push_back(&breakdown.view);
  return all;
}

std::vector<ChannelSpec> Emulator::choose_channels() {
  std::vector<ChannelSpec> channels;
  for (const ChannelSpec& channel : catalog_.channels()) {
    const bool is_enabled = trace_.models.contains(channel.model);
    channel_of_catalog_.push_back(is_enabled ? channels.size() : absent);
    plain_channels_.push_back(channel.is_stack ? channel_of_catalog_.back() : absent);
    if (!is_enabled) continue;
    channels.push_back(channel);
    // A callback may call the very MPI function that runs it. Only ovni's own traces forbid that.
    if (trace_.format == Format::weft && channel.model == ModelId::mpi)
      channels.back().allows_repeats = true;
  }
  for (const auto& [type, channel] : trace_.marks) {
    channel_of_mark_[type] = channels.size();
    channels.push_back(channel);
  }
  for (const std::string& name : trace_.values) {
    const auto number = static_cast<int32_t>(channel_of_value_.size());
    channel_of_value_[name] = channels.size();
    channels.push_back({ModelId::user,
                        fmt::format("value-{}", number),
                        1000 + number,
                        name,
                        false,
                        true,
                        While::active,
                        {}});
  }
  for (int32_t number = 0; const std::string& name : trace_.counters) {
    channels.push_back({trace_.models.contains(ModelId::nosv) ? ModelId::nosv : ModelId::user,
                        fmt::format("counter-{}", number),
                        200 + number,
                        name,
                        false,
                        true,
                        While::active,
                        {},
                        true});
    ++number;
  }
  return channels;
}

void Emulator::complain(Anomaly anomaly, const std::string& what) {
  const Event& event = merge_->event();
  anomalies_.add(anomaly,
                 fmt::format("{}: {} of {} at {} ns {}", merge_->locate(), letters_of(event.code),
                             trace_.thread_name(thread_), event.time, what));
}

void Emulator::apply_event(const EventSpec& spec) {
  const Event& event = merge_->event();
  thread_ = merge_->thread();
  const bool is_off = system_.cpu(thread_) == System::no_cpu;
  // A runtime has ended the thread already.
  if (spec.rule == Rule::ThreadEnd && is_off && trace_.format == Format::weft && event.size > 0)
    return;
  system_.advance_to(event.time);
  if (is_off && trace_.format == Format::weft &&
      (spec.model == ModelId::mpi || spec.model == ModelId::user ||
       spec.model == ModelId::openmp)) {
    start_by_itself(cpu_at(-1));
  }
  if (spec.rule == Rule::unknown) [[unlikely]] {
    // ovni takes any value letter in these two categories.
    const std::string category = letters_of(event.code).substr(0, 2);
    if (category == "OB") return note_burst();
    if (category != "OU") complain(Anomaly::unknown_event, "is in no model");
    return;
  }
  const std::optional<While> occurs_while = enabled_models_[static_cast<size_t>(spec.model)];
  if (!occurs_while) [[unlikely]] {
    return complain(
        Anomaly::model_not_required,
        fmt::format("is of the {} model, which no stream requires; -a enables all models",
                    catalog_.model(spec.model).name));
  }
  if (!is_one_of(system_.state(thread_), *occurs_while)) [[unlikely]] {
    complain(Anomaly::thread_state,
             fmt::format("comes while the thread is {}", name_of(system_.state(thread_))));
  }
  if (context_switch_ != absent && (spec.model == ModelId::ovni || spec.model == ModelId::nosv) &&
      system_.value(thread_, context_switch_) != 0) {
    complain(Anomaly::thread_state, "comes while the thread is out of its CPU");
  }
  apply_rule(spec);
  if (breakdowns_.empty()) return;
  for (Breakdown& breakdown : breakdowns_) {
    breakdown.update(system_.cpu(thread_), stack_channel_);
    for (const System::CpuRow cpu : moved_cpus_) breakdown.update(cpu, absent);
  }
  moved_cpus_.clear();
  stack_channel_ = absent;
}

void Emulator::apply_rule(const EventSpec& spec) {
  using enum ThreadState;
  switch (spec.rule) {
    case Rule::set:
      return set(channel_of_catalog_[spec.channel], spec.value);
    case Rule::Burst:
      return note_burst();
    case Rule::TaskBegin:
    case Rule::TaskEnd:
    case Rule::RegionBegin:
    case Rule::RegionEnd:
    case Rule::Instant:
    case Rule::Value:
      return apply_user_mark(spec.rule);
    case Rule::BurstCounters:
    case Rule::NosvCounters:
      return read_counters();
    case Rule::NosvType:
    case Rule::Nanos6Type:
    case Rule::OpenmpType:
      return define_task_type(tasks_of(spec.model));
    case Rule::NosvCreate:
    case Rule::NosvCreateParallel:
    case Rule::Nanos6Create:
    case Rule::OpenmpCreate:
      return create_task(tasks_of(spec.model), spec.rule == Rule::NosvCreateParallel);
    case Rule::OpenmpWorkBegin:
    case Rule::OpenmpWorkEnd:
      return share_work(tasks_of(spec.model), spec.rule == Rule::OpenmpWorkBegin);
    case Rule::begin:
      return begin(channel_of_catalog_[spec.channel], spec.value);
    case Rule::end:
      return end(channel_of_catalog_[spec.channel], spec.value);
    case Rule::ThreadExecute:
      return execute();
    case Rule::ThreadEnd:
      return end_thread();
    case Rule::ThreadPause:
      return change_state(paused, {running, cooling});
    case Rule::ThreadResume:
      return change_state(running, {paused, warming});
    case Rule::ThreadCool:
      return change_state(cooling, {running});
    case Rule::ThreadWarm:
      return change_state(warming, {paused});
    case Rule::AffinitySet:
      return set_affinity();
    case Rule::AffinityRemote:
      return set_remote_affinity();
    case Rule::MarkPush:
    case Rule::MarkPop:
    case Rule::MarkSet:
      return apply_mark(spec.rule);
    case Rule::Recording:
      return show_pause(channel_of_catalog_[spec.channel]);
    default:
      if (const auto transition = transition_of(spec.rule))
        move_task(tasks_of(spec.model), *transition);
  }
}

void Emulator::finish(Range<ThreadId> threads) {
  for (const ThreadId thread : threads) {
    if (owners_[thread].is_skipped) continue;
    // That a process is unfinished has been said; where it was is worth adding.
    const bool is_unfinished = !trace_.process_of(thread).unfinished.empty();
    const std::string name = trace_.thread_name(thread);
    for (size_t channel = 0; channel < system_.channels().size(); ++channel) {
      // ovni lets other stacks, such as marks, stay open.
      const std::string& kind = system_.channels()[channel].name;
      if (system_.stack(thread, channel).depth() == 0 ||
          (kind != "subsystem" && kind != "function" && kind != "region"))
        continue;
      const std::string place = label(channel, system_.value(thread, channel));
      if (is_unfinished) {
        anomalies_.add(Anomaly::last_call, fmt::format("{} was last inside {}", name, place));
      } else {
        anomalies_.add(Anomaly::never_left,
                       fmt::format("{}: {} ends inside {}", trace_.threads[thread].file.string(),
                                   name, place));
      }
    }
    if (!is_unfinished && system_.state(thread) != ThreadState::dead &&
        (trace_.format != Format::weft || system_.state(thread) != ThreadState::unknown)) {
      anomalies_.add(Anomaly::never_ended, fmt::format("{}: {} has no OHe and stays {}",
                                                       trace_.threads[thread].file.string(), name,
                                                       name_of(system_.state(thread))));
    }
  }
}

}  // namespace weft
