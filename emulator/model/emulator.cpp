#include "emulator/model/emulator.hpp"

namespace weft {

Emulator::Emulator(const Trace& trace, const Merge& merge, Anomalies& anomalies)
    : trace_(trace), merge_(merge), anomalies_(anomalies), system_(trace, choose_channels()) {
  enabled_models_.resize(catalog_.models().size());
  for (const ModelId model : trace.models) {
    enabled_models_[static_cast<size_t>(model)] = catalog_.model(model).occurs_while;
  }
  for (uint32_t thread = 0; thread < trace.threads.size(); ++thread) {
    threads_by_tid_.insert({{trace.process_of(thread).loom, trace.threads[thread].tid}, thread});
  }
}

std::vector<ChannelSpec> Emulator::choose_channels() {
  std::vector<ChannelSpec> channels;
  for (const ChannelSpec& channel : catalog_.channels()) {
    const bool is_enabled = trace_.models.contains(channel.model);
    channel_of_catalog_.push_back(is_enabled ? channels.size() : absent);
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
  return channels;
}

void Emulator::complain(std::string_view rule, const std::string& what) {
  const Event& event = merge_.event();
  anomalies_.add(rule,
                 fmt::format("{}: {} of {} at {} ns {}", merge_.locate(), letters_of(event.code),
                             trace_.thread_name(thread_), event.time, what));
}

void Emulator::apply() {
  using enum ThreadState;
  const Event& event = merge_.event();
  const EventSpec& spec = catalog_.find(event.code);
  thread_ = merge_.thread();
  system_.advance_to(event.time);
  if (spec.rule == Rule::unknown) [[unlikely]]
    return complain("unknown event", "is in no model");
  const std::optional<While> occurs_while = enabled_models_[static_cast<size_t>(spec.model)];
  if (!occurs_while) [[unlikely]] {
    return complain(
        "model not required",
        fmt::format("is of the {} model, which no stream requires; -a enables all models",
                    catalog_.model(spec.model).name));
  }
  if (!is_one_of(system_.state(thread_), *occurs_while)) [[unlikely]] {
    complain("thread state",
             fmt::format("comes while the thread is {}", name_of(system_.state(thread_))));
  }
  switch (spec.rule) {
    case Rule::begin:
      return begin(channel_of_catalog_[spec.channel], spec.value);
    case Rule::end:
      return end(channel_of_catalog_[spec.channel], spec.value);
    case Rule::ThreadExecute:
      return execute();
    case Rule::ThreadEnd:
      return change_state(dead, {running, cooling});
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
      return;
  }
}

void Emulator::finish() {
  for (uint32_t thread = 0; thread < trace_.threads.size(); ++thread) {
    // That a process is unfinished has been said; where it was is worth adding.
    const bool is_unfinished = !trace_.process_of(thread).unfinished.empty();
    const std::string name = trace_.thread_name(thread);
    for (size_t channel = 0; channel < system_.channels().size(); ++channel) {
      // ovni lets marks stay open.
      if (system_.stack(thread, channel).empty() ||
          system_.channels()[channel].model == ModelId::ovni)
        continue;
      const std::string place = label(channel, system_.value(thread, channel));
      if (is_unfinished) {
        anomalies_.remark("last call", fmt::format("{} was last inside {}", name, place));
      } else {
        anomalies_.add("never left",
                       fmt::format("{}: {} ends inside {}", trace_.threads[thread].file.string(),
                                   name, place));
      }
    }
    if (!is_unfinished && system_.state(thread) != ThreadState::dead) {
      anomalies_.add("never ended", fmt::format("{}: {} has no OHe and stays {}",
                                                trace_.threads[thread].file.string(), name,
                                                name_of(system_.state(thread))));
    }
  }
}

}  // namespace weft
