// Divides each thread's time, from leaving MPI_Init to entering MPI_Finalize, into spans.
#pragma once

#include "emulator/timeline/bounds.hpp"
#include "emulator/timeline/wait_states.hpp"

namespace weft {

// A thread's spans come in order and without gaps, each once the next call has begun or ended.
class SpanListener {
 public:
  virtual ~SpanListener() = default;
  // A wait without a partner is none.
  virtual void span(const Span& span, const Wait& wait) = 0;
};

class Timeline {
 public:
  Timeline(const mpi::Run& run, SpanListener& listener);

  void apply(const Step& step);
  // `time` is that of the last step. These two are exchanges.
  void finish(int64_t time);
  // Whether every call that began by then has ended.
  bool has_passed(int64_t time) const;

  Bounds bounds;
  Activities activities;

 private:
  struct Piece {
    int64_t length;
    uint32_t region;
    bool is_paused;
  };
  struct Row {
    bool is_alive = false, is_in_call = false, is_paused = false;
    uint32_t depth = 0;
    int64_t since = 0;       // Where the spans given so far end.
    int64_t pieces_end = 0;  // Where `pieces` end.
    Point from, at;
    std::vector<Piece> pieces;  // Of the code since the last call, which the next one names.
    std::vector<uint32_t> regions;
  };

  void start(uint32_t thread, int64_t time);
  void end_piece(Row& row, int64_t time);
  void end_compute(uint32_t thread, int64_t time, Point to);
  void enter(const Step& step);
  void leave(const Step& step);
  void emit(uint32_t thread, int64_t end, ActivityId activity, State state, const Wait& wait = {});

  const Trace& trace_;
  SpanListener& listener_;
  WaitStates waits_;
  std::vector<Row> rows_;
};

// Gives batches to `take`, which passes them on to the timeline, until that has passed `until` or
// `take` returns false. Returns the time that was reached.
int64_t follow_steps(Steps& steps, const Timeline& timeline, int64_t until,
                     const std::function<bool(std::span<const Step>)>& take);

}  // namespace weft
