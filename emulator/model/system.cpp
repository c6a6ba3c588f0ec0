#include "emulator/model/system.hpp"

#include <algorithm>
#include <utility>

namespace weft {
namespace {

constexpr std::array<std::string_view, 6> state_names = {"Unknown", "Running", "Paused",
                                                         "Dead",    "Cooling", "Warming"};

enum ThreadChannel : uint8_t { affinity_channel, active_tid_channel, state_channel };
enum CpuChannel : uint8_t { pid_channel, tid_channel, running_channel };

ChannelSpec own_channel(const char* name, int32_t paraver_type, const char* title) {
  return {ModelId::ovni, name, paraver_type, title};
}

std::vector<ChannelSpec> thread_channels(const std::vector<std::string>& cpu_names,
                                         const std::vector<ChannelSpec>& of_models) {
  std::vector channels = {own_channel("affinity", 6, "Thread: CPU affinity"),
                          own_channel("tid", 2, "Thread: TID of the ACTIVE thread"),
                          own_channel("state", 4, "Thread: thread state")};
  for (int64_t row = 0; const std::string& name : cpu_names)
    channels[affinity_channel].labels[++row] = name;
  for (int64_t state = 0; const auto name : state_names)
    channels[state_channel].labels[state++] = name;
  channels.insert(channels.end(), of_models.begin(), of_models.end());
  return channels;
}

std::vector<ChannelSpec> cpu_channels(const std::vector<ChannelSpec>& of_models) {
  std::vector channels = {
      own_channel("pid", 1, "CPU: PID of the RUNNING thread"),
      own_channel("tid", 2, "CPU: TID of the RUNNING thread"),
      own_channel("number-running-threads", 3, "CPU: Number of RUNNING threads")};
  channels.insert(channels.end(), of_models.begin(), of_models.end());
  return channels;
}

std::vector<std::string> thread_names(const Trace& trace) {
  std::vector<std::string> names;
  for (const ThreadId thread : trace.threads.ids()) {
    names.push_back(
        fmt::format("TH {}.{}", trace.process_of(thread).app, trace.threads[thread].tid));
  }
  return names;
}

}  // namespace

std::string_view name_of(ThreadState state) { return state_names[static_cast<size_t>(state)]; }

System::System(const Trace& trace, std::vector<ChannelSpec> channels)
    : trace_(trace),
      channels_(std::move(channels)),
      width_(channels_.size()),
      threads_(trace.threads.size()),
      values_(threads_.size() * width_),
      on_empty_cpu_(width_),
      stacks_(values_.size()),
      cpu_view("cpu", lay_out_cpus(), cpu_channels(channels_)),
      thread_view("thread", thread_names(trace), thread_channels(cpu_view.rows(), channels_)) {
  for (const auto& [place, row] : cpu_rows_) cpu_view.set_loom(row, place.first);
  for (const ThreadId thread : trace.threads.ids())
    thread_view.set_loom(thread, trace.process_of(thread).loom);
  for (size_t channel = 0; channel < width_; ++channel) {
    if (channels_[channel].name != "idle") continue;
    on_empty_cpu_[channel] = resting;
    for (const ThreadId thread : trace.threads.ids()) values_[slot(thread, channel)] = progressing;
  }
}

size_t System::channel(ModelId model, std::string_view name) const {
  return std::ranges::find_if(
             channels_, [&](const ChannelSpec& c) { return c.model == model && c.name == name; }) -
         channels_.begin();
}

void System::add_label(size_t channel, int64_t value, const std::string& label) {
  channels_[channel].labels[value] = label;
  thread_view.add_label(own_channels + channel, value, label);
  cpu_view.add_label(own_channels + channel, value, label);
}

void System::set_counter(ThreadId thread, size_t channel, int64_t value) {
  const auto [state, cpu] = threads_[thread];
  if (is_one_of(state, channels_[channel].shown_while))
    thread_view.expect(thread, own_channels + channel, value);
  if (state == ThreadState::running && cpus_[cpu].running == 1)
    cpu_view.expect(cpu, own_channels + channel, value);
  set(thread, channel, value);
}

// Each loom's CPUs by the operating system's number, then its virtual CPU.
std::vector<std::string> System::lay_out_cpus() {
  std::vector<std::string> names;
  for (uint32_t loom = 0; loom < trace_.looms.size(); ++loom) {
    const auto add = [&](int32_t index, std::string name) {
      cpu_rows_[{loom, index}] = static_cast<CpuRow>(cpus_.size());
      cpus_.push_back({.is_virtual = index < 0});
      names.push_back(std::move(name));
    };
    std::map<int32_t, int32_t> index_by_id;
    for (const auto& [index, id] : trace_.looms[loom].cpus) index_by_id[id] = index;
    for (const auto& [id, index] : index_by_id) add(index, fmt::format(" CPU {}.{}", loom, id));
    add(-1, fmt::format("vCPU {}.*", loom));
  }
  return names;
}

std::optional<System::CpuRow> System::find_cpu(ThreadId thread, int32_t index) const {
  const auto found = cpu_rows_.find({trace_.process_of(thread).loom, index});
  if (found == cpu_rows_.end()) return std::nullopt;
  return found->second;
}

void System::place(ThreadId thread, ThreadState state, CpuRow cpu) {
  const ThreadNow before = std::exchange(threads_[thread], {state, cpu});
  if (before.state == ThreadState::running) {
    --cpus_[before.cpu].running;
    cpus_[before.cpu].running_threads ^= thread;
  }
  if (state == ThreadState::running) {
    ++cpus_[cpu].running;
    cpus_[cpu].running_threads ^= thread;
  }
  show_thread(thread);
  if (before.state == ThreadState::running) show_cpu(before.cpu);
  if (state == ThreadState::running) show_cpu(cpu);
}

void System::show_thread(ThreadId thread) {
  const auto [state, cpu] = threads_[thread];
  thread_view.show(thread, affinity_channel, cpu == no_cpu ? 0 : cpu + 1, time_);
  thread_view.show(thread, state_channel, static_cast<int64_t>(state), time_);
  thread_view.show(thread, active_tid_channel,
                   is_one_of(state, While::active) ? trace_.threads[thread].tid : 0, time_);
  for (size_t channel = 0; channel < width_; ++channel) {
    const bool is_shown = is_one_of(state, channels_[channel].shown_while);
    thread_view.show(thread, own_channels + channel, is_shown ? value(thread, channel) : 0, time_);
  }
}

// A CPU shows its one running thread, and nothing when none or several run.
void System::show_cpu(CpuRow cpu) {
  const bool has_one = cpus_[cpu].running == 1;
  const ThreadId thread = thread_on(cpu);
  cpu_view.show(cpu, tid_channel, has_one ? trace_.threads[thread].tid : 0, time_);
  cpu_view.show(cpu, pid_channel, has_one ? trace_.process_of(thread).pid : 0, time_);
  cpu_view.show(cpu, running_channel, cpus_[cpu].running, time_);
  for (size_t channel = 0; channel < width_; ++channel) {
    cpu_view.show(cpu, own_channels + channel,
                  has_one ? value(thread, channel) : on_empty_cpu_[channel], time_);
  }
}

}  // namespace weft
