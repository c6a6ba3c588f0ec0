// The rules of a thread's life cycle and affinity.
#include <algorithm>

#include "emulator/model/emulator.hpp"
#include "tracer/events/payloads.hpp"

namespace weft {

// A CPU that the loom lacks counts as its virtual CPU.
System::CpuRow Emulator::cpu_at(int32_t index) {
  if (const auto cpu = system_.find_cpu(thread_, index)) return *cpu;
  complain(Anomaly::unknown_cpu, fmt::format("names CPU {}, which loom {} does not have", index,
                                             trace_.loom_of(thread_).name));
  return system_.find_cpu(thread_, -1).value();
}

void Emulator::place(ThreadId thread, ThreadState state, System::CpuRow cpu) {
  moved_cpus_ = {system_.cpu(thread), cpu};
  system_.place(thread, state, cpu);
  // ovni's runtimes run one thread a CPU. The threads of a bound rank do share theirs.
  if (trace_.format == Format::ovni && state == ThreadState::running &&
      system_.is_oversubscribed(cpu)) {
    complain(Anomaly::oversubscribed_cpu,
             fmt::format("puts a second running thread on{}", system_.cpu_view.rows()[cpu]));
  }
}

// weft's own events give the operating system's number of a CPU, and not a runtime's index.
System::CpuRow Emulator::cpu_with_id(int32_t id) const {
  const auto& cpus = trace_.loom_of(thread_).cpus;
  const auto found = std::ranges::find_if(cpus, [&](const auto& cpu) { return cpu.second == id; });
  return system_.find_cpu(thread_, found == cpus.end() ? -1 : found->first).value();
}

void Emulator::start_by_itself(System::CpuRow cpu) {
  owners_[thread_].own_cpu = cpu;
  if (!owners_[thread_].has_runtime) place(thread_, ThreadState::running, cpu);
}

void Emulator::execute() {
  const auto start = payload<event::ThreadExecute>(sizeof(int32_t));
  if (trace_.format == Format::weft && start && start->creator == event::created_by_weft)
    return start_by_itself(cpu_with_id(start->cpu));
  if (std::exchange(owners_[thread_].has_runtime, true))
    complain(Anomaly::thread_state, "starts a thread that has started already");
  place(thread_, ThreadState::running, cpu_at(start ? start->cpu : -1));
}

void Emulator::end_thread() {
  Owner& owner = owners_[thread_];
  owner.has_runtime = false;
  const bool is_last = trace_.format == Format::weft && merge_->event().size > 0;
  if (is_last) return place(thread_, ThreadState::dead, System::no_cpu);
  change_state(ThreadState::dead, {ThreadState::running, ThreadState::cooling});
  if (owner.own_cpu != System::no_cpu) start_by_itself(owner.own_cpu);
}

void Emulator::change_state(ThreadState to, std::initializer_list<ThreadState> from) {
  const ThreadState state = system_.state(thread_);
  if (std::ranges::count(from, state) == 0) {
    complain(Anomaly::thread_state,
             fmt::format("takes the thread from {} to {}", name_of(state), name_of(to)));
  }
  const System::CpuRow cpu = system_.cpu(thread_);
  place(thread_, to,
        to == ThreadState::dead ? System::no_cpu
        : cpu == System::no_cpu ? cpu_at(-1)
                                : cpu);
}

void Emulator::set_affinity() {
  const auto move = payload<event::AffinitySet>(sizeof(int32_t));
  if (trace_.format == Format::weft && move && move->by_weft != 0)
    return start_by_itself(cpu_with_id(move->cpu));
  const ThreadState state = system_.state(thread_);
  if (!is_one_of(state, While::active))
    complain(Anomaly::thread_state, fmt::format("moves a thread that is {}", name_of(state)));
  if (move && system_.cpu(thread_) != System::no_cpu) place(thread_, state, cpu_at(move->cpu));
}

void Emulator::set_remote_affinity() {
  const auto move = payload<event::AffinityRemote>();
  if (!move) return;
  const int32_t tid = move->tid;
  // A thread of the same process comes before one with the same id in another.
  std::optional<ThreadId> moved;
  auto [found, last] = threads_by_tid_.equal_range({trace_.process_of(thread_).loom, tid});
  for (; found != last; ++found) {
    if (!moved || trace_.owner_of(found->second) == trace_.owner_of(thread_)) moved = found->second;
  }
  if (!moved || system_.cpu(*moved) == System::no_cpu) {
    return complain(Anomaly::thread_state,
                    fmt::format("moves thread {}, which is not alive in this loom", tid));
  }
  moved_threads_ = {*moved};
  place(*moved, system_.state(*moved), cpu_at(move->cpu));
}

}  // namespace weft
