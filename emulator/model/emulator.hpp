// Applies events to the System by the rules of their models.
#pragma once

#include "emulator/model/system.hpp"
#include "emulator/read/merge.hpp"

namespace weft {

// An event that breaks a rule is an anomaly. It then takes effect as far as it makes sense.
class Emulator {
 public:
  Emulator(const Trace& trace, const Merge& merge, Anomalies& anomalies);

  // Applies the merge's current event.
  void apply();
  // Reports what never ended.
  void finish();

  std::vector<View*> views() { return {&system_.thread_view, &system_.cpu_view}; }
  System& system() { return system_; }

 private:
  static constexpr size_t absent = SIZE_MAX;
  static constexpr size_t deepest_stack = 512;  // As in ovni.

  std::vector<ChannelSpec> choose_channels();
  void complain(std::string_view rule, const std::string& what);
  template <class Payload>
  std::optional<Payload> payload(size_t least_size = sizeof(Payload));

  // channel_rules.cpp
  void begin(size_t channel, int64_t value);
  void end(size_t channel, int64_t value);
  void set(size_t channel, int64_t value);
  std::string label(size_t channel, int64_t value) const;
  void show_pause(size_t channel);
  void apply_mark(Rule rule);

  // thread_rules.cpp
  void execute();
  void change_state(ThreadState to, std::initializer_list<ThreadState> from);
  void set_affinity();
  void set_remote_affinity();
  System::CpuRow cpu_at(int32_t index);
  void place(uint32_t thread, ThreadState state, System::CpuRow cpu);

  const Catalog& catalog_ = Catalog::get();
  const Trace& trace_;
  const Merge& merge_;
  Anomalies& anomalies_;
  std::vector<std::optional<While>> enabled_models_;  // When each one's events may occur.
  std::vector<size_t> channel_of_catalog_;
  std::map<int32_t, size_t> channel_of_mark_;
  std::multimap<std::pair<uint32_t, int32_t>, uint32_t> threads_by_tid_;  // By loom and tid.
  System system_;
  uint32_t thread_ = 0;
};

template <class Payload>
std::optional<Payload> Emulator::payload(size_t least_size) {
  const Event& event = merge_.event();
  if (event.size >= least_size) return load<Payload>(event.payload());
  complain("bad payload",
           fmt::format("has {} bytes of payload and needs {}", event.size, least_size));
  return std::nullopt;
}

}  // namespace weft
