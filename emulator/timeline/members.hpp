// Tells each member of a collective operation what the others have done by the time that it ends.
#pragma once

#include "emulator/timeline/things.hpp"

namespace weft {

void describe_members(const mpi::Operation& operation, const mpi::Communicators& communicators,
                      const std::function<void(const mpi::Participant&, const Collective&)>& take);

}  // namespace weft
