// Gives each task of a replay a row, which it has from its start to its end, blocked or not.
#pragma once

#include "emulator/analysis/replay/prediction.hpp"

namespace weft::replay {

// A process's threads have its first lanes.
struct Lanes {
  explicit Lanes(const Replay& replay) : counts(replay.run.trace.processes.size()) {
    const Trace& trace = replay.run.trace;
    for (const Thread& thread : trace.threads)
      of_actor.push_back({thread.process, counts[thread.process]++});
    std::vector<std::tuple<double, double, ActorId>> lives;
    for (const Task& task : replay.program.tasks) {
      const auto [start, end] = replay.result->life_of(of_actor.size());
      lives.emplace_back(start, end, of_actor.size());
      of_actor.push_back({trace.owner_of(task.thread)});
    }
    std::ranges::sort(lives);
    std::vector<std::set<std::pair<double, uint32_t>>> free_at(counts.size());
    for (const auto& [start, end, actor] : lives) {
      Lane& lane = of_actor[actor];
      auto& lanes = free_at[lane.process];
      lane.number = !lanes.empty() && lanes.begin()->first <= start
                        ? lanes.extract(lanes.begin()).value().second
                        : counts[lane.process]++;
      lanes.emplace(end, lane.number);
    }
  }

  struct Lane {
    ProcessId process;
    uint32_t number;
  };
  std::vector<Lane> of_actor;
  std::vector<uint32_t> counts;  // By process.
};

}  // namespace weft::replay
