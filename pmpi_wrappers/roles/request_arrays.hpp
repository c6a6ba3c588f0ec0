// Room for the calls that get long arrays of requests. Each result is valid until the call returns,
// and null if memory fails.
//
// A program may wait for one of 10,000 requests 10,000 times. The thread keeps its room from call
// to call, and what it has recorded of the last few arrays, so that it records only their changes.
#pragma once

#include "pmpi_wrappers/roles/abi.hpp"

namespace weft::pmpi::WEFT_ABI {

const MPI_Request* copy_array(const MPI_Request* requests, int count) noexcept;
// Also records that the call waits for them.
const MPI_Request* await_array(const MPI_Request* requests, int count) noexcept;

MPI_Status* room_for_statuses(int count) noexcept;

}  // namespace weft::pmpi::WEFT_ABI
