// A run's timeline, cut down to a given size: whole if it fits, and else sampled.
#pragma once

#include "emulator/analysis/report/measurement.hpp"

namespace weft {

// Time in slots of `tick` ns. A slot shows what holds at one instant in it. That instant differs
// from slot to slot, so that a loop's period cannot hide a phase, and is the same for all rows.
struct Grid {
  int64_t begin = 0, end = 0, tick = 1;
  // The first slot whose instant is not before the time.
  int64_t slot_from(int64_t time) const;
};

// A value for each slot, as runs. 0 is nothing.
struct Track {
  // The times of successive calls do not overlap.
  void add(const Grid& grid, int64_t begin, int64_t end, const auto& value_of) {
    const int64_t first = grid.slot_from(begin), last = grid.slot_from(end);
    if (first < last) extend(first, last, value_of());
  }
  void extend(int64_t first, int64_t last, uint32_t value);

  std::vector<int64_t> lengths;
  std::vector<uint32_t> values;
  int64_t slots = 0;
};

struct Picture {
  // What a call does, going by its first message or collective.
  struct Envelope {
    enum class Kind : uint8_t { none, send, receive, collective };
    Kind kind = Kind::none;
    int32_t peer = -1, tag = 0, more = 0;  // `more` counts its other messages.
    int64_t bytes = 0;
    CommId comm = unknown_comm;
    auto operator<=>(const Envelope&) const = default;
  };
  struct Cell {
    ActivityId activity;
    State state;
    Envelope envelope;
    auto operator<=>(const Cell&) const = default;
  };
  struct Code {
    Activity::Kind kind;
    std::string name, region;
    mpi::Function function;
  };
  struct Row {
    ThreadId thread;
    bool is_main;
    Track cells, tasks, idle;  // Indices from 1; `idle` is 1 in or outside of OpenMP's runtime.
    uint32_t last_cell = 0;    // Of a call that never ended.
    // A main thread's exact time in each State, for equal parts of the window.
    std::vector<ByState> parts;
  };
  struct Arrow {
    int64_t sent, received;  // `never` if not within the window.
    ThreadId sender, receiver;
    int64_t bytes;
    int32_t tag;
  };

  Grid grid;
  std::vector<Row> rows;  // By rank.
  std::vector<Cell> cells;
  std::vector<Code> codes;  // By ActivityId.
  std::vector<std::string> task_types;
  Track path;  // The thread + 1.
  std::vector<Arrow> arrows;
  int64_t shortest_arrow = 0;  // Above 0 if shorter ones were left out.
  int64_t part_length = 1;
};

// `budget` is about the most runs in all tracks.
Picture take_picture(const Measurement& measurement, size_t budget);

}  // namespace weft
