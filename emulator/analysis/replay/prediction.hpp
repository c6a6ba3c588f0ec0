// Replays a run on another machine. The members of Prediction are the keys of `weft replay --json`.
#pragma once

#include "emulator/analysis/replay/marks.hpp"
#include "emulator/analysis/replay/simulator.hpp"

namespace weft::replay {

struct Question {
  bool is_ideal = false;  // Else the settings change the machine that is fitted to the trace.
  std::vector<Setting> settings;
  std::vector<Setting> sweep;  // Each is one more setting, in a replay of its own.
  int64_t cores = 0;           // Above 0 for a replay of tasks.
  bool keeps_all_dependences = false;
  bool wants_marks = false;
};

struct MachineFigures {
  int64_t latency_ns = 0, node_latency_ns = 0, overhead_ns = 0;
  std::optional<double> bandwidth, node_bandwidth;  // In bytes a second; null is infinite.
  std::optional<int64_t> eager_limit;
  double cpu_ratio = 1, collective_factor = 1;
  bool contention = false;
};

struct SweepPoint {
  std::string parameter, value;
  int64_t predicted_ns = 0;
};

struct CoreCount {
  int64_t cores = 0, predicted_ns = 0;
  double speedup = 0;  // Over one core.
};

struct TaskType {
  std::string name;
  int64_t tasks = 0, work_ns = 0, critical_tasks = 0, critical_ns = 0;
};

struct TaskFigures {
  int64_t count = 0, dependences = 0, work_ns = 0, span_ns = 0;
  std::vector<CoreCount> by_cores;
  std::vector<TaskType> types;  // Most on the critical path first.
};

struct Prediction {
  int schema = 1;
  std::string trace;
  bool complete = true;
  int64_t measured_ns = 0, predicted_ns = 0;
  std::vector<std::string> findings;
  MachineFigures machine;
  std::vector<SweepPoint> sweep;
  std::optional<TaskFigures> tasks;
};

// A prediction, and what it takes to write the predicted run.
struct Replay {
  struct Life {
    double start = 0, end = 0;  // When an actor first had a core, and when it ended.
  };

  const mpi::Run& run;
  Program program;  // Empty where the ops were fed as they came.
  Marks marks;
  Prediction prediction;
  Table<LabelId, std::string> task_types;
  // Only with marks and tasks.
  std::vector<Piece> pieces;
  std::vector<Life> lives;  // By actor.
};

// A replay that cannot progress is a Refusal that names the cycle.
Replay replay_run(const mpi::Run& run, const Question& question, Anomalies& anomalies);

}  // namespace weft::replay
