// Keeps ops in the order in which they were made, to be replayed as often as needed.
#pragma once

#include "emulator/analysis/replay/program.hpp"
#include "emulator/files/block_log.hpp"

namespace weft::replay {

class OpLog {
 public:
  void add(ActorId actor, Op op);
  // Where the workers exchange what their actors have done.
  void end_batch() { add(no_actor, {}); }

  // Several threads may read at once. The end of a batch has no actor.
  struct Entry {
    ActorId actor;
    Op op;
  };
  size_t blocks() const { return log_.blocks(); }
  void read(size_t block, std::vector<Entry>& entries) const;

 private:
  // A field is stored as its change, from the start of each block.
  struct Bases {
    int64_t until = 0;
    uint64_t id = 0;
  };

  BlockLog log_;
  Bases bases_;
};

}  // namespace weft::replay
