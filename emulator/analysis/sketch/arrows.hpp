// Collects the messages that a picture shows.
#pragma once

#include "emulator/timeline/things.hpp"
#include "emulator/trace/selection.hpp"

namespace weft {

// It keeps all; or, if they are too many, only the first of those that are never received.
class Arrows {
 public:
  struct Arrow {
    int64_t sent, received;
    ThreadId sender, receiver;
    int64_t bytes;
    int32_t tag;
    auto operator<=>(const Arrow&) const = default;
  };

  Arrows() = default;
  explicit Arrows(size_t max_kept) : max_kept_(max_kept) {}

  // `ends` tells the end of a transfer from its start.
  void note(const Transfer& transfer, bool ends, const Selection& window);
  void merge(Arrows& more);
  // It also sorts them.
  void limit(size_t max_kept);

  void serialize(auto& archive) { archive(kept, has_all, max_kept_); }

  std::vector<Arrow> kept;
  bool has_all = true;

 private:
  size_t max_kept_ = 0;
};

}  // namespace weft
