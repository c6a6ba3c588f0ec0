// What a process stores besides its streams: checkpoints, and under WEFT_KEEP the segments that
// take all its events.
#pragma once

#include <mutex>

#include "tracer/ledger/fold.hpp"
#include "tracer/ledger/ledger.hpp"
#include "tracer/record/segments.hpp"

namespace weft::record {

// Its user holds the mutex, after that of its stream and before that of the files. A signal handler
// may use it. What can fail returns an errno.
class Journal {
 public:
  Journal(ProcessFiles& files, format::Anchor start, uint32_t buffer_size, int64_t event_cost);

  // What it has of one thread.
  struct Account {
    ledger::Thread* thread = nullptr;
    std::optional<ledger::Fold> fold;
    uint64_t fold_begin = 0;   // The number of its first chunk.
    uint64_t checkpoints = 0;  // The process's by then.
    uint64_t idle_bytes = 0;   // Stored in a row from buffers that could have been folded.
    Segments::Slots slots;
  };

  void open(Account& account, int ordinal, uint64_t stream_id);
  void close(Account& account);
  // Under WEFT_KEEP, each further thread's is smaller.
  uint32_t take_buffer_size();
  void return_buffer_size(uint32_t size);

  // Under WEFT_KEEP, stores a full buffer that holds nothing new as part of those before. Null if
  // it is not such a one.
  std::optional<int> fold(Account& account, const format::BufferContent& content, uint8_t flags);
  // The thread's next chunk of events. Unless it goes into a segment, the stream has it already.
  int store(Account& account, Bytes chunk, const StreamFile& stream);
  int checkpoint_if_due(Account& account);
  // Why the trace is larger than WEFT_KEEP allows, or null.
  const char* reason_for_excess() const { return excess_; }

  std::recursive_mutex mutex;
  const uint64_t keep;  // In bytes; 0 keeps all, in the streams.
  ledger::Ledger ledger;
  // Also for the threads that must not allocate: in a signal handler, or with samples alone.
  format::Encoder encoder;

 private:
  double nanoseconds_a_tick() const;
  int append_checkpoint(ledger::Vector<std::byte>& chunk);

  ProcessFiles& files_;
  const format::Anchor start_;
  const uint32_t buffer_size_;
  const double event_cost_;
  Segments segments_;
  std::optional<StreamFile> checkpoints_file_;
  uint64_t checkpoints_ = 0, in_buffers_ = 0;
  uint64_t read_by_then_ = 0, stored_since_ = 0, last_size_ = 0;  // Of the last checkpoint.
  std::atomic<const char*> excess_ = nullptr;
};

}  // namespace weft::record
