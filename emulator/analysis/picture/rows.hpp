// Puts the items of a sketch into the columns of a picture's rows.
#pragma once

#include "emulator/analysis/picture/codes.hpp"

namespace weft {

class PictureRows {
 public:
  PictureRows(const mpi::Run& run, const Canvas& canvas, PictureCodes& codes, PictureData& picture)
      : run_(run), canvas_(canvas), codes_(codes), picture_(picture) {}

  void add(int32_t row, const SketchRow& items, const Sketch::UnendedCall& unended);

 private:
  int32_t cell_of(int32_t code, CallEnvelope envelope, bool is_block);
  void append(const SketchItem& item, PictureRow& row);

  const mpi::Run& run_;
  const Canvas& canvas_;
  PictureCodes& codes_;
  PictureData& picture_;
  absl::flat_hash_map<std::array<int64_t, 4>, int32_t> cells_;
};

}  // namespace weft
