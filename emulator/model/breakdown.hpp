// A view of how many CPUs do what: each one's task type, subsystem or idleness, sorted.
#pragma once

#include "emulator/model/system.hpp"
#include "emulator/order/time_order.hpp"

namespace weft {

class Breakdown {
 public:
  // The channels of the model's subsystem and task type, and the subsystem's value in a task.
  Breakdown(const System& system, ModelId model, size_t subsystem, size_t type, int64_t in_body);

  // Looks at a CPU whose row may have changed, by an event that pushed or popped that channel.
  void update(System::CpuRow cpu, size_t stack_channel);
  // An exchange. The order of rows depends on all CPUs, so the first worker makes all changes.
  void end_round(const Frontier& frontier, Workers& workers);
  // Once all task types are known.
  void take_labels();

  View view;

 private:
  struct Cpu {
    int64_t activity = 0;
    ThreadId thread = no_thread;
    bool shows_task = false;
  };

  struct Switch {
    int64_t time, from, to;
    System::CpuRow cpu;
  };

  int64_t activity(System::CpuRow cpu) const;
  void replace(int64_t old_value, int64_t new_value, int64_t time);

  const System& system_;
  size_t subsystem_, type_, idle_;
  int64_t in_body_;
  std::vector<Cpu> cpus_;
  std::vector<Switch> switches_;
  Overhang<Switch> overhang_;
  TimeOrder order_;
  std::vector<int64_t> sorted_;
};

}  // namespace weft
