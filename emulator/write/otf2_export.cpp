// An OTF2 archive, with the records that Score-P writes for MPI.
#include "emulator/write/exports.hpp"

#ifdef WEFT_HAS_OTF2
#include <absl/container/flat_hash_set.h>
#include <absl/strings/ascii.h>
#include <otf2/otf2.h>

#include <numeric>

#include "emulator/write/export_names.hpp"

namespace weft {
namespace {

OTF2_CollectiveOp operation_of(mpi::Function function) {
#define WEFT_ROW(name) \
  { #name, OTF2_COLLECTIVE_OP_##name }
  static const std::map<std::string, OTF2_CollectiveOp> operations = {
      WEFT_ROW(BARRIER),   WEFT_ROW(BCAST),          WEFT_ROW(GATHER),
      WEFT_ROW(GATHERV),   WEFT_ROW(SCATTER),        WEFT_ROW(SCATTERV),
      WEFT_ROW(ALLGATHER), WEFT_ROW(ALLGATHERV),     WEFT_ROW(ALLTOALL),
      WEFT_ROW(ALLTOALLV), WEFT_ROW(ALLTOALLW),      WEFT_ROW(ALLREDUCE),
      WEFT_ROW(REDUCE),    WEFT_ROW(REDUCE_SCATTER), WEFT_ROW(REDUCE_SCATTER_BLOCK),
      WEFT_ROW(SCAN),      WEFT_ROW(EXSCAN)};
#undef WEFT_ROW
  const auto found = operations.find(absl::AsciiStrToUpper(mpi::semantics_of(function).operation));
  return found != operations.end() ? found->second
                                   : OTF2_CollectiveOp{OTF2_COLLECTIVE_OP_CREATE_HANDLE};
}

OTF2_RegionRole role_of(mpi::Function function) {
  using enum mpi::Family;
  constexpr OTF2_RegionRole by_flow[] = {
      OTF2_REGION_ROLE_BARRIER,      OTF2_REGION_ROLE_COLL_ALL2ALL, OTF2_REGION_ROLE_COLL_ONE2ALL,
      OTF2_REGION_ROLE_COLL_ALL2ONE, OTF2_REGION_ROLE_COLL_OTHER,   OTF2_REGION_ROLE_COLL_OTHER};
  const mpi::Family family = mpi::spec_of(function).family;
  if (family == collectives) return by_flow[static_cast<size_t>(mpi::semantics_of(function).flow)];
  return family == point_to_point || family == asynchronous ? OTF2_REGION_ROLE_POINT2POINT
         : family == io                                     ? OTF2_REGION_ROLE_FILE_IO
         : family == one_sided                              ? OTF2_REGION_ROLE_RMA
                                                            : OTF2_REGION_ROLE_FUNCTION;
}

// By itself the library keeps 128 MiB for each thread. With these it flushes after one chunk.
const OTF2_MemoryCallbacks one_chunk = {
    [](void*, OTF2_FileType, OTF2_LocationRef, void** chunk, uint64_t size) -> void* {
      return *chunk == nullptr ? *chunk = std::malloc(size) : nullptr;
    },
    [](void*, OTF2_FileType, OTF2_LocationRef, void** chunk, bool) {
      std::free(std::exchange(*chunk, nullptr));
    }};
const OTF2_FlushCallbacks always_flush = {[](void*, OTF2_FileType, OTF2_LocationRef, void*,
                                             bool) -> OTF2_FlushType { return OTF2_FLUSH; },
                                          nullptr};

// A location is a thread, and a location group a process.
class Otf2Writer {
 public:
  Otf2Writer(const mpi::Run& run, const Steps& steps, const fs::path& folder)
      : run_(run),
        trace_(run.trace),
        steps_(steps),
        folder_(folder),
        groups_(run),
        archive_(
            OTF2_Archive_Open(folder.c_str(), "traces", OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_MIN,
                              OTF2_CHUNK_SIZE_MAX, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE),
            OTF2_Archive_Close) {
    check(archive_ ? OTF2_Archive_SetFlushCallbacks(archive_.get(), &always_flush, nullptr)
                   : OTF2_ERROR_INVALID);
    check(OTF2_Archive_SetMemoryCallbacks(archive_.get(), &one_chunk, nullptr));
    check(OTF2_Archive_SetSerialCollectiveCallbacks(archive_.get()));
    check(OTF2_Archive_SetCreator(archive_.get(), "weft " WEFT_VERSION));
    check(OTF2_Archive_OpenEvtFiles(archive_.get()));
    for (size_t thread = 0; thread < trace_.threads.size(); ++thread)
      rows_.push_back({OTF2_Archive_GetEvtWriter(archive_.get(), thread)});
  }

  void apply(const Step& step) {
    using enum Step::Kind;
    Location& row = rows_[step.thread];
    const bool is_shown = step.visibility == mpi::Visibility::shown;
    if (step.kind == enter)
      row.waits = !mpi::semantics_of(step.function).returns_at_once &&
                  step.function != mpi::Function::MPI_Mprobe_;
    if ((step.kind == enter && is_shown) || step.kind == region_begins) {
      const auto key = step.kind == enter ? std::pair(step.function, uint64_t{0})
                                          : std::pair(mpi::Function::none, step.id);
      check(OTF2_EvtWriter_Enter(
          row.writer, nullptr, step.time,
          row.open.emplace_back(regions_.try_emplace(key, regions_.size()).first->second)));
    } else if (((step.kind == leave && is_shown) || step.kind == region_ends) &&
               !row.open.empty()) {
      leave_region(row, step.time);
    } else if (step.kind == join || step.kind == joined) {
      add_collective(step, row);
    } else if (step.kind >= send && step.kind <= received) {
      add_message(step, row);
    }
  }

  void commit() {
    std::vector<uint64_t> counts(rows_.size());
    for (size_t thread = 0; thread < rows_.size(); ++thread) {
      while (!rows_[thread].open.empty()) leave_region(rows_[thread], steps_.duration());
      check(OTF2_EvtWriter_GetNumberOfEvents(rows_[thread].writer, &counts[thread]));
      check(OTF2_Archive_CloseEvtWriter(archive_.get(), rows_[thread].writer));
    }
    check(OTF2_Archive_CloseEvtFiles(archive_.get()));
    check(OTF2_Archive_OpenDefFiles(archive_.get()));
    for (size_t thread = 0; thread < rows_.size(); ++thread)
      check(OTF2_Archive_CloseDefWriter(archive_.get(),
                                        OTF2_Archive_GetDefWriter(archive_.get(), thread)));
    check(OTF2_Archive_CloseDefFiles(archive_.get()));
    definitions_ = OTF2_Archive_GetGlobalDefWriter(archive_.get());
    check(OTF2_GlobalDefWriter_WriteClockProperties(
        definitions_, 1'000'000'000, 0, steps_.duration() + 1, OTF2_UNDEFINED_TIMESTAMP));
    define_system(counts);
    define_regions();
    define_communicators();
    check(OTF2_Archive_Close(archive_.release()));
  }

 private:
  struct Location {
    OTF2_EvtWriter* writer;
    std::vector<OTF2_RegionRef> open;
    bool waits = false;  // Its latest call completes what it starts.
  };

  void check(OTF2_ErrorCode code) const {
    if (code != OTF2_SUCCESS)
      throw Refusal("cannot write {}: {}", folder_.string(), OTF2_Error_GetDescription(code));
  }

  void leave_region(Location& row, int64_t time) {
    check(OTF2_EvtWriter_Leave(row.writer, nullptr, time, row.open.back()));
    row.open.pop_back();
  }

  void add_message(const Step& step, const Location& row) {
    using enum Step::Kind;
    // A message's two requests differ, since both may be one process's.
    const uint64_t request = 2 * step.id + (step.kind == post || step.kind == received ? 1 : 0);
    if (step.kind == sent)
      return requests_.erase(request) > 0
                 ? check(OTF2_EvtWriter_MpiIsendComplete(row.writer, nullptr, step.time, request))
                 : void();
    const int32_t peer = groups_.of(step.comm, step.peer).rank;
    if (peer < 0) return;
    const bool is_request = step.kind == received
                                ? requests_.erase(request) > 0
                                : step.id != 0 && !row.waits && requests_.insert(request).second;
    if (step.kind == post)
      return is_request
                 ? check(OTF2_EvtWriter_MpiIrecvRequest(row.writer, nullptr, step.time, request))
                 : void();
    check(is_request
              ? (step.kind == send ? OTF2_EvtWriter_MpiIsend : OTF2_EvtWriter_MpiIrecv)(
                    row.writer, nullptr, step.time, peer, step.comm, step.tag, step.bytes, request)
              : (step.kind == send ? OTF2_EvtWriter_MpiSend : OTF2_EvtWriter_MpiRecv)(
                    row.writer, nullptr, step.time, peer, step.comm, step.tag, step.bytes));
  }

  void add_collective(const Step& step, const Location& row) {
    const mpi::Semantics& semantics = mpi::semantics_of(step.function);
    if (semantics.flow == mpi::Flow::neighbours) return;  // OTF2 has no such operation.
    const uint64_t request = uint64_t{1} << 63 | (uint64_t{step.comm} << 40 ^ step.id);
    if (step.kind == Step::Kind::join)
      return check(
          semantics.returns_at_once
              ? OTF2_EvtWriter_NonBlockingCollectiveRequest(row.writer, nullptr, step.time, request)
              : OTF2_EvtWriter_MpiCollectiveBegin(row.writer, nullptr, step.time));
    const uint32_t root = step.tag >= 0 ? static_cast<OTF2_CollectiveRoot_enum>(step.tag)
                          : step.tag == mpi::root_here ? OTF2_COLLECTIVE_ROOT_SELF
                          : step.tag == mpi::null_peer ? OTF2_COLLECTIVE_ROOT_THIS_GROUP
                                                       : OTF2_COLLECTIVE_ROOT_NONE;
    check(semantics.returns_at_once
              ? OTF2_EvtWriter_NonBlockingCollectiveComplete(
                    row.writer, nullptr, step.time, operation_of(step.function), step.comm, root,
                    step.bytes, step.bytes_in, request)
              : OTF2_EvtWriter_MpiCollectiveEnd(row.writer, nullptr, step.time,
                                                operation_of(step.function), step.comm, root,
                                                step.bytes, step.bytes_in));
  }

  OTF2_StringRef string(const std::string& text) {
    const auto [found, is_new] = strings_.try_emplace(text, strings_.size());
    if (is_new) check(OTF2_GlobalDefWriter_WriteString(definitions_, found->second, text.c_str()));
    return found->second;
  }

  void define_system(const std::vector<uint64_t>& counts) {
    check(OTF2_GlobalDefWriter_WriteSystemTreeNode(
        definitions_, 0, string("machine"), string("machine"), OTF2_UNDEFINED_SYSTEM_TREE_NODE));
    for (uint32_t loom = 0; loom < trace_.looms.size(); ++loom)
      check(OTF2_GlobalDefWriter_WriteSystemTreeNode(
          definitions_, loom + 1, string(trace_.looms[loom].name), string("node"), 0));
    for (uint32_t process = 0; process < trace_.processes.size(); ++process)
      check(OTF2_GlobalDefWriter_WriteLocationGroup(
          definitions_, process, string(trace_.process_name(process)),
          OTF2_LOCATION_GROUP_TYPE_PROCESS, trace_.processes[process].loom + 1,
          OTF2_UNDEFINED_LOCATION_GROUP));
    for (uint32_t thread = 0; thread < trace_.threads.size(); ++thread)
      check(OTF2_GlobalDefWriter_WriteLocation(
          definitions_, thread, string(trace_.thread_name(thread)), OTF2_LOCATION_TYPE_CPU_THREAD,
          counts[thread], trace_.threads[thread].process));
  }

  void define_regions() {
    std::vector<std::pair<mpi::Function, uint64_t>> in_order(regions_.size());
    for (const auto& [key, id] : regions_) in_order[id] = key;
    for (OTF2_RegionRef id = 0; const auto& [function, region] : in_order) {
      const bool is_call = function != mpi::Function::none;
      const OTF2_StringRef name = string(is_call ? std::string(mpi::spec_of(function).name())
                                                 : steps_.regions()[region]),
                           none = string("");
      check(OTF2_GlobalDefWriter_WriteRegion(
          definitions_, id++, name, name, none,
          is_call ? role_of(function) : OTF2_RegionRole{OTF2_REGION_ROLE_CODE},
          is_call ? OTF2_PARADIGM_MPI : OTF2_PARADIGM_USER, OTF2_REGION_FLAG_NONE, none, 0, 0));
    }
  }

  // A group's members are indices into the first group, which has each process's first thread.
  void define_communicators() {
    OTF2_GroupRef groups = 0;
    const auto define_group = [&](OTF2_GroupType type, const std::vector<uint64_t>& members) {
      check(OTF2_GlobalDefWriter_WriteGroup(definitions_, groups, string(""), type,
                                            OTF2_PARADIGM_MPI, OTF2_GROUP_FLAG_NONE, members.size(),
                                            members.data()));
      return groups++;
    };
    std::vector<uint64_t> locations;
    std::vector<uint32_t> by_rank(trace_.processes.size()), index_of(by_rank.size());
    std::iota(by_rank.begin(), by_rank.end(), 0);
    std::ranges::sort(by_rank, {},
                      [&](uint32_t process) { return trace_.processes[process].world_rank; });
    for (const uint32_t process : by_rank) {
      index_of[process] = locations.size();
      if (trace_.processes[process].world_rank >= 0)
        locations.push_back(trace_.threads_of(process)[0]);
    }
    define_group(OTF2_GROUP_TYPE_COMM_LOCATIONS, locations);
    const mpi::Communicators& communicators = run_.definitions.communicators;
    for (mpi::CommId id = 0; id < communicators.all.size(); ++id) {
      const mpi::Communicator& comm = communicators.all[id];
      std::array<std::vector<uint64_t>, 2> members;
      for (int32_t slot = 0; slot < std::ssize(comm.members); ++slot) {
        if (comm.members[slot] == mpi::unknown_process)
          throw Refusal("OTF2 needs every member of {}, and {} lacks some", communicators.label(id),
                        trace_.folder.string());
        members[slot < comm.sizes[0] ? 0 : 1].push_back(index_of[comm.members[slot]]);
      }
      const OTF2_StringRef name = string(communicators.label(id));
      const OTF2_GroupRef first = define_group(OTF2_GROUP_TYPE_COMM_GROUP, members[0]);
      const bool has_parent = comm.parent < id && !communicators.all[comm.parent].is_inter();
      check(comm.is_inter()
                ? OTF2_GlobalDefWriter_WriteInterComm(
                      definitions_, id, name, first,
                      define_group(OTF2_GROUP_TYPE_COMM_GROUP, members[1]), OTF2_UNDEFINED_COMM,
                      OTF2_COMM_FLAG_NONE)
                : OTF2_GlobalDefWriter_WriteComm(definitions_, id, name, first,
                                                 has_parent ? comm.parent : OTF2_UNDEFINED_COMM,
                                                 OTF2_COMM_FLAG_NONE));
    }
  }

  const mpi::Run& run_;
  const Trace& trace_;
  const Steps& steps_;
  fs::path folder_;
  GroupRanks groups_;
  std::unique_ptr<OTF2_Archive, OTF2_ErrorCode (*)(OTF2_Archive*)> archive_;
  OTF2_GlobalDefWriter* definitions_ = nullptr;
  std::vector<Location> rows_;
  std::map<std::pair<mpi::Function, uint64_t>, OTF2_RegionRef> regions_;
  std::map<std::string, OTF2_StringRef> strings_;
  absl::flat_hash_set<uint64_t> requests_;
};

}  // namespace

void export_otf2(const mpi::Run& run, const fs::path& path, Anomalies& anomalies) {
  Steps steps(run, anomalies, 0);
  Otf2Writer writer(run, steps, path);
  steps.for_each([&](const Step& step) { writer.apply(step); });
  writer.commit();
}

}  // namespace weft
#else
void weft::export_otf2(const mpi::Run&, const fs::path&, Anomalies&) {
  throw Refusal("this weft was built without the OTF2 library, version 3");
}
#endif
