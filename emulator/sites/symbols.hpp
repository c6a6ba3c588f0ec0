// Looks addresses up in a binary, wherever it is to be found, or in a packed trace's names.
#pragma once

#include <mutex>

#include "emulator/sites/modules.hpp"
#include "emulator/trace/trace.hpp"

namespace weft {

class BinaryFile;

// Any thread may use one. All passes share that of a binary, since reading it is slow.
class Symbols {
 public:
  // A binary that is gone, or not the one that ran, is remarked on and gives no frames.
  static std::shared_ptr<Symbols> of(const Trace& trace, const Module& module,
                                     Anomalies& anomalies);

  std::vector<CodePlace> find(const PlaceQuery& query);
  // All that has been found so far.
  KnownPlaces known();

 private:
  std::mutex mutex_;
  std::shared_ptr<BinaryFile> file_;
  KnownPlaces known_;
};

}  // namespace weft
