// The instances that a picture has beside its items: of each region, file and the like, the
// longest.
//
// Which are kept depends only on which there are, and not on their order or on the workers.
#pragma once

#include "emulator/timeline/things.hpp"

namespace weft {

class Extras {
 public:
  enum class Kind : uint8_t { stretch, region, parallel, file, sample, step };
  static constexpr size_t kinds = 6;
  struct Instance {
    int64_t begin, length, number;
    ThreadId thread;
  };
  struct OfCode {
    std::vector<Instance> kept;
    size_t count = 0;
    int64_t shortest = 0;  // None that is shorter will be kept.

    void serialize(auto& archive) { archive(kept, count, shortest); }
  };

  Extras() = default;
  explicit Extras(size_t max_kept) : max_kept_(max_kept), max_of_one_(max_kept) {}

  // `id` is an activity, a label, a site, a file or a stack.
  void add(Kind kind, uint32_t id, const Instance& instance) {
    OfCode& code = grown(codes[static_cast<size_t>(kind)], id);
    if (++code.count <= max_of_one_ || instance.length >= code.shortest) keep(code, instance);
  }
  void merge(Extras& more);
  // Leaves about that many at most, with the same limit for each code.
  void limit(size_t max_kept);

  void serialize(auto& archive) {
    for (std::vector<OfCode>& of_kind : codes) archive(of_kind);
    archive(max_kept_, max_of_one_, due_);
  }

  std::array<std::vector<OfCode>, kinds> codes;

 private:
  void keep(OfCode& code, const Instance& instance);
  void thin(OfCode& code) const;

  size_t max_kept_ = 0, max_of_one_ = 0;
  size_t due_ = 0;  // How many that limit leaves.
};

}  // namespace weft
