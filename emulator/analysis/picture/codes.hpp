// Numbers and names what has instances in a picture.
#pragma once

#include "emulator/analysis/picture/tracks.hpp"

namespace weft {

class PictureCodes {
 public:
  explicit PictureCodes(const Outline& outline)
      : outline_(outline), activities_(outline.activities.all()) {}

  int32_t code_of(Extras::Kind kind, uint32_t id);
  int32_t code_of_call(Point point);
  void add_extras(const Extras& extras, const Canvas& canvas, PictureData& picture);
  // Once all have their numbers.
  void describe(const Report& report, PictureData& picture) const;

 private:
  struct Code {
    Extras::Kind kind;
    uint32_t id;
    int64_t unlisted = 0;
  };

  const Outline& outline_;
  std::vector<Activity> activities_;  // The outline's, and calls that have no time.
  absl::flat_hash_map<uint64_t, int32_t> of_calls_;
  std::vector<Code> codes_;
  std::array<std::vector<int32_t>, Extras::kinds> numbers_;  // By kind and id, from 1.
};

}  // namespace weft
