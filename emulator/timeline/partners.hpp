// Tells the steps that end a send or a collective operation whom they may have waited for.
#pragma once

#include "emulator/timeline/steps.hpp"

namespace weft {

// For one member's `joined`; the fields are a Step's.
struct Partners {
  mpi::Token token;
  Arrival start, last, back;
  bool has_all, has_root;

  void describe(Step& step) const;
};

// Gives `take` each member's thread, and what the others have done by the time that it ends.
void find_partners(const mpi::Operation& operation, const mpi::Communicator& comm,
                   const std::function<void(uint32_t thread, const Partners&)>& take);

// A send can end long before it is paired, so `sent` learns of its receive from `send`.
class SendEnds {
 public:
  void describe(std::span<Step> steps);

 private:
  struct Send {
    Arrival start, back;
    int64_t bytes;
    mpi::CommId comm;
    uint32_t peer;
    mpi::SendMode mode;
  };
  absl::flat_hash_map<uint64_t, Send> open_;
};

}  // namespace weft
