// The archive's part that reads the global definitions. Each refers only to earlier ones.
#ifdef WEFT_HAS_OTF2
#include <cmath>

#include "emulator/read/imported_thread.hpp"
#include "emulator/read/otf2/archive.hpp"

namespace weft::otf2 {
namespace {

Region::Role role_in_openmp(OTF2_RegionRole role) {
  using enum Region::Role;
  switch (role) {
    case OTF2_REGION_ROLE_PARALLEL:
      return parallel;
    case OTF2_REGION_ROLE_BARRIER:
      return barrier;
    case OTF2_REGION_ROLE_IMPLICIT_BARRIER:
      return implicit_barrier;
    case OTF2_REGION_ROLE_TASK_WAIT:
      return taskwait;
    case OTF2_REGION_ROLE_TASK:
    case OTF2_REGION_ROLE_TASK_UNTIED:
      return task;
    case OTF2_REGION_ROLE_CRITICAL:
      return critical;
    case OTF2_REGION_ROLE_WRAPPER:
      return runtime_call;
    default:
      return plain;
  }
}

struct DefinitionReader : Callbacks {
  DefinitionReader(Definitions& definitions, Vocabulary& vocabulary)
      : all(definitions), words(vocabulary) {}

  std::string text(OTF2_StringRef id) { return words.strings[id]; }

  void clock(uint64_t ticks_a_second, uint64_t first_tick, uint64_t /*length*/, uint64_t date) {
    words.ticks_a_second = ticks_a_second;
    words.first_tick = first_tick;
    if (date != OTF2_UNDEFINED_TIMESTAMP)
      all.start_date = static_cast<int64_t>(date / 1'000'000'000);
  }
  void string(OTF2_StringRef id, const char* content) { words.strings[id] = content; }
  void node(OTF2_SystemTreeNodeRef id, OTF2_StringRef name, OTF2_StringRef /*kind*/,
            OTF2_SystemTreeNodeRef /*parent*/) {
    nodes[id] = text(name);
  }
  void process(OTF2_LocationGroupRef id, OTF2_StringRef /*name*/, OTF2_LocationGroupType /*type*/,
               OTF2_SystemTreeNodeRef parent, OTF2_LocationGroupRef /*creator*/) {
    all.hosts[id] = nodes[parent];
  }
  void location(OTF2_LocationRef id, OTF2_StringRef /*name*/, OTF2_LocationType type,
                uint64_t events, OTF2_LocationGroupRef owner) {
    all.locations.push_back({id, owner, events, type == OTF2_LOCATION_TYPE_CPU_THREAD});
  }

  void region(OTF2_RegionRef id, OTF2_StringRef name, OTF2_StringRef symbol,
              OTF2_StringRef /*description*/, OTF2_RegionRole role, OTF2_Paradigm paradigm,
              OTF2_RegionFlag /*flags*/, OTF2_StringRef file, uint32_t /*first_line*/,
              uint32_t /*last_line*/) {
    using enum Region::Role;
    Region& own = all.regions[id] = {text(name), text(symbol), text(file)};
    if (paradigm == OTF2_PARADIGM_MPI && own.name.starts_with("MPI_")) {
      own.role = mpi;
      own.function = function_named(own.name);
      if (own.function == mpi::Function::none) own.function = mpi::Function::MPI_Unlisted_;
    } else if (paradigm == OTF2_PARADIGM_OPENMP) {
      own.role = role_in_openmp(role);
    } else if (role != OTF2_REGION_ROLE_ARTIFICIAL && own.name != "(thread)") {
      own.role = role == OTF2_REGION_ROLE_FUNCTION ? function : plain;
    }
  }

  void group(OTF2_GroupRef id, OTF2_StringRef /*name*/, OTF2_GroupType type, OTF2_Paradigm paradigm,
             OTF2_GroupFlag flags, uint32_t count, const uint64_t* members) {
    if (paradigm != OTF2_PARADIGM_MPI) return;
    if (type == OTF2_GROUP_TYPE_COMM_LOCATIONS) all.ranks.assign(members, members + count);
    if (type == OTF2_GROUP_TYPE_COMM_GROUP || type == OTF2_GROUP_TYPE_COMM_SELF)
      all.groups[id] = {{members, members + count},
                        type == OTF2_GROUP_TYPE_COMM_SELF,
                        (flags & OTF2_GROUP_FLAG_GLOBAL_MEMBERS) != 0};
  }
  void communicator(OTF2_CommRef id, OTF2_StringRef name, OTF2_GroupRef members,
                    OTF2_CommRef /*parent*/, OTF2_CommFlag /*flags*/) {
    if (all.groups.contains(members)) all.communicators[id] = {text(name), {members, undefined}};
  }
  void intercommunicator(OTF2_CommRef id, OTF2_StringRef name, OTF2_GroupRef first,
                         OTF2_GroupRef second, OTF2_CommRef /*common*/, OTF2_CommFlag /*flags*/) {
    if (all.groups.contains(first) && all.groups.contains(second))
      all.communicators[id] = {text(name), {first, second}};
  }
  void window(OTF2_RmaWinRef id, OTF2_StringRef /*name*/, OTF2_CommRef comm,
              OTF2_RmaWinFlag /*flags*/) {
    all.windows[id] = comm;
  }

  void metric(OTF2_MetricMemberRef id, OTF2_StringRef name, OTF2_StringRef /*description*/,
              OTF2_MetricType /*type*/, OTF2_MetricMode mode, OTF2_Type type, OTF2_Base /*base*/,
              int64_t exponent, OTF2_StringRef /*unit*/) {
    Metric& own = all.metrics[id] = {text(name)};
    if (type == OTF2_TYPE_DOUBLE || exponent != 0) return;
    if (mode == OTF2_METRIC_ACCUMULATED_START) own.kind = Metric::Kind::counter;
    if ((mode & OTF2_METRIC_VALUE_MASK) == OTF2_METRIC_VALUE_ABSOLUTE)
      own.kind = Metric::Kind::value;
  }
  void metric_class(OTF2_MetricRef id, uint8_t count, const OTF2_MetricMemberRef* members,
                    OTF2_MetricOccurrence /*occurrence*/, OTF2_RecorderKind /*recorder*/) {
    words.metric_classes[id].assign(members, members + count);
  }
  void parameter(OTF2_ParameterRef id, OTF2_StringRef name, OTF2_ParameterType /*type*/) {
    const auto* known = std::ranges::find(parameter_names, text(name));
    if (known != parameter_names.end())
      words.parameters[id] = static_cast<Parameter>(known - parameter_names.begin());
  }
  void place(OTF2_SourceCodeLocationRef id, OTF2_StringRef file, uint32_t line) {
    all.places[id] = {text(file), static_cast<int>(line & INT32_MAX)};
  }
  void context(OTF2_CallingContextRef id, OTF2_RegionRef in, OTF2_SourceCodeLocationRef at,
               OTF2_CallingContextRef caller) {
    all.contexts[id] = {in, at, caller};
  }
  void generator(OTF2_InterruptGeneratorRef id, OTF2_StringRef /*name*/,
                 OTF2_InterruptGeneratorMode mode, OTF2_Base base, int64_t exponent,
                 uint64_t period) {
    const double seconds = static_cast<double>(period) * std::pow(base == OTF2_BASE_BINARY ? 2 : 10,
                                                                  static_cast<double>(exponent));
    if (mode == OTF2_INTERRUPT_GENERATOR_MODE_TIME && seconds < 1000)
      words.sample_periods[id] = std::llround(seconds * 1e9);
  }

  Definitions& all;
  Vocabulary& words;
  Definitions::ById<std::string> nodes;
};

template <auto member>
constexpr auto calling = [](void* self, auto... fields) {
  auto& reader = *static_cast<DefinitionReader*>(self);
  return reader.guard([&] { (reader.*member)(fields...); });
};

}  // namespace

void Archive::read_definitions() {
  const fs::path file = fs::path(anchor_).replace_extension(".def");
  check_end(file);
  const std::unique_ptr<OTF2_GlobalDefReaderCallbacks, void (*)(OTF2_GlobalDefReaderCallbacks*)>
      callbacks(OTF2_GlobalDefReaderCallbacks_New(), OTF2_GlobalDefReaderCallbacks_Delete);
#define WEFT_ON(Name, member)                                        \
  OTF2_GlobalDefReaderCallbacks_Set##Name##Callback(callbacks.get(), \
                                                    calling<&DefinitionReader::member>)
  WEFT_ON(ClockProperties, clock);
  WEFT_ON(String, string);
  WEFT_ON(SystemTreeNode, node);
  WEFT_ON(LocationGroup, process);
  WEFT_ON(Location, location);
  WEFT_ON(Region, region);
  WEFT_ON(Group, group);
  WEFT_ON(Comm, communicator);
  WEFT_ON(InterComm, intercommunicator);
  WEFT_ON(RmaWin, window);
  WEFT_ON(MetricMember, metric);
  WEFT_ON(MetricClass, metric_class);
  WEFT_ON(Parameter, parameter);
  WEFT_ON(SourceCodeLocation, place);
  WEFT_ON(CallingContext, context);
  WEFT_ON(InterruptGenerator, generator);
#undef WEFT_ON
  DefinitionReader own(definitions_, vocabulary_);
  OTF2_GlobalDefReader* reader = OTF2_Reader_GetGlobalDefReader(reader_.get());
  check(reader != nullptr, file);
  OTF2_Reader_RegisterGlobalDefCallbacks(reader_.get(), reader, callbacks.get(), &own);
  uint64_t count = 0, promised = 0;
  const OTF2_ErrorCode result = OTF2_Reader_ReadAllGlobalDefinitions(reader_.get(), reader, &count);
  own.rethrow();
  check(result == OTF2_SUCCESS, file);
  OTF2_Reader_GetNumberOfGlobalDefinitions(reader_.get(), &promised);
  if (count != promised)
    throw Refusal("{} is cut or another archive's: it has {} definitions, and {} says {}",
                  file.string(), count, anchor_.filename().string(), promised);
  if (vocabulary_.ticks_a_second == 0) throw Refusal("{} defines no clock", file.string());
}

}  // namespace weft::otf2
#endif
