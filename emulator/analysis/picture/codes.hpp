// Numbers and names what has instances in a picture, and keeps those that are no items.
#pragma once

#include "emulator/analysis/picture/tracks.hpp"

namespace weft {

class PictureCodes {
 public:
  enum class Kind : uint8_t { stretch, region, parallel, file, sample, step };
  struct Extra {
    int64_t begin, length, number = 0;
    int32_t row = 0, code = 0;
  };

  explicit PictureCodes(size_t max_extras) : max_extras_(max_extras), max_of_one_(max_extras) {}

  // `id` is an activity, a label, a site, a file or a stack.
  int32_t code_of(Kind kind, uint32_t id);
  // Of each code, it keeps the longest.
  void add_extra(const Extra& extra);
  void finish(const Outline& outline, const Report& report, PictureData& picture);

 private:
  struct Code {
    Kind kind;
    uint32_t id;
    std::vector<Extra> extras;
    int64_t count = 0, shortest = 0;  // Shorter ones have been dropped.
  };
  void thin(Code& code);

  size_t max_extras_, max_of_one_, extras_ = 0;
  std::vector<Code> codes_;
  std::array<std::vector<int32_t>, 6> numbers_;  // By kind and id, from 1.
};

}  // namespace weft
