// Turns what the MPI model reports into the records of the mpi view.
#pragma once

#include "emulator/mpi/model.hpp"
#include "emulator/order/record_queue.hpp"
#include "emulator/read/extrae/numbering.hpp"
#include "emulator/write/paraver/mpi_marks.hpp"

namespace weft {

struct MpiRecord {
  enum class Kind : uint8_t { nothing, segment, pairs, arrow };
  Kind kind = Kind::nothing;
  ThreadId thread{};
  int64_t time = 0;
  using Values = std::array<int64_t, 7>;
  Values values{};

  // Both values of such a record are then a site.
  bool names_caller() const { return kind == Kind::pairs && values[0] > extrae::caller_function; }
  // Its value is then a stack.
  bool is_sample() const { return kind == Kind::pairs && values[0] == extrae::sampled_function; }
};
using MpiQueue = RecordQueue<MpiRecord>;

// The values of each kind of MpiRecord.
namespace segment_field {
// A stretch in one state, with the function that it leaves and the one that it is in.
enum : uint8_t { end, state, left, entered, site };
}  // namespace segment_field
namespace arrow_field {
enum : uint8_t { logical_send, receiver, logical_receive, physical_receive, bytes, tag };
}  // namespace arrow_field
// A record of pairs has up to three: type, value, type, value, type, value.
constexpr size_t polls_end_field = 6;  // In that of `more_calls`, for a run of polls.

// What records have used, which their labels must cover.
struct MpiUsage {
  void merge(const MpiUsage& more);
  void pool(Workers& workers);  // Then it is that of all.

  absl::flat_hash_set<int64_t> types;  // Those of marks, of notes and of communicators.
  struct Calls {
    std::array<bool, mpi::function_limit> functions{};
    int deepest_caller = 1;
    uint64_t bent_arrows = 0;  // They would have pointed backwards.
  } calls;
};

class MpiRecords final : public mpi::Listener, MpiMarks::Sink {
 public:
  MpiRecords(const mpi::Run& run, const MarkNames& names, const ReadOptions& options, bool is_scout,
             Anomalies& of_reading, Anomalies& anomalies, Workers& workers);

  // The next round.
  void advance(Workers& workers);
  // For a run that is read from checkpoints: goes on to that time, and discards the records so far.
  // The later ones are then as if all had been read, unless `needs_all_past` says otherwise.
  void skip_to(int64_t time);
  // Between rounds: of the state that a checkpoint may have only in part.
  size_t checksum() const;

  void thread_begins(ThreadId thread, int64_t time) override;
  void thread_ends(ThreadId thread, int64_t time) override;
  void flush(ThreadId thread, int64_t time, bool begins) override;
  void recording(ProcessId process, int64_t time, bool is_on) override;
  void sample(ThreadId thread, int64_t time, const event::Sample& sample) override;
  void file_call_begins(ThreadId thread, int64_t time, const event::FileCall& /*call*/) override {
    note_file_call(thread, time, true);
  }
  void file_call_ends(ThreadId thread, int64_t time,
                      const event::FileCallEnds& /*calls*/) override {
    note_file_call(thread, time, false);
  }
  void call_begins(mpi::Call& call) override;
  void caller(const mpi::Call& call, int64_t time, int level, SiteId site) override;
  void failed_polls(const mpi::Call& call, int64_t time, const mpi::Polls& polls) override;
  mpi::Token details_begin(const mpi::Call& call, int64_t time) override;
  void call_ends(const mpi::Call& call, const mpi::Details& details, mpi::Token token) override;
  mpi::Token send_begins(const mpi::Call& call, int64_t time) override;
  mpi::Token receive_ends(const mpi::Call& call) override;
  void message(const mpi::Envelope& envelope, const mpi::Half& send,
               const mpi::Half& receive) override;
  void unmatched(const mpi::Envelope& envelope, const mpi::Half& half, bool is_send,
                 mpi::Mismatch why) override;
  void dropped(mpi::Token token) override;
  void operation(const mpi::Operation& operation) override;

  struct Unmatched {
    mpi::Envelope envelope;
    mpi::Half half;
    bool is_send;
    mpi::Mismatch why;
  };
  std::function<void(const Unmatched&)> on_unmatched = [](const Unmatched&) {};
  Rounds rounds;
  MpiQueue queue;
  mpi::Model model;
  MpiMarks marks;
  MpiUsage usage;
  // Something has come whose records or warnings only a pass over the whole run gets right.
  bool needs_all_past = false;

 private:
  struct Row {
    MpiQueue::Place segment = mpi::no_token;
    MpiQueue::Place weight = mpi::no_token;  // Of a poll, which may stand for many.
    int64_t state = extrae::not_created;
    OpenmpState openmp = OpenmpState::outside;
    bool is_alive = false, is_flushing = false, is_paused = false, has_weight = false;
    bool is_in_file_call = false;
  };

  void begin_segment(ThreadId thread, int64_t time, mpi::Function left, const mpi::Call* entered);
  void end_segment(Row& row, int64_t time);
  void put_pair(ThreadId thread, int64_t time, int64_t type, int64_t value) override;
  void openmp_changes(ThreadId thread, int64_t time, OpenmpState state) override;
  void note_file_call(ThreadId thread, int64_t time, bool begins);
  void end_weight(ThreadId thread, int64_t time);
  std::array<int64_t, 12> pairs_of(mpi::Function function, mpi::Details details) const;
  void note(mpi::Token token, extrae::MessageNote note);

  const Catalog& catalog_ = Catalog::get();
  const Trace& trace_;
  const mpi::Communicators& communicators_;
  const Share& share_;
  Table<ThreadId, Row> rows_;
  bool has_skipped_ = false;  // The calls that count as paused are then those that were carried.
};

}  // namespace weft
