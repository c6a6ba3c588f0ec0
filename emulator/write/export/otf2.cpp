// An OTF2 archive, with the records that Score-P writes for MPI.
#include "emulator/write/export/formats.hpp"

#ifdef WEFT_HAS_OTF2
#include <absl/strings/ascii.h>
#include <otf2/otf2.h>

#include <bit>
#include <cstring>

#include "emulator/text/text.hpp"
#include "emulator/timeline/pass.hpp"
#include "emulator/trace/identity.hpp"
#include "emulator/write/export/otf2_events.hpp"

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
  return operations.at(absl::AsciiStrToUpper(mpi::semantics_of(function).operation));
}

OTF2_RegionRole role_of(mpi::Function function) {
  using enum mpi::Family;
  constexpr OTF2_RegionRole by_flow[] = {
      OTF2_REGION_ROLE_BARRIER, OTF2_REGION_ROLE_COLL_ALL2ALL, OTF2_REGION_ROLE_COLL_ONE2ALL,
      OTF2_REGION_ROLE_COLL_ALL2ONE, OTF2_REGION_ROLE_COLL_OTHER};
  const mpi::Family family = mpi::spec_of(function).family;
  if (is_otf2_collective(function))
    return by_flow[static_cast<size_t>(mpi::semantics_of(function).flow)];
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

uint32_t root_of(int32_t root) {
  if (root >= 0) return root;
  if (root == mpi::root_here) return OTF2_COLLECTIVE_ROOT_SELF;
  return root == mpi::null_peer ? OTF2_COLLECTIVE_ROOT_THIS_GROUP : OTF2_COLLECTIVE_ROOT_NONE;
}

// OTF2's own events for samples must not share a trace with Enter and Leave, which most of its
// readers need. So a path is an attribute, and a sample a parameter that has one.
constexpr OTF2_AttributeRef path_attribute = 0;
constexpr OTF2_ParameterRef sample_parameter = 0;

OTF2_ErrorCode write_event(OTF2_EvtWriter* writer, OTF2_AttributeList* attributes,
                           const Otf2Event& event, const Otf2Event::Arguments& arguments) {
  using enum Otf2Event::Kind;
  const auto& [time, kind, subject, context] = event;
  const auto& [request, bytes, bytes_in, comm, tag] = arguments;
  const auto function = static_cast<mpi::Function>(subject);
  if (context != Otf2Event::no_context)
    OTF2_AttributeList_AddCallingContextRef(attributes, path_attribute, context);
  switch (kind) {
    case sample:
      return OTF2_EvtWriter_ParameterInt(writer, attributes, time, sample_parameter, bytes);
    case enter:
      return OTF2_EvtWriter_Enter(writer, attributes, time, subject);
    case leave:
      return OTF2_EvtWriter_Leave(writer, nullptr, time, subject);
    case send:
      return OTF2_EvtWriter_MpiSend(writer, nullptr, time, subject, comm, tag, bytes);
    case isend:
      return OTF2_EvtWriter_MpiIsend(writer, nullptr, time, subject, comm, tag, bytes, request);
    case isend_complete:
      return OTF2_EvtWriter_MpiIsendComplete(writer, nullptr, time, request);
    case irecv_request:
      return OTF2_EvtWriter_MpiIrecvRequest(writer, nullptr, time, request);
    case recv:
      return OTF2_EvtWriter_MpiRecv(writer, nullptr, time, subject, comm, tag, bytes);
    case irecv:
      return OTF2_EvtWriter_MpiIrecv(writer, nullptr, time, subject, comm, tag, bytes, request);
    case collective_begin:
      return OTF2_EvtWriter_MpiCollectiveBegin(writer, nullptr, time);
    case collective_end:
      return OTF2_EvtWriter_MpiCollectiveEnd(writer, nullptr, time, operation_of(function), comm,
                                             root_of(tag), bytes, bytes_in);
    case collective_request:
      return OTF2_EvtWriter_NonBlockingCollectiveRequest(writer, nullptr, time, request);
    case collective_complete:
      return OTF2_EvtWriter_NonBlockingCollectiveComplete(writer, nullptr, time,
                                                          operation_of(function), comm,
                                                          root_of(tag), bytes, bytes_in, request);
    case metric: {
      const OTF2_Type type = OTF2_TYPE_INT64;
      const OTF2_MetricValue value{.signed_int = bytes};
      return OTF2_EvtWriter_Metric(writer, nullptr, time, subject, 1, &type, &value);
    }
  }
  return OTF2_ERROR_INVALID;
}

// Takes the library's errors while it lives. Return codes are not enough: none tells that the last
// write to a file has failed.
class Otf2Errors {
 public:
  Otf2Errors() { OTF2_Error_RegisterCallback(note, this); }
  Otf2Errors(const Otf2Errors&) = delete;
  Otf2Errors& operator=(const Otf2Errors&) = delete;
  ~Otf2Errors() { OTF2_Error_RegisterCallback(nullptr, nullptr); }

  const std::string& first() const { return first_; }

 private:
  // The failing function returns what this does. The library must not learn of any other failed
  // write either, since it then frees the file's buffer twice (otf2_file_write_buffered).
  static OTF2_ErrorCode note(void* self, const char* /*file*/, uint64_t /*line*/,
                             const char* function, OTF2_ErrorCode code, const char* /*format*/,
                             va_list /*values*/) {
    const bool is_write = std::string_view(function) == "otf2_file_posix_write";
    std::string& first = static_cast<Otf2Errors*>(self)->first_;
    if (code > OTF2_SUCCESS && first.empty())
      first = is_write ? std::strerror(errno) : OTF2_Error_GetDescription(code);
    return is_write ? OTF2_SUCCESS : code;
  }

  std::string first_;
};

// A location is a thread, and a location group a process.
class Otf2Writer {
 public:
  Otf2Writer(const mpi::Run& run, const Outline& outline, const Otf2Events& events, fs::path folder)
      : run_(run),
        trace_(run.trace),
        outline_(outline),
        events_(events),
        folder_(std::move(folder)) {}

  void write() {
    number_processes();
    open_archive();
    const std::vector<uint64_t> counts = write_events();
    write_local_definitions();
    definitions_ = checked(OTF2_Archive_GetGlobalDefWriter(archive_.get()));
    check(OTF2_GlobalDefWriter_WriteClockProperties(
        definitions_, 1'000'000'000, 0, outline_.reached + 1, OTF2_UNDEFINED_TIMESTAMP));
    define_system(counts);
    define_regions();
    define_paths();
    define_metrics();
    define_communicators();
    check(OTF2_Archive_Close(archive_.release()));
  }

 private:
  void check(OTF2_ErrorCode code) const {
    if (code == OTF2_SUCCESS && errors_.first().empty()) return;
    throw Refusal("cannot write {}: {}", folder_.string(),
                  errors_.first().empty() ? OTF2_Error_GetDescription(code) : errors_.first());
  }

  template <class Handle>
  Handle* checked(Handle* handle) const {
    check(handle != nullptr ? OTF2_SUCCESS : OTF2_ERROR_INVALID);
    return handle;
  }

  // OTF2 wants a location group's id to be its rank. Processes without one come last.
  void number_processes() {
    for (const ProcessId process : trace_.processes.ids()) by_rank_.push_back(process);
    std::ranges::stable_sort(by_rank_, {}, [&](ProcessId process) {
      const int32_t rank = trace_.processes[process].world_rank;
      return std::pair(rank < 0, rank);
    });
    id_of_process_.resize(by_rank_.size());
    for (uint32_t id = 0; id < by_rank_.size(); ++id) id_of_process_[by_rank_[id]] = id;
  }

  // A definition must fit one chunk, and OTF2_Archive_Open asks for 10 bytes a location. It is no
  // larger than that, since writers and readers fill a chunk for each location.
  uint64_t definition_chunk_size() const {
    size_t longest_name = 0;
    for (const std::string& name : outline_.labels)
      longest_name = std::max(longest_name, name.size());
    for (const Loom& loom : trace_.looms) longest_name = std::max(longest_name, loom.name.size());
    for (const std::string& name : run_.definitions.communicators.names.all())
      longest_name = std::max(longest_name, name.size());
    constexpr uint64_t header_room = 1024, most = OTF2_CHUNK_SIZE_MAX - header_room;
    if (longest_name > most)
      throw Refusal("OTF2 holds names of up to {} bytes, and {} has one of {}", most,
                    trace_.folder.string(), longest_name);
    if (trace_.threads.size() > most / 10)
      throw Refusal("OTF2 holds up to {} threads, and {} has {}", most / 10, trace_.folder.string(),
                    trace_.threads.size());
    const uint64_t needed = std::max(longest_name, 10 * trace_.threads.size()) + header_room;
    return std::max(std::bit_ceil(needed), OTF2_CHUNK_SIZE_MIN);
  }

  void open_archive() {
    archive_.reset(OTF2_Archive_Open(folder_.c_str(), "traces", OTF2_FILEMODE_WRITE,
                                     OTF2_CHUNK_SIZE_MIN, definition_chunk_size(),
                                     OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE));
    check(OTF2_Archive_SetFlushCallbacks(checked(archive_.get()), &always_flush, nullptr));
    check(OTF2_Archive_SetMemoryCallbacks(archive_.get(), &one_chunk, nullptr));
    check(OTF2_Archive_SetSerialCollectiveCallbacks(archive_.get()));
    check(OTF2_Archive_SetCreator(archive_.get(), "weft " WEFT_VERSION));
    check(OTF2_Archive_SetDescription(archive_.get(),
                                      printable(describe(identity_of(trace_))).c_str()));
  }

  // Returns how many each thread has.
  std::vector<uint64_t> write_events() {
    std::vector<uint64_t> counts(trace_.threads.size());
    const std::unique_ptr<OTF2_AttributeList, OTF2_ErrorCode (*)(OTF2_AttributeList*)> attributes(
        checked(OTF2_AttributeList_New()), OTF2_AttributeList_Delete);
    check(OTF2_Archive_OpenEvtFiles(archive_.get()));
    for (const ThreadId thread : trace_.threads.ids()) {
      OTF2_EvtWriter* writer = checked(OTF2_Archive_GetEvtWriter(archive_.get(), thread));
      events_.for_each(thread, [&](const Otf2Event& event, const Otf2Event::Arguments& arguments) {
        check(write_event(writer, attributes.get(), event, arguments));
      });
      check(OTF2_EvtWriter_GetNumberOfEvents(writer, &counts[thread]));
      check(OTF2_Archive_CloseEvtWriter(archive_.get(), writer));
    }
    check(OTF2_Archive_CloseEvtFiles(archive_.get()));
    return counts;
  }

  // They are empty, but readers expect the files.
  void write_local_definitions() {
    check(OTF2_Archive_OpenDefFiles(archive_.get()));
    for (const ThreadId thread : trace_.threads.ids()) {
      OTF2_DefWriter* writer = checked(OTF2_Archive_GetDefWriter(archive_.get(), thread));
      check(OTF2_Archive_CloseDefWriter(archive_.get(), writer));
    }
    check(OTF2_Archive_CloseDefFiles(archive_.get()));
  }

  OTF2_StringRef new_string(const std::string& text) {
    check(OTF2_GlobalDefWriter_WriteString(definitions_, string_count_, text.c_str()));
    return string_count_++;
  }

  // For a text that may well come again.
  OTF2_StringRef string(const std::string& text) {
    const auto [found, is_new] = strings_.try_emplace(text);
    if (is_new) found->second = new_string(text);
    return found->second;
  }

  void define_system(const std::vector<uint64_t>& counts) {
    check(OTF2_GlobalDefWriter_WriteSystemTreeNode(
        definitions_, 0, string("machine"), string("machine"), OTF2_UNDEFINED_SYSTEM_TREE_NODE));
    for (uint32_t loom = 0; loom < trace_.looms.size(); ++loom)
      check(OTF2_GlobalDefWriter_WriteSystemTreeNode(
          definitions_, loom + 1, string(trace_.looms[loom].name), string("node"), 0));
    for (const ProcessId process : by_rank_)
      check(OTF2_GlobalDefWriter_WriteLocationGroup(
          definitions_, id_of_process_[process], string(trace_.process_name(process)),
          OTF2_LOCATION_GROUP_TYPE_PROCESS, trace_.processes[process].loom + 1,
          OTF2_UNDEFINED_LOCATION_GROUP));
    for (const ThreadId thread : trace_.threads.ids())
      check(OTF2_GlobalDefWriter_WriteLocation(
          definitions_, thread, string(trace_.thread_name(thread)), OTF2_LOCATION_TYPE_CPU_THREAD,
          counts[thread], id_of_process_[trace_.owner_of(thread)]));
  }

  // Scalasca knows a call by its source file, "MPI".
  void define_regions() {
    for (OTF2_RegionRef id = 0; const auto& [function, region] : events_.regions()) {
      const bool is_call = function != mpi::Function::none;
      const OTF2_StringRef name = new_string(is_call ? std::string(mpi::spec_of(function).name())
                                             : region != no_label ? outline_.labels[region]
                                                                  : "(thread)"),
                           none = string("");
      check(OTF2_GlobalDefWriter_WriteRegion(
          definitions_, id++, name, name, none,
          is_call ? role_of(function) : OTF2_RegionRole{OTF2_REGION_ROLE_CODE},
          is_call ? OTF2_PARADIGM_MPI : OTF2_PARADIGM_USER, OTF2_REGION_FLAG_NONE,
          is_call ? string("MPI") : none, 0, 0));
    }
  }

  // Their functions are further regions.
  void define_paths() {
    check(OTF2_GlobalDefWriter_WriteAttribute(definitions_, path_attribute, string("call path"),
                                              string(""), OTF2_TYPE_CALLING_CONTEXT));
    check(OTF2_GlobalDefWriter_WriteParameter(definitions_, sample_parameter,
                                              string("sample, in ns of CPU time"),
                                              OTF2_PARAMETER_TYPE_INT64));
    std::map<std::string_view, OTF2_RegionRef> regions;
    for (OTF2_CallingContextRef id = 0; const Otf2Events::Context& context : events_.contexts()) {
      const auto [region, is_new] =
          regions.try_emplace(context.function, events_.regions().size() + regions.size());
      const OTF2_StringRef name = string(context.function), none = string("");
      if (is_new)
        check(OTF2_GlobalDefWriter_WriteRegion(definitions_, region->second, name, name, none,
                                               OTF2_REGION_ROLE_FUNCTION, OTF2_PARADIGM_SAMPLING,
                                               OTF2_REGION_FLAG_NONE, none, 0, 0));
      check(OTF2_GlobalDefWriter_WriteSourceCodeLocation(definitions_, id, string(context.file),
                                                         context.line));
      check(OTF2_GlobalDefWriter_WriteCallingContext(definitions_, id, region->second, id,
                                                     context.caller));
      ++id;
    }
  }

  void define_metrics() {
    const size_t counters = events_.counters();
    for (OTF2_MetricRef id = 0; id < counters + events_.values().size(); ++id) {
      const bool is_counter = id < counters;
      const std::string& name =
          is_counter ? trace_.counters[id] : outline_.labels[events_.values()[id - counters]];
      const OTF2_StringRef label = string(name), unit = string(name == "task-clock" ? "ns" : "#");
      check(OTF2_GlobalDefWriter_WriteMetricMember(
          definitions_, id, label, label,
          is_counter ? OTF2_METRIC_TYPE_OTHER : OTF2_METRIC_TYPE_USER,
          is_counter ? OTF2_METRIC_ACCUMULATED_START : OTF2_METRIC_ABSOLUTE_NEXT, OTF2_TYPE_INT64,
          OTF2_BASE_DECIMAL, 0, unit));
      check(OTF2_GlobalDefWriter_WriteMetricClass(
          definitions_, id, 1, &id, OTF2_METRIC_ASYNCHRONOUS, OTF2_RECORDER_KIND_CPU));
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
    for (const ProcessId process : by_rank_) {
      if (trace_.processes[process].world_rank >= 0)
        locations.push_back(trace_.threads_of(process).first);
    }
    define_group(OTF2_GROUP_TYPE_COMM_LOCATIONS, locations);
    const mpi::Communicators& communicators = run_.definitions.communicators;
    for (const CommId id : communicators.all.ids()) {
      const mpi::Groups& comm = communicators.groups_of(id);
      std::array<std::vector<uint64_t>, 2> members;
      for (int32_t slot = 0; slot < std::ssize(comm.members); ++slot) {
        if (comm.members[slot] == no_process)
          throw Refusal("OTF2 needs every member of {}, and {} lacks some", communicators.label(id),
                        trace_.folder.string());
        members[slot < comm.sizes[0] ? 0 : 1].push_back(id_of_process_[comm.members[slot]]);
      }
      const OTF2_StringRef name = new_string(communicators.label(id));
      const OTF2_GroupRef first = define_group(OTF2_GROUP_TYPE_COMM_GROUP, members[0]);
      const CommId parent = communicators.all[id].parent;
      const bool has_parent = parent < id && !communicators.groups_of(parent).is_inter();
      check(comm.is_inter() ? OTF2_GlobalDefWriter_WriteInterComm(
                                  definitions_, id, name, first,
                                  define_group(OTF2_GROUP_TYPE_COMM_GROUP, members[1]),
                                  OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE)
                            : OTF2_GlobalDefWriter_WriteComm(
                                  definitions_, id, name, first,
                                  has_parent ? OTF2_CommRef{parent} : OTF2_UNDEFINED_COMM,
                                  OTF2_COMM_FLAG_NONE));
    }
  }

  const mpi::Run& run_;
  const Trace& trace_;
  const Outline& outline_;
  const Otf2Events& events_;
  fs::path folder_;
  Otf2Errors errors_;  // It outlives the archive, whose closing writes.
  std::unique_ptr<OTF2_Archive, OTF2_ErrorCode (*)(OTF2_Archive*)> archive_{nullptr,
                                                                            OTF2_Archive_Close};
  OTF2_GlobalDefWriter* definitions_ = nullptr;
  std::vector<ProcessId> by_rank_;
  std::vector<uint32_t> id_of_process_;
  std::map<std::string, OTF2_StringRef> strings_;
  OTF2_StringRef string_count_ = 0;
};

}  // namespace

void export_otf2(const mpi::Run& run, const fs::path& path, Anomalies& anomalies) {
  Outline outline(run.trace);
  Otf2Events events(run, outline, path);
  Pass{.poll_gap = 0}.run(run, outline, {&events}, anomalies);
  events.leave_all(outline.reached);
  Otf2Writer(run, outline, events, path).write();
}

}  // namespace weft
#else
void weft::export_otf2(const mpi::Run&, const fs::path&, Anomalies&) {
  throw Refusal("this weft was built without the OTF2 library, version 3");
}
#endif
