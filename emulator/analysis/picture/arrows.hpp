// Collects the messages that a picture shows.
#pragma once

#include "emulator/analysis/picture/tracks.hpp"

namespace weft {

// It keeps all; or, if they are too many, only those that are never received.
class ArrowCollector {
 public:
  ArrowCollector(const Trace& trace, const Canvas& canvas, size_t max_arrows)
      : trace_(trace), canvas_(canvas), max_arrows_(max_arrows) {}

  void note(const Transfer& transfer, bool ends);
  void finish(PictureData& picture);

 private:
  struct Arrow {
    int64_t sent, received;
    int32_t sender, receiver;
    int64_t bytes;
    int32_t tag;
    auto operator<=>(const Arrow&) const = default;
  };

  const Trace& trace_;
  const Canvas& canvas_;
  size_t max_arrows_;
  bool has_all_ = true;
  std::vector<Arrow> arrows_;
};

}  // namespace weft
