// Gives each task of a replay a row, which it has from its start to its end, blocked or not.
#pragma once

#include "emulator/analysis/replay/prediction.hpp"

namespace weft::replay {

// A process's threads have its first lanes.
struct Lanes {
  explicit Lanes(const Replay& replay) : actors(replay.run.trace.processes.size()) {
    const Trace& trace = replay.run.trace;
    std::vector<std::tuple<double, double, ActorId>> lives;
    for (ActorId actor = 0; actor < replay.program.actors(); ++actor) {
      const ProcessId process = trace.owner_of(replay.program.thread_of(actor));
      of_actor.push_back({process, static_cast<uint32_t>(actors[process].size())});
      if (actor < replay.program.threads) {
        actors[process].push_back({actor});
      } else {
        lives.emplace_back(replay.lives[actor].start, replay.lives[actor].end, actor);
      }
    }
    std::ranges::sort(lives);
    std::vector<std::set<std::pair<double, uint32_t>>> free_at(actors.size());
    for (const auto& [start, end, actor] : lives) {
      Lane& lane = of_actor[actor];
      auto& lanes = free_at[lane.process];
      if (!lanes.empty() && lanes.begin()->first <= start) {
        lane.number = lanes.extract(lanes.begin()).value().second;
      } else {
        lane.number = actors[lane.process].size();
        actors[lane.process].emplace_back();
      }
      actors[lane.process][lane.number].push_back(actor);
      lanes.emplace(end, lane.number);
    }
  }

  struct Lane {
    ProcessId process;
    uint32_t number;
  };
  std::vector<Lane> of_actor;
  std::vector<std::vector<std::vector<ActorId>>> actors;  // By process and lane, in turn.
};

}  // namespace weft::replay
