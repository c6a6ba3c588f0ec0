// Reads the events of one weft stream.
#pragma once

#include <mutex>

#include "emulator/read/weft/index.hpp"
#include "emulator/read/weft/tick_scale.hpp"
#include "emulator/trace/trace.hpp"

namespace weft {

// The times at which the events of a process can be read from. Any thread may use it.
class StartingPoints {
 public:
  // `checkpoints` may be null.
  StartingPoints(std::shared_ptr<const Checkpoints> checkpoints,
                 std::shared_ptr<const TickScale> scale)
      : checkpoints_(std::move(checkpoints)), scale_(std::move(scale)) {}

  // These two are as in a Process.
  int64_t kept_from() const;
  int64_t before(int64_t time);
  // The checkpoint of such a time, or null for the start.
  std::shared_ptr<const Checkpoint> at(int64_t time);
  const TickScale& scale() const { return *scale_; }

 private:
  int64_t time_of(const format::ChunkHeader& checkpoint) const;

  std::shared_ptr<const Checkpoints> checkpoints_;
  std::shared_ptr<const TickScale> scale_;
  std::mutex mutex_;
  std::shared_ptr<const Checkpoint> last_read_;
};

std::unique_ptr<StreamReader> open_weft_stream(const std::shared_ptr<const StreamIndex>& index,
                                               const std::shared_ptr<StartingPoints>& starts,
                                               const ReadOptions& options, Anomalies& anomalies);

}  // namespace weft
