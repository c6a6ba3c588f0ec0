// Reads a process's buffers before they are flushed, and knows at any time what a reader would need
// to start there. That is a checkpoint.
//
// It is the emulator's model of MPI in small: the two must agree on which calls count.
#pragma once

#include <atomic>
#include <optional>

#include "tracer/ledger/laps.hpp"
#include "tracer/ledger/marks.hpp"
#include "tracer/ledger/traffic.hpp"

namespace weft::ledger {

struct Thread : InPool {
  // For the ledger's user, who keeps these up to date.
  int ordinal = 0;
  format::Resumption place;  // Of the content of its buffer.
  Vector<uint64_t> attribute_offsets;
  bool is_pinned = false;  // It stays in checkpoints after its end.
  // Its own thread sets this with its first call. Only such threads share handles.
  std::atomic<bool> calls_mpi = false;
  bool is_cut = false;     // A checkpoint has come in the middle of the buffer's content.
  bool has_marks = false;  // In that content.

  // What has been read of its buffer.
  struct Cursor {
    const format::BufferHeader* buffer = nullptr;
    const std::byte *next = nullptr, *end = nullptr;
    const uint32_t* clock = nullptr;  // The last one taken.
    uint64_t high_clock = 0;
    uint64_t next_time = 0;  // In a merge.
  } cursor;

  struct OpenCall {
    Origin origin;
    Total* total;
    bool is_paused;
    int64_t inner_ticks;
    size_t facts_begin;
  };
  // Polls in vain since its last other call.
  struct Polls {
    Origin last;
    Total* total = nullptr;
    uint64_t since = 0, count = 0;
    int64_t ticks = 0;
  };

  uint64_t begin = 0;
  std::optional<uint64_t> end;
  Records first_event, last_event;
  Vector<Frame> frames;
  Vector<OpenCall> calls;
  Records open_facts;
  Origin last_call;
  Polls polls;
  Marks marks;
  Map<uint32_t, Map<uint64_t, int32_t>> awaited_lists;
};

class Ledger {
 public:
  // Names of files are kept up to this size.
  explicit Ledger(size_t max_name_bytes) : max_name_bytes_(max_name_bytes) {}

  Thread& add_thread(int ordinal, uint64_t stream_id);
  // Its buffer is empty now, or with null gone.
  void start_buffer(Thread& thread, const format::BufferHeader* buffer);
  // Reads all that it has published, and as much of other threads as that may depend on. `now` is a
  // clock from before the call. Returns the size of its buffer's records.
  size_t read(Thread& thread, uint64_t now);
  // An event that passes no buffer.
  void take(Thread& thread, uint64_t clock, const format::Record& record);

  // False after an event whose consequences it cannot carry, such as a task runtime's.
  bool can_follow() const { return can_follow_; }
  void give_up() { can_follow_ = false; }
  bool has_python() const { return !python_functions_.empty(); }
  uint64_t bytes_read() const { return bytes_read_; }
  // Only a checkpoint forgets.
  bool has_much_to_forget() const;

  struct Checkpoint {
    Vector<std::byte> chunk;
    Vector<int> forgotten_threads;  // Their ordinals.
  };
  struct Moment {
    uint64_t clock;
    uint8_t flags;
    format::Anchor anchor;
    double nanoseconds_a_tick;
  };
  // Reads all threads up to that moment. It is the caller's thread, and the encoder must take
  // `max_content` bytes. Empty while a thread is yet to be added.
  std::optional<Checkpoint> make_checkpoint(Thread& own, const Moment& now,
                                            format::Encoder& encoder, size_t max_content);

 private:
  static constexpr uint64_t never = UINT64_MAX;
  struct Task {
    Origin created;
    uint32_t type = 0;
    int32_t balance = 0;  // Its end may be read before its creation.
  };

  // ledger.cpp: reading
  static void look_at(Thread& thread);
  size_t count_kept() const {
    return objects_.count() + traffic_.envelopes() + 16 * threads_.size();
  }
  void merge_mpi_threads(uint64_t horizon);
  void merge(std::span<Thread* const> threads, uint64_t horizon);
  uint64_t scan(Thread& thread, uint64_t until, uint64_t horizon);
  Total& take_call(Thread& thread, const format::Record& entry, Position& at, Bytes after);
  void take_laps(Thread& thread, const Lap& lap, Position& at, uint64_t until);
  void enter(Thread& thread, uint64_t clock, Function function, const format::Record& record);
  void leave(Thread& thread, uint64_t clock);
  void end_call(Origin& call, Total& total, int64_t inner_ticks);
  void take_facts(const Origin& call, Total& total);
  void change_awaited_list(Thread& thread);
  void define(const Origin& at, const format::Record& record);
  void define_module(uint64_t clock, const format::Record& record);
  // Each leaves a number free, for what a checkpoint puts right after it.
  uint64_t next_serial() { return serial_ += 2; }

  // ledger_checkpoint.cpp
  void write_process(Script& script, Thread& own, const Moment& now);
  static void write_last_calls(Script& script, Thread& thread, const Moment& now);
  static void write_open_calls(Script& script, Thread& thread, const Moment& now);
  void write_thread(Script& script, Thread& thread, const Moment& now);

  const size_t max_name_bytes_;
  Vector<std::unique_ptr<Thread>> threads_;
  Vector<Thread*> running_, merging_;
  int threads_added_ = 0, next_ordinal_ = 0;
  Totals totals_;
  Total of_hidden_calls_;
  Objects objects_;
  Traffic traffic_{objects_};
  Facts facts_;
  Vector<Total*> totals_of_lap_;
  struct Module {
    uint64_t end, clock;
    Records definition;
  };
  Map<uint64_t, Module> modules_;  // By their first address.
  Map<uint64_t, Records> python_functions_, file_names_;
  size_t name_bytes_ = 0;
  Map<uint32_t, Task> tasks_;
  Map<Function, Origin> life_cycle_;  // The first calls that start or end MPI.
  uint64_t serial_ = 0, bytes_read_ = 0;
  size_t kept_last_time_ = 0;
  bool is_paused_ = false, can_follow_ = true;
};

}  // namespace weft::ledger
