// Replays a run on another machine.
#pragma once

#include "emulator/analysis/replay/marks.hpp"
#include "emulator/analysis/replay/simulator.hpp"
#include "emulator/trace/identity.hpp"

namespace weft::replay {

struct Question {
  bool is_ideal = false;  // Else the settings change the machine that is fitted to the trace.
  std::vector<Setting> settings;
  std::vector<Setting> sweep;  // Each is one more setting, in a replay of its own.
  int64_t cores = 0;           // Above 0 for a replay of tasks.
  bool keeps_all_dependences = false;
  bool wants_marks = false;
};

#define WEFT_ANSWER "emulator/analysis/replay/prediction.def"
#include "emulator/text/declare_answer.inc"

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
