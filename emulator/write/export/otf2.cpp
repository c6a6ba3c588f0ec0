// An OTF2 archive, with the records that Score-P writes for MPI and OpenMP.
#include "emulator/write/export/formats.hpp"

#ifdef WEFT_HAS_OTF2
#include <bit>
#include <numeric>

#include "emulator/read/otf2/library.hpp"
#include "emulator/text/text.hpp"
#include "emulator/timeline/pass.hpp"
#include "emulator/trace/identity.hpp"
#include "emulator/write/export/otf2_events.hpp"
#include "emulator/write/export/otf2_records.hpp"

namespace weft {
namespace {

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
  Otf2Writer(const mpi::Run& run, const Outline& outline, const Otf2Rows& rows,
             const Otf2Events& events, const Otf2Openmp& openmp, fs::path folder)
      : run_(run),
        trace_(run.trace),
        outline_(outline),
        rows_(rows),
        events_(events),
        teams_{openmp, static_cast<OTF2_CommRef>(run.definitions.communicators.all.size())},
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
    define_teams();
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
      rows_.for_each(thread, [&](const Otf2Event& event, const Otf2Event::Arguments& arguments) {
        check(write_otf2_event(writer, attributes.get(), teams_, event, arguments));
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

  void define_regions() {
    for (OTF2_RegionRef id = 0; const Otf2Region& region : rows_.regions()) {
      const auto [text, file, role, paradigm] = definition_of(region, outline_);
      const OTF2_StringRef name = new_string(text), none = string("");
      check(OTF2_GlobalDefWriter_WriteRegion(definitions_, id++, name, name, none, role, paradigm,
                                             OTF2_REGION_FLAG_NONE, string(file), 0, 0));
    }
  }

  // Their functions are further regions.
  void define_paths() {
    check(OTF2_GlobalDefWriter_WriteAttribute(definitions_, path_attribute, string("call path"),
                                              string(""), OTF2_TYPE_CALLING_CONTEXT));
    for (OTF2_ParameterRef id = 0; const char* name : otf2::parameter_names)
      check(OTF2_GlobalDefWriter_WriteParameter(definitions_, id++, string(name),
                                                OTF2_PARAMETER_TYPE_INT64));
    std::map<std::string_view, OTF2_RegionRef> regions;
    for (OTF2_CallingContextRef id = 0; const Otf2Events::Context& context : events_.contexts()) {
      const auto [region, is_new] =
          regions.try_emplace(context.function, rows_.regions().size() + regions.size());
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

  // A group's members are indices into the first group of its paradigm, which has locations.
  OTF2_GroupRef define_group(OTF2_GroupType type, const std::vector<uint64_t>& members,
                             OTF2_Paradigm paradigm = OTF2_PARADIGM_MPI) {
    check(OTF2_GlobalDefWriter_WriteGroup(definitions_, group_count_, string(""), type, paradigm,
                                          OTF2_GROUP_FLAG_NONE, members.size(), members.data()));
    return group_count_++;
  }

  // A rank's location is its process's first thread.
  void define_communicators() {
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

  void define_teams() {
    if (teams_.openmp.teams().empty()) return;
    std::vector<uint64_t> members(trace_.threads.size());
    std::iota(members.begin(), members.end(), 0);
    define_group(OTF2_GROUP_TYPE_COMM_LOCATIONS, members, OTF2_PARADIGM_OPENMP);
    for (OTF2_CommRef id = teams_.first; const Otf2Openmp::Team& team : teams_.openmp.teams()) {
      members.assign(team.begin(), team.end());
      const OTF2_GroupRef group =
          define_group(OTF2_GROUP_TYPE_COMM_GROUP, members, OTF2_PARADIGM_OPENMP);
      check(OTF2_GlobalDefWriter_WriteComm(definitions_, id++, string("OpenMP team"), group,
                                           OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE));
    }
  }

  const mpi::Run& run_;
  const Trace& trace_;
  const Outline& outline_;
  const Otf2Rows& rows_;
  const Otf2Events& events_;
  Otf2Teams teams_;
  fs::path folder_;
  Otf2Errors errors_;  // It outlives the archive, whose closing writes.
  std::unique_ptr<OTF2_Archive, OTF2_ErrorCode (*)(OTF2_Archive*)> archive_{nullptr,
                                                                            OTF2_Archive_Close};
  OTF2_GlobalDefWriter* definitions_ = nullptr;
  std::vector<ProcessId> by_rank_;
  std::vector<uint32_t> id_of_process_;
  std::map<std::string, OTF2_StringRef> strings_;
  OTF2_StringRef string_count_ = 0;
  OTF2_GroupRef group_count_ = 0;
};

}  // namespace

void export_otf2(const mpi::Run& run, const fs::path& path, Anomalies& anomalies) {
  Outline outline(run.trace);
  Otf2Rows rows(run.trace.threads.size(), path);
  Otf2Events events(run, outline, rows);
  Otf2Openmp openmp(run.trace.threads.size(), rows);
  Pass{.poll_gap = 0}.run(run, outline, {&events, &openmp}, anomalies);
  rows.leave_all(outline.reached);
  Otf2Writer(run, outline, rows, events, openmp, path).write();
}

}  // namespace weft
#else
void weft::export_otf2(const mpi::Run&, const fs::path&, Anomalies&) {
  throw Refusal("this weft was built without the OTF2 library, version 3");
}
#endif
