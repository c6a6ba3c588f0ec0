#include "pmpi_wrappers/roles/instances.hpp"

#include <map>
#include <mutex>

#include "tracer/record/process_state.hpp"
#include "tracer/record/recorder.hpp"
#include "tracer/record/undisturbed.hpp"

namespace weft::pmpi::WEFT_ABI {
namespace {

struct Instances {
  std::mutex mutex;
  std::map<uint64_t, MPI_Group> job_groups;
  std::map<uint64_t, uint64_t> origins;  // By handle. Those of the world model are left out.

  uint64_t origin_of(uint64_t handle) const {
    const auto found = origins.find(handle);
    return found != origins.end() ? found->second : world_model;
  }
};

constinit std::atomic<bool> has_sessions = false;

void with_instances(auto work) noexcept {
  const record::Undisturbed undisturbed;
  try {
    auto& instances = record::of_this_process<Instances>();
    const std::lock_guard lock(instances.mutex);
    work(instances);
  } catch (const std::bad_alloc&) {
    record::stop_for_lack_of_memory();
  }
}

}  // namespace

bool open_instance(uint64_t instance, MPI_Group job) {
  bool is_first = false;
  if (instance != world_model) has_sessions = true;
  with_instances([&](Instances& open) {
    is_first = open.job_groups.empty();
    open.job_groups[instance] = job;
  });
  return is_first;
}

bool close_instance(uint64_t instance) {
  MPI_Group job = MPI_GROUP_NULL;
  bool is_last = false;
  with_instances([&](Instances& open) {
    const auto closed = open.job_groups.extract(instance);
    if (closed.empty()) return;
    job = closed.mapped();
    is_last = open.job_groups.empty();
    std::erase_if(open.origins, [&](const auto& origin) { return origin.second == instance; });
  });
  if (job != MPI_GROUP_NULL) WEFT_PMPI(Group_free)(&job);
  return is_last;
}

MPI_Group job_group_for(uint64_t handle) {
  MPI_Group job = MPI_GROUP_NULL;
  with_instances([&](const Instances& open) {
    // The group of a window or a file has no known origin.
    const auto found = open.job_groups.size() == 1 ? open.job_groups.begin()
                                                   : open.job_groups.find(open.origin_of(handle));
    if (found != open.job_groups.end()) job = found->second;
  });
  return job;
}

void note_session(uint64_t session, uint64_t handle) {
  with_instances([&](Instances& open) { open.origins[handle] = session; });
}

void note_origin(uint64_t parent, uint64_t handle) {
  if (!has_sessions) return;
  with_instances([&](Instances& open) {
    const uint64_t origin = open.origin_of(parent);
    open.origins.erase(handle);
    if (origin != world_model) open.origins[handle] = origin;
  });
}

}  // namespace weft::pmpi::WEFT_ABI
