// Divides each thread's time, from leaving MPI_Init to entering MPI_Finalize, into spans.
#pragma once

#include "emulator/timeline/listener.hpp"
#include "emulator/timeline/outline.hpp"

namespace weft {

class SpanCutter {
 public:
  SpanCutter(const Share& share, Outline& outline, const std::vector<Listener*>& listeners,
             bool is_wanted)
      : is_wanted_(is_wanted),
        share_(share),
        outline_(outline),
        listeners_(listeners),
        rows_(share.threads) {}

  void start(const Location& at, int64_t time);
  // The region is about to change, or the recording.
  void end_piece(const Location& at, int64_t time);
  void begin_stay(const Location& at, const Stay& stay);
  void end_stay(const Location& at, int64_t time, const std::array<Wait, 2>& waits);
  void end_thread(const Location& at, int64_t time);
  // Once the bounds have finished.
  void finish(const Location& at);
  // Gives out the spans that have waited for the common numbers of their activities.
  void settle(Workers& workers);
  // Whether every stay that began by then has ended.
  bool has_passed(const Location& at, int64_t time) const;

 private:
  struct Piece {
    int64_t length;
    LabelId region;
    bool is_paused;
  };
  struct Row {
    bool is_alive = false;
    int64_t since = 0;       // Where the spans given so far end.
    int64_t pieces_end = 0;  // Where `pieces` end.
    Point from;
    std::vector<Piece> pieces;  // Of the code since the last call, which the next one names.
  };

  void end_compute(const Location& at, int64_t time, Point to);
  void emit(ThreadId thread, int64_t end, ActivityId activity, State state, const Wait& wait = {});
  void give(const Span& span, const Wait& wait);

  bool is_wanted_;
  const Share& share_;
  Outline& outline_;
  const std::vector<Listener*>& listeners_;
  Table<ThreadId, Row> rows_;
  std::vector<std::pair<Span, Wait>> held_;
};

}  // namespace weft
