#include "pmpi_wrappers/roles/life_cycle.hpp"

#include <cstring>

#include "pmpi_wrappers/fatal_errors.hpp"
#include "pmpi_wrappers/gpu_libraries.hpp"
#include "pmpi_wrappers/missed_calls.hpp"
#include "pmpi_wrappers/roles/communicators.hpp"
#include "pmpi_wrappers/roles/datatypes.hpp"
#include "pmpi_wrappers/roles/instances.hpp"
#include "tracer/record/deaths.hpp"
#include "tracer/record/off_cpu.hpp"
#include "tracer/record/recorder.hpp"

namespace weft::pmpi::WEFT_ABI {
namespace {

namespace key = format::attribute;

constinit std::atomic<bool> world_is_open = false;

void describe_library() {
  // The largest MPI_MAX_LIBRARY_VERSION_STRING, which is too much for a small stack.
  static char library[8192];
  int length = 0;
  WEFT_PMPI(Get_library_version)(library, &length);
  record::describe({{key::mpi_library, std::string_view(library, std::strcspn(library, ",\n"))}});
}

void describe_start(uint64_t instance, MPI_Group job) {
  int rank = 0, ranks = 0;
  WEFT_PMPI(Group_rank)(job, &rank);
  WEFT_PMPI(Group_size)(job, &ranks);
  if (open_instance(instance, job)) {
    learn_status_layout();
    define_predefined_types();
    define_predefined_handles();
    record::watch_for_crashes();
    watch_fatal_handler();
    describe_library();
  }
  record::describe({{key::rank, std::to_string(rank)},
                    {key::ranks, std::to_string(ranks)},
                    {key::allowed_cpus, std::to_string(record::allowed_cpus().count)},
                    {key::mpi_state, format::mpi_state::started}});
  record::expect_descendants();
  record::affinity_changed();  // Some MPIs bind the process while they start.
  record::note_cpu();
  pass_over_gpu_libraries();
}

// The flush leaves nothing of worth on node-local storage if the process never exits in order.
void describe_end(std::string_view state) {
  record::describe({{key::mpi_state, state}});
  record::flush();
}

bool has_finalized() {
  int finalized = 0;
  WEFT_PMPI(Finalized)(&finalized);
  return finalized != 0;
}

}  // namespace

bool world_is_running() {
  int initialized = 0;
  WEFT_PMPI(Initialized)(&initialized);
  return initialized != 0 && !has_finalized();
}

void describe_world() {
  // What took the call for a tool has started another MPI in this one's place.
  if (!world_is_running()) return record::stop_for("MPI_Init has not reached the program's MPI");
  MPI_Group job{};
  WEFT_PMPI(Comm_group)(MPI_COMM_WORLD, &job);
  world_is_open = true;
  describe_start(world_model, job);
  define_world();
  int level = MPI_THREAD_MULTIPLE;
  WEFT_PMPI(Query_thread)(&level);
  const std::array higher = {MPI_THREAD_FUNNELED, MPI_THREAD_SERIALIZED, MPI_THREAD_MULTIPLE};
  record::append(event::ThreadLevel{
      static_cast<uint32_t>(std::ranges::upper_bound(higher, level) - higher.begin())});
  if (level != MPI_THREAD_MULTIPLE) record::describe({{key::mpi_threads, "one"}});
}

void notice_unseen_end() {
  if (world_is_open && has_finalized()) describe_end(format::mpi_state::finalized);
}

void StartSession::after(int result) const {
  MPI_Group job{};
  if (result == MPI_SUCCESS &&
      WEFT_PMPI(Group_from_session_pset)(*session, "mpi://WORLD", &job) == MPI_SUCCESS) {
    describe_start(id_of(*session), job);
  }
}

Finalize::Finalize(const MPI_Session* session)
    : is_last_(close_instance(session != nullptr ? id_of(*session) : world_model)) {
  live_handles.clear();
  report_deep_plugins();
  note_gpu_libraries();
  if (session == nullptr && world_is_open.exchange(false)) record::all_ranks_have_joined();
}

void Finalize::after(int result) const {
  if (result == MPI_SUCCESS && is_last_) describe_end(format::mpi_state::finalized);
}

Abort::Abort() { describe_end(format::mpi_state::aborted); }

}  // namespace weft::pmpi::WEFT_ABI
