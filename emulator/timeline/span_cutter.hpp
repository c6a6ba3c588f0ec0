// Divides each thread's time, from leaving MPI_Init to entering MPI_Finalize, into spans.
#pragma once

#include "emulator/timeline/listener.hpp"
#include "emulator/timeline/outline.hpp"
#include "emulator/timeline/teams.hpp"

namespace weft {

class SpanCutter {
 public:
  SpanCutter(const Share& share, Outline& outline, const std::vector<Listener*>& listeners,
             bool is_wanted)
      : is_wanted_(is_wanted),
        share_(share),
        outline_(outline),
        audience_(listeners),
        rows_(share.threads) {}

  void start(const Location& at, int64_t time);
  // The region is about to change, or the recording, or a call on a file begins or ends.
  void end_piece(const Location& at, int64_t time);
  void end_stretch(const Location& at, int64_t time, Point to);
  // In a stay that has several calls.
  void add_polls(const Location& at, Point point, int64_t time);
  void end_stay(const Location& at, int64_t time);
  // Without `goes_on`, the thread ends there.
  void end_runtime(const Location& at, int64_t time, const RuntimeStay& stay, bool goes_on);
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
    Point file_call;
  };
  struct Row {
    bool is_alive = false;
    int64_t since = 0;          // Where the spans given so far end.
    int64_t pieces_end = 0;     // Where `pieces` end.
    std::vector<Piece> pieces;  // Of the code since the last call, which the next one names.
    std::vector<std::pair<Point, int64_t>> polls;
  };

  ActivityId number(const Activity& activity);
  ActivityId number_anew(const Activity& activity);
  void end_compute(const Location& at, int64_t time, Point to);
  void emit(ThreadId thread, int64_t end, ActivityId activity, State state, const Wait& wait = {},
            ThreadId idle_for = no_thread);
  void give(const Span& span, const Wait& wait);

  bool is_wanted_;
  const Share& share_;
  Outline& outline_;
  Audience<&Listener::span> audience_;
  Table<ThreadId, Row> rows_;
  std::vector<std::pair<Span, Wait>> held_;
  // In front of the outline's table, which takes three times as long to ask.
  struct Recent {
    std::optional<Activity> activity;
    ActivityId id{};
  };
  std::array<Recent, 256> recent_;
};

}  // namespace weft
