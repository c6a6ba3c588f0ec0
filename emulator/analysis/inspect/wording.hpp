// Calls and their arguments, as the sentences of inspect and check give them.
#pragma once

#include "emulator/mpi/model.hpp"

namespace weft {

class Wording {
 public:
  Wording(const mpi::Run& run, const mpi::Model& model)
      : trace(run.trace), communicators(run.definitions.communicators), model(model) {}

  // Once the pass has met all sites.
  void name_sites() { site_names_ = tell_apart(model.sites().all()); }
  const std::string& site_name(SiteId site) const { return site_names_[site]; }

  int32_t rank_of(const mpi::Call& call) const { return trace.rank_of(call.thread); }
  // "MPI_Send at a.c:3 in step".
  std::string at(const mpi::Call& call) const;
  // "rank 0's MPI_Send at a.c:3 in step".
  std::string by(const mpi::Call& call) const;
  // "4 MPI_INT", or "1 of MPI_Type_vector(3, 1, 4, MPI_INT)".
  std::string amount(const mpi::Amount& amount) const;
  // " (4 MPI_INT to rank 1 with tag 0, on MPI_COMM_WORLD)", or nothing.
  std::string arguments(const mpi::DescribedCall& call) const;

  const Trace& trace;
  const mpi::Communicators& communicators;
  const mpi::Model& model;

 private:
  std::vector<std::string> site_names_;  // See tell_apart.
};

std::string_view noun_of(mpi::Object kind);

inline constexpr size_t max_told_links = 4;
// The first links of a cycle of waits, and how long it is if it has more.
std::string cycle_text(std::vector<std::string> links, size_t length);

}  // namespace weft
