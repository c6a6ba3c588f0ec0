// One thread's calls and stretches for a picture: each by itself, or summed in blocks.
#pragma once

#include "emulator/analysis/sketch/extras.hpp"
#include "emulator/trace/selection.hpp"

namespace weft {

// Of a call's first message or collective.
struct CallEnvelope {
  enum class Kind : uint8_t { none, send, receive, collective };
  Kind kind = Kind::none;
  bool has_polled = false, has_peer = false;
  int32_t hop = 0, tag = 0, more = 0;
  CommId comm{};
  int64_t bytes = 0;
};

// A call with its waits, a stretch of other code, or a block of short ones.
struct SketchItem {
  int64_t begin = 0, end = 0, blocked = 0;
  ActivityId activity{};  // Of a block: its longest call, or else its longest stretch.
  Activity::Kind kind{};  // That activity's.
  bool is_block = false;
  // Of a block.
  int64_t overhead = 0, idle = 0, paused = 0, longest = 0;
  // Of another: its envelope, and its longest wait for a partner.
  CallEnvelope envelope;
  bool has_wait = false, has_cause = false;
  mpi::WaitKind wait_kind{};
  int32_t partner_hop = 0, cause_hop = 0;
  ActivityId cause{};
  int64_t cause_time = 0;
};

// How a row is cut down. What is shorter than the grain goes into a block, and to the extras.
struct Coarsening {
  int64_t grain;
  const Selection& window;
  Extras& extras;
};

// An item takes about a dozen bytes.
class SketchRow {
 public:
  // They come in the order of time. The grain never shrinks.
  void add(ThreadId thread, const SketchItem& item, const Coarsening& how);
  SketchRow coarsened(ThreadId thread, const Coarsening& how) const;
  void visit(const std::function<void(const SketchItem&)>& take) const;
  size_t size() const { return count_; }

  void serialize(auto& archive) { archive(bytes_, count_, end_, block_); }

 private:
  void add_to_block(const SketchItem& block, int64_t grain);
  void end_block();
  void append(SketchItem item);

  std::string bytes_;
  size_t count_ = 0;
  int64_t end_ = 0;   // Of the last in `bytes_`.
  SketchItem block_;  // It is not full yet.
};

}  // namespace weft
