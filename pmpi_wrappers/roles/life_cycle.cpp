#include "pmpi_wrappers/roles/life_cycle.hpp"

#include <cstring>

#include "pmpi_wrappers/roles/communicators.hpp"
#include "pmpi_wrappers/roles/datatypes.hpp"
#include "tracer/record/recorder.hpp"

namespace weft::pmpi::WEFT_ABI {
namespace {

namespace key = format::attribute;

// The world and each session count as one.
constinit std::atomic<int> open_instances = 0;

void describe_start(MPI_Group world) {
  int rank = 0, ranks = 0, length = 0;
  char library[MPI_MAX_LIBRARY_VERSION_STRING] = {};
  WEFT_PMPI(Group_rank)(world, &rank);
  WEFT_PMPI(Group_size)(world, &ranks);
  keep_job_group(world);
  WEFT_PMPI(Get_library_version)(library, &length);
  if (open_instances++ == 0) define_predefined_types();
  record::describe({{key::rank, std::to_string(rank)},
                    {key::ranks, std::to_string(ranks)},
                    {key::mpi_library, std::string_view(library, std::strcspn(library, ",\n"))},
                    {key::mpi_state, format::mpi_state::started}});
  record::affinity_changed();  // Some MPIs bind the process while they start.
}

// The flush leaves nothing of worth on node-local storage if the process never exits in order.
void describe_end(std::string_view state) {
  record::describe({{key::mpi_state, state}});
  record::flush();
}

}  // namespace

void describe_world() {
  MPI_Group world{};
  WEFT_PMPI(Comm_group)(MPI_COMM_WORLD, &world);
  describe_start(world);
  define_world();
  int level = MPI_THREAD_MULTIPLE;
  WEFT_PMPI(Query_thread)(&level);
  if (level != MPI_THREAD_MULTIPLE) record::describe({{key::mpi_threads, "one"}});
}

#ifdef MPI_SESSION_NULL
void StartSession::after(int result) const {
  MPI_Group world{};
  if (result == MPI_SUCCESS &&
      WEFT_PMPI(Group_from_session_pset)(*session, "mpi://WORLD", &world) == MPI_SUCCESS) {
    describe_start(world);
  }
}
#endif

Finalize::Finalize() {
  if (open_instances == 1) release_job_group();
}

void Finalize::after(int result) {
  if (result == MPI_SUCCESS && --open_instances == 0) describe_end(format::mpi_state::finalized);
}

Abort::Abort() { describe_end(format::mpi_state::aborted); }

}  // namespace weft::pmpi::WEFT_ABI
