#include "pmpi_wrappers/roles/collectives.hpp"

#include "pmpi_wrappers/roles/instances.hpp"
#include "tracer/record/recorder.hpp"

namespace weft::pmpi::WEFT_ABI {

Place::Place(MPI_Comm comm) {
  int is_inter = 0;
  WEFT_PMPI(Comm_rank)(comm, &rank);
  WEFT_PMPI(Comm_size)(comm, &size);
  WEFT_PMPI(Comm_test_inter)(comm, &is_inter);
  if (is_inter != 0) WEFT_PMPI(Comm_remote_size)(comm, &remote_size);
}

void note_meeting(uint64_t entry, MPI_Comm comm) {
  int size = 0;
  WEFT_PMPI(Comm_size)(comm, &size);
  if (size != world_size.load(std::memory_order_relaxed)) return;
  ++traffic.meetings;
  if (entry == 0 || !traffic.is_at_landmark()) return;
  traffic.last_landmark = traffic.meetings;
  record::add_landmark(
      {traffic.meetings, entry, record::now_for(record::writer.buffer), traffic.balance});
}

Neighbourhood::Neighbourhood(MPI_Comm comm) : comm(comm) {
  int topology = MPI_UNDEFINED, is_weighted = 0;
  WEFT_PMPI(Topo_test)(comm, &topology);
  is_grid = topology == MPI_CART;
  if (is_grid) {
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
  if (is_grid) WEFT_PMPI(Cart_shift)(comm, place / 2, 1, &sides[0], &sides[1]);
  return sides[place % 2] != MPI_PROC_NULL;
}

}  // namespace weft::pmpi::WEFT_ABI
