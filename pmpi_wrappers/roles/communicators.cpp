#include "pmpi_wrappers/roles/communicators.hpp"

#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "pmpi_wrappers/roles/instances.hpp"

namespace weft::pmpi::WEFT_ABI {
namespace {

class GroupOf {
 public:
  GroupOf(MPI_Comm comm, bool remote) {
    (remote ? WEFT_PMPI(Comm_remote_group) : WEFT_PMPI(Comm_group))(comm, &group_);
  }
  GroupOf(const GroupOf&) = delete;
  GroupOf& operator=(const GroupOf&) = delete;
  ~GroupOf() { WEFT_PMPI(Group_free)(&group_); }
  MPI_Group operator*() const { return group_; }

 private:
  MPI_Group group_{};
};

// Only the leader is translated: doing all members takes quadratic time in Open MPI.
int leader_in(MPI_Comm parent, MPI_Comm part, bool remote) {
  int first = 0, leader = 0;
  WEFT_PMPI(Group_translate_ranks)
  (*GroupOf(part, remote), 1, &first, *GroupOf(parent, remote), &leader);
  return leader;
}

// FNV-1a, which is the same in every build.
uint64_t hash(Bytes bytes, uint64_t sum = 0xcbf29ce484222325) {
  for (const std::byte byte : bytes) sum = (sum ^ std::to_integer<uint64_t>(byte)) * 0x100000001b3;
  return sum;
}

uint64_t hash_members(MPI_Group group, MPI_Group whole, auto take_member) {
  constexpr int batch = 256;
  int size = 0, ranks[batch], translated[batch];
  WEFT_PMPI(Group_size)(group, &size);
  uint64_t sum = hash({});
  for (int first = 0; first < size; first += batch) {
    const int count = std::min(batch, size - first);
    std::iota(ranks, ranks + count, first);
    WEFT_PMPI(Group_translate_ranks)(group, count, ranks, whole, translated);
    sum = hash(std::as_bytes(std::span(translated, count)), sum);
    std::for_each_n(translated, count, take_member);
  }
  return sum;
}

// As runs with one stride, of which most groups have few.
uint64_t record_runs(MPI_Group group, MPI_Group whole, uint64_t comm) {
  event::Members run{comm};
  const uint64_t sum = hash_members(group, whole, [&](int rank) {
    if (rank < 0) return;
    if (run.count > 1 && rank != run.first + run.count * run.stride)
      append_fact(std::exchange(run, {comm}));
    if (run.count == 0) run.first = rank;
    if (run.count == 1) run.stride = rank - run.first;
    ++run.count;
  });
  append_fact(run);
  return sum;
}

}  // namespace

void define_world() {
  const Place world(MPI_COMM_WORLD);
  live_handles.add(mpi::Object::communicator, MPI_COMM_WORLD);
  record::append(event::World{id_of(MPI_COMM_WORLD), id_of(MPI_COMM_SELF), world.rank, world.size});
  MPI_Comm parent = MPI_COMM_NULL;
  WEFT_PMPI(Comm_get_parent)(&parent);
  if (parent == MPI_COMM_NULL) return;
  const Place here(parent);
  record::append(event::CommParent{id_of(parent), here.rank, here.size, here.remote_size});
}

void define_part(MPI_Comm parent, MPI_Comm part) {
  if (part == MPI_COMM_NULL) return record::append(event::CommPart{0, id_of(parent)});
  const Place here(part);
  const bool is_merged = Place(parent).is_inter() && !here.is_inter();
  record::append(event::CommPart{id_of(part), id_of(parent), here.rank, here.size, here.remote_size,
                                 is_merged ? 0 : leader_in(parent, part, false),
                                 here.is_inter() ? leader_in(parent, part, true) : 0});
}

uint64_t record_members(MPI_Group group, MPI_Comm parent) {
  return record_runs(group, *GroupOf(parent, false), id_of(parent));
}

uint64_t record_members_in_job(MPI_Group group) {
  MPI_Group job = job_group_for(id_of(group));
  return job != MPI_GROUP_NULL ? record_runs(group, job, 0) : 0;
}

void define_of_group(MPI_Comm parent, uint64_t members, int tag, MPI_Comm made) {
  const Place here(made);
  record::append(event::CommOfGroup{id_of(made), id_of(parent), here.rank, here.size, 0,
                                    static_cast<uint64_t>(tag), members, 0});
}

// The remote group that the call gets is significant only at the leader, so it is asked for here.
void define_of_session_groups(MPI_Group group, uint64_t members, const char* tag, MPI_Comm made) {
  MPI_Group job = job_group_for(id_of(group));
  if (job == MPI_GROUP_NULL) return;
  const Place here(made);
  record::append(event::CommOfGroup{
      id_of(made), 0, here.rank, here.size, here.remote_size,
      hash(bytes_of(tag != nullptr ? tag : "")), members,
      here.is_inter() ? hash_members(*GroupOf(made, true), job, [](int /*rank*/) {}) : 0});
}

void define_bridge(MPI_Comm local, int leader, MPI_Comm made, event::CommBridge link) {
  if (made == MPI_COMM_NULL) return record::append(event::CommPart{0, id_of(local)});
  const Place here(made);
  if (here.rank != leader) link = {};
  record::append(event::CommBridge{id_of(made), id_of(local), here.rank, here.size,
                                   here.remote_size, link.link, link.via, link.remote_leader,
                                   link.tag});
}

event::CommBridge link_by_port(mpi::Link link, const char* port) {
  return {.link = static_cast<int32_t>(link), .via = hash(bytes_of(port))};
}

// The two ends' addresses serve as the port, and the lower one as the side that accepts.
event::CommBridge link_by_socket(int socket) {
  const auto end = [&](auto query) {
    sockaddr_storage address{};
    socklen_t size = sizeof address;
    query(socket, reinterpret_cast<sockaddr*>(&address), &size);
    return hash(record::fields_of(address));
  };
  const uint64_t own = end(getsockname), other = end(getpeername);
  return {.link = static_cast<int32_t>(own < other ? mpi::Link::accept : mpi::Link::connect),
          .via = own + other};
}

}  // namespace weft::pmpi::WEFT_ABI
