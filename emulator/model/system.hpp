// The threads and CPUs of a trace as they are at one moment, and the one rule by which the thread
// and cpu views follow from the threads' channels.
#pragma once

#include <optional>

#include "emulator/model/value_stack.hpp"
#include "emulator/model/view.hpp"
#include "emulator/trace/trace.hpp"

namespace weft {

// The values are Paraver's.
enum class ThreadState : uint8_t { unknown, running, paused, dead, cooling, warming };

std::string_view name_of(ThreadState state);

constexpr bool is_one_of(ThreadState state, While states) {
  return states == While::always || state == ThreadState::running ||
         (states == While::active && state >= ThreadState::cooling);
}

// The values of the idle channels. A thread starts out progressing, and a CPU that has lost its
// thread rests.
constexpr int64_t progressing = 100, resting = 101;

// Takes every change as given: the rules of the models are the Emulator's.
class System {
 public:
  using CpuRow = uint32_t;
  static constexpr CpuRow no_cpu = UINT32_MAX;

  System(const Trace& trace, std::vector<ChannelSpec> channels);

  void advance_to(int64_t time) {
    time_ = time;
    latest_ = std::max(latest_, time);
  }
  int64_t time() const { return time_; }  // In the loom that has moved last.
  int64_t latest() const { return latest_; }

  ThreadState state(ThreadId thread) const { return threads_[thread].state; }
  CpuRow cpu(ThreadId thread) const { return threads_[thread].cpu; }
  // Index -1 is the loom's virtual CPU.
  std::optional<CpuRow> find_cpu(ThreadId thread, int32_t index) const;
  bool is_oversubscribed(CpuRow cpu) const {
    return !cpus_[cpu].is_virtual && cpus_[cpu].running > 1;
  }
  void place(ThreadId thread, ThreadState state, CpuRow cpu);

  const std::vector<ChannelSpec>& channels() const { return channels_; }
  int64_t value(ThreadId thread, size_t channel) const { return values_[slot(thread, channel)]; }
  ValueStack& stack(ThreadId thread, size_t channel) { return stacks_[slot(thread, channel)]; }

  size_t channel(ModelId model, std::string_view name) const;
  void add_label(size_t channel, int64_t value, const std::string& label);
  void set_counter(ThreadId thread, size_t channel, int64_t value);

  // For views that follow from the cpu view.
  size_t cpu_count() const { return cpus_.size(); }
  bool is_virtual(CpuRow cpu) const { return cpus_[cpu].is_virtual; }
  // Its one running thread, or no_thread.
  ThreadId thread_on(CpuRow cpu) const {
    return cpus_[cpu].running == 1 ? ThreadId{cpus_[cpu].running_threads} : no_thread;
  }
  int64_t on_cpu(CpuRow cpu, size_t channel) const {
    return cpu_view.shown(cpu, own_channels + channel);
  }

  void set(ThreadId thread, size_t channel, int64_t value) {
    values_[slot(thread, channel)] = value;
    const ThreadNow& now = threads_[thread];
    if (now.state == ThreadState::running || is_one_of(now.state, channels_[channel].shown_while)) {
      thread_view.show(thread, own_channels + channel, value, time_);
    }
    if (now.state == ThreadState::running && cpus_[now.cpu].running == 1) {
      cpu_view.show(now.cpu, own_channels + channel, value, time_);
    }
  }

 private:
  struct ThreadNow {
    ThreadState state = ThreadState::unknown;
    CpuRow cpu = no_cpu;
  };
  struct CpuNow {
    bool is_virtual = false;
    uint32_t running = 0;
    uint32_t running_threads = 0;  // Their exclusive or: the thread itself when one runs.
  };

  // Each view starts with three channels of its own.
  static constexpr size_t own_channels = 3;

  size_t slot(ThreadId thread, size_t channel) const { return thread * width_ + channel; }
  std::vector<std::string> lay_out_cpus();
  void show_thread(ThreadId thread);
  void show_cpu(CpuRow cpu);

  const Trace& trace_;
  std::vector<ChannelSpec> channels_;
  size_t width_;
  std::vector<ThreadNow> threads_;
  std::vector<CpuNow> cpus_;
  std::map<std::pair<uint32_t, int32_t>, CpuRow> cpu_rows_;  // By loom and index.
  std::vector<int64_t> values_;
  std::vector<int64_t> on_empty_cpu_;  // By channel.
  std::vector<ValueStack> stacks_;
  int64_t time_ = 0, latest_ = 0;

 public:
  View cpu_view;
  View thread_view;
};

}  // namespace weft
