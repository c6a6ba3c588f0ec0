// The picture's tracks: the critical path, and the types of the tasks.
#pragma once

#include "emulator/analysis/picture/picture.hpp"

namespace weft {

// The window, and the length below which things are not shown one by one.
struct Canvas {
  int64_t begin = 0, end = 0, grain = 0;
  std::vector<int32_t> rows;  // By thread; -1 for one without a row.
};

PictureTrack track_critical_path(const Measurement& measured, const Canvas& canvas);

// Returns how many runs it has added to the rows; it stops soon after `budget`.
size_t add_task_tracks(const mpi::Run& run, const Canvas& canvas, size_t budget,
                       PictureData& picture);

}  // namespace weft
