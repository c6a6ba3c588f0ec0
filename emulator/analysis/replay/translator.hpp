// Turns a run's steps into each actor's ops.
#pragma once

#include "emulator/analysis/replay/network_fit.hpp"
#include "emulator/analysis/replay/task_graph.hpp"
#include "emulator/timeline/bounds.hpp"

namespace weft::replay {

class Translator {
 public:
  struct Options {
    std::function<void(ActorId, const Op&)> take;
    std::vector<std::string> regions;  // Those with a ratio of their own, in order.
    TaskGraph* tasks = nullptr;        // Without it, tasks run where and when they did.
    NetworkFit* fit = nullptr;  // Without it, transfers go on while their ranks are outside MPI.
    bool has_marks = false;
  };
  Translator(const mpi::Run& run, const Steps& steps, const Bounds& bounds, Options options);

  // After the bounds have had the step. A fit, marks and tasks need the steps in the order of time.
  void apply(const Step& step);
  // After the bounds have finished.
  void finish();

  int64_t unmodelled_time =
      0;  // In calls that can wait for others, but whose partners are unknown.
  bool has_threaded_calls = false;

 private:
  // When the last of a call's messages or operations could start in the trace.
  struct Readiness {
    int64_t time = -1, bytes = 0;
    bool is_inside = true;
    size_t members = 0;  // Of a collective.
    Point call;
  };
  struct Row {
    bool has_begun = false, has_stopped = false, is_in_call = false, is_paused = false,
         has_polled = false, is_worker = false;
    OpenmpState openmp = OpenmpState::outside;
    uint32_t depth = 0;
    int64_t last_exit = 0;
    int64_t since = 0;             // Where its ops so far end.
    std::vector<uint32_t> ratios;  // For each region that it is in; see Op::Kind::compute.
    std::vector<Op> ends;          // Of the current call.
    Readiness ready;
  };
  struct Message {
    int64_t sent = -1, posted = -1, bytes = 0;
    uint32_t sender = 0, receiver = 0;
    int64_t back = -1;  // When the side that ended first came back into MPI after some work.
    bool is_inside = true, is_standard = true;
    int ends = 0;
  };
  struct Operation {
    uint32_t ended = 0, last_back = 0;  // The last is a thread.
    int64_t last = 0, bytes = 0;
    int64_t back = 0;  // The last entry into a call that completes it.
  };

  ActorId actor_of(uint32_t thread) const {
    return options_.tasks != nullptr ? options_.tasks->current(thread) : thread;
  }
  void emit(uint32_t thread, const Op& op) const { options_.take(actor_of(thread), op); }
  void mark(uint32_t thread, int64_t time, Mark::Kind kind = Mark::Kind::other, Point call = {});
  void begin(uint32_t thread, int64_t time);
  void advance(uint32_t thread, int64_t time);
  void stop(uint32_t thread, int64_t time);
  void enter(const Step& step);
  void leave(const Step& step);
  void end_call(const Step& step, Row& row);
  void start_message(const Step& step);
  Readiness fit_message(const Step& step);
  Readiness fit_operation(const Step& step, bool only_sends);
  void end_message(const Step& step);
  void join(const Step& step);
  void end_operation(const Step& step);
  int64_t after_return(int64_t ready, int64_t back, uint32_t partner, const Step& step);
  void add_end(const Step& step, Op op, const Readiness& ready);
  void begin_region(const Step& step);
  void apply_to_tasks(const Step& step);

  const mpi::Run& run_;
  const Steps& steps_;
  const Bounds& bounds_;
  Options options_;
  std::vector<Row> rows_;
  uint64_t marks_ = 0, returns_ = 0;
  std::vector<uint32_t> ratio_of_region_{0};
  // For the fit.
  absl::flat_hash_map<uint64_t, Message> messages_;
  absl::flat_hash_map<std::pair<mpi::CommId, uint64_t>, Operation> operations_;
};

// Takes all the steps through both.
void translate(Steps& steps, Bounds& bounds, Translator& translator);

}  // namespace weft::replay
