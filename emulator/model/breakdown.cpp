#include "emulator/model/breakdown.hpp"

#include <algorithm>

namespace weft {
namespace {

constexpr int64_t unknown_subsystem = 2;

View make_view(const System& system, ModelId model) {
  std::vector<std::string> rows;
  for (System::CpuRow cpu = 0; cpu < system.cpu_count(); ++cpu) {
    if (!system.is_virtual(cpu)) rows.push_back(fmt::format("~CPU {:4}", rows.size() + 1));
  }
  std::ranges::reverse(rows);
  const std::string& name = Catalog::get().model(model).name;
  const int32_t type = model == ModelId::nosv ? 17 : model == ModelId::nanos6 ? 41 : 53;
  return {name + "-breakdown", rows, {{model, "breakdown", type, "CPU: " + name + " breakdown"}}};
}

}  // namespace

Breakdown::Breakdown(const System& system, ModelId model, size_t subsystem, size_t type,
                     int64_t in_body)
    : view(make_view(system, model)),
      system_(system),
      subsystem_(subsystem),
      type_(type),
      idle_(system.channel(model, "idle")),
      in_body_(in_body),
      cpus_(system.cpu_count()),
      overhang_([&system](const Switch& made) { return system.cpu_view.loom_of(made.cpu); }),
      sorted_(view.rows().size()) {}

int64_t Breakdown::activity(System::CpuRow cpu) const {
  const int64_t subsystem = system_.on_cpu(cpu, subsystem_), type = system_.on_cpu(cpu, type_);
  if (idle_ == system_.channels().size()) return type != 0 ? type : subsystem;  // OpenMP.
  if (const int64_t idle = system_.on_cpu(cpu, idle_); idle != progressing) return idle;
  return cpus_[cpu].shows_task ? type : subsystem != 0 ? subsystem : unknown_subsystem;
}

// As in ovni, the choice between task and subsystem is made when the subsystem or the thread
// changes.
void Breakdown::update(System::CpuRow cpu, size_t stack_channel) {
  if (cpu == System::no_cpu || system_.is_virtual(cpu)) return;
  Cpu& known = cpus_[cpu];
  const ThreadId thread = system_.thread_on(cpu);
  if (std::exchange(known.thread, thread) != thread || stack_channel == subsystem_) {
    known.shows_task =
        system_.on_cpu(cpu, subsystem_) == in_body_ && system_.on_cpu(cpu, type_) != 0;
  }
  const int64_t now = activity(cpu);
  if (now != known.activity)
    switches_.push_back({system_.time(), std::exchange(known.activity, now), now, cpu});
}

void Breakdown::end_round(const Frontier& frontier, Workers& workers) {
  overhang_.cut(switches_, frontier);
  order_.visit(workers.join<Switch>(switches_, Workers::To::first),
               [&](const Switch& made) { replace(made.from, made.to, made.time); });
  switches_.clear();
}

// The gap that the old value leaves hops over each run of equal values, so the cost follows the
// number of activities and not of CPUs.
void Breakdown::replace(int64_t old_value, int64_t new_value, int64_t time) {
  const auto put = [&](std::vector<int64_t>::iterator row, int64_t value) {
    *row = value;
    view.show(static_cast<uint32_t>(row - sorted_.begin()), 0, value, time);
  };
  const bool rises = new_value > old_value;
  auto gap = rises ? std::ranges::upper_bound(sorted_, old_value) - 1
                   : std::ranges::lower_bound(sorted_, old_value);
  while (rises ? gap + 1 != sorted_.end() && gap[1] < new_value
               : gap != sorted_.begin() && gap[-1] > new_value) {
    const auto next = rises ? std::upper_bound(gap + 1, sorted_.end(), gap[1]) - 1
                            : std::lower_bound(sorted_.begin(), gap, gap[-1]);
    put(std::exchange(gap, next), *next);
  }
  put(gap, new_value);
}

void Breakdown::take_labels() {
  for (const size_t channel : {subsystem_, type_, idle_}) {
    if (channel == system_.channels().size()) continue;
    for (const auto& [value, label] : system_.channels()[channel].labels)
      view.add_label(0, value, label);
  }
}

}  // namespace weft
