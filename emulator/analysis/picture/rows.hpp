// Puts a picture's calls and stretches into its rows, one by one or summed in blocks.
#pragma once

#include "emulator/analysis/picture/codes.hpp"

namespace weft {

struct CallEnvelope {
  enum class Kind : uint8_t { none, send, receive, collective };
  Kind kind = Kind::none;
  std::optional<int32_t> hop;
  int32_t tag = 0, more = 0;
  int64_t bytes = 0;
  CommId comm = unknown_comm;
  bool has_polled = false;
};

// A call with its waits, or a stretch of other code.
struct PictureItem {
  int64_t begin = 0, end = 0, blocked = 0;
  ActivityId activity{};
  CallEnvelope envelope;
  // Of its longest wait.
  int64_t longest_wait = 0, cause_time = 0;
  int32_t wait_kind = -1, partner_hop = 0, cause_hop = 0, cause_code = -1;
};

class PictureRows {
 public:
  PictureRows(const mpi::Run& run, const Outline& outline, const Canvas& canvas,
              PictureCodes& codes, PictureData& picture)
      : run_(run), outline_(outline), canvas_(canvas), codes_(codes), picture_(picture) {}

  // Each row's come in the order of time.
  void add(int32_t row, const PictureItem& item);
  int32_t cell_of(ActivityId activity, CallEnvelope envelope, bool is_block = false);
  void finish();
  size_t items() const { return items_; }

 private:
  struct Block {
    int64_t begin = 0, end = 0, blocked = 0, overhead = 0, idle = 0, paused = 0;
    // Calls come before all else.
    std::pair<bool, int64_t> longest{};
    ActivityId activity{};
  };
  struct Row {
    std::optional<int64_t> end;
    Block block;
  };

  void add_to_block(int32_t row, const PictureItem& item);
  void end_block(int32_t row);
  void append(int32_t row, int64_t begin, int64_t end, int32_t cell, int64_t blocked);

  const mpi::Run& run_;
  const Outline& outline_;
  const Canvas& canvas_;
  PictureCodes& codes_;
  PictureData& picture_;
  std::vector<Row> rows_;
  absl::flat_hash_map<std::tuple<ActivityId, bool, CallEnvelope::Kind, std::optional<int32_t>,
                                 int32_t, int32_t, int64_t, CommId, bool>,
                      int32_t>
      cells_;
  size_t items_ = 0;
};

}  // namespace weft
