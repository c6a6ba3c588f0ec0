// What a program leaves behind at MPI_Finalize: requests, messages, epochs and handles.
#pragma once

#include "emulator/analysis/inspect/instant.hpp"

namespace weft {

class Leftovers {
 public:
  Leftovers(const Wording& wording, Problems& problems)
      : wording_(wording), problems_(problems), has_finalized_(wording.trace.processes.size()) {}

  void take(const mpi::DescribedCall& call);
  void finish(const Instant& instant);

 private:
  void add_freed_request(const mpi::Call& freeing, const mpi::Call& posted);
  void add_requests(const mpi::OpenRequests& requests);
  void add_unreceived(const mpi::PendingHalf& send, int64_t count, bool was_probed);
  void add_leaks();
  void add_leak(const mpi::Call& maker, std::string_view noun);

  const Wording& wording_;
  Problems& problems_;
  std::vector<bool> has_finalized_;
  // MPI may give out one handle several times.
  std::map<std::tuple<ProcessId, mpi::Object, uint64_t>, std::deque<mpi::Call>> makers_;
};

}  // namespace weft
