// The line that tells of a message without a partner.
#pragma once

#include "emulator/mpi/model.hpp"

namespace weft {

// The call, its rank, site and time, its envelope, and why it has no partner.
std::string describe_unmatched(const mpi::Run& run, const mpi::Model& model,
                               const mpi::Envelope& envelope, const mpi::Half& half, bool is_send,
                               mpi::Mismatch why);

}  // namespace weft
