// Keeps ops in the order in which they were made, to be replayed as often as needed.
#pragma once

#include "emulator/analysis/replay/program.hpp"

namespace weft::replay {

class OpLog {
 public:
  void add(ActorId actor, const Op& op);
  // Where the workers exchange what their actors have done.
  void end_batch() { add(no_actor, {}); }

  // Several threads may read at once. The end of a batch has no actor.
  struct Entry {
    ActorId actor;
    Op op;
  };
  size_t blocks() const { return block_offsets_.size(); }
  void read(size_t block, std::vector<Entry>& entries) const;

 private:
  // A field is stored as its change, from the start of each block.
  struct Bases {
    int64_t until = 0;
    uint64_t id = 0;
  };

  SpillFile spill_;
  std::vector<uint64_t> block_offsets_{0};  // Of each spilled block, and of the next.
  std::vector<char> block_;
  size_t filled_ = 0;
  Bases bases_;
};

}  // namespace weft::replay
