#include "pmpi_wrappers/roles/collectives.hpp"

#include "tracer/record/recorder.hpp"

namespace weft::pmpi::WEFT_ABI {

Place::Place(MPI_Comm comm) {
  int is_inter = 0;
  WEFT_PMPI(Comm_rank)(comm, &rank);
  WEFT_PMPI(Comm_size)(comm, &size);
  WEFT_PMPI(Comm_test_inter)(comm, &is_inter);
  if (is_inter != 0) WEFT_PMPI(Comm_remote_size)(comm, &remote_size);
}

Neighbourhood::Neighbourhood(MPI_Comm comm) : comm(comm) {
  int is_weighted = 0;
  WEFT_PMPI(Topo_test)(comm, &topology);
  if (topology == MPI_CART) {
    WEFT_PMPI(Cartdim_get)(comm, &sources);
    destinations = sources *= 2;
  } else if (topology == MPI_GRAPH) {
    WEFT_PMPI(Graph_neighbors_count)(comm, Place(comm).rank, &sources);
    destinations = sources;
  } else if (topology == MPI_DIST_GRAPH) {
    WEFT_PMPI(Dist_graph_neighbors_count)(comm, &sources, &destinations, &is_weighted);
  }
}

bool Neighbourhood::is_there(int place) const {
  int sides[2] = {};
  if (topology == MPI_CART) WEFT_PMPI(Cart_shift)(comm, place / 2, 1, &sides[0], &sides[1]);
  return sides[place % 2] != MPI_PROC_NULL;
}

std::unique_ptr<int[]> Neighbourhood::record() const {
  const int count = sources + destinations;
  // The sources, the destinations, and the weights of both.
  std::unique_ptr<int[]> ranks(new (std::nothrow) int[2 * count + 1]);
  if (ranks == nullptr) {
    record::stop_for_lack_of_memory();
    return nullptr;
  }
  int *from = ranks.get(), *to = from + sources;
  if (topology == MPI_DIST_GRAPH) {
    WEFT_PMPI(Dist_graph_neighbors)
    (comm, sources, from, from + count, destinations, to, to + count);
  } else {
    if (topology == MPI_GRAPH) WEFT_PMPI(Graph_neighbors)(comm, Place(comm).rank, sources, from);
    for (int place = 0; topology == MPI_CART && place < sources; place += 2)
      WEFT_PMPI(Cart_shift)(comm, place / 2, 1, from + place, from + place + 1);
    std::copy_n(from, sources, to);
  }
  for (int i = 0; i < count; ++i) {
    if (ranks[i] >= 0) append_fact(event::Partner{ranks[i], i < sources ? 1U : 0U});
  }
  return ranks;
}

}  // namespace weft::pmpi::WEFT_ABI
