// The archive's part that turns a location's events into Records.
#ifdef WEFT_HAS_OTF2
#include <algorithm>

#include "emulator/read/otf2/archive.hpp"
#include "emulator/text/refusal.hpp"
#include "tracer/events/mpi_constants.hpp"

namespace weft::otf2 {
namespace {

using Kind = Record::Kind;

int64_t amount_of(uint64_t bytes) { return bytes > INT64_MAX ? 0 : static_cast<int64_t>(bytes); }

struct EventReader : Callbacks {
  EventReader(const Definitions& definitions, const Vocabulary& vocabulary,
              const std::function<void(const Record&)>& take)
      : all(definitions), words(vocabulary), take(take) {}

  void give(Record record) const {
    record.time = time;
    take(record);
  }

  // Score-P names a call's line by one type of attribute, and weft its path by another.
  void give_with_origin(Record record) const {
    for (uint32_t i = 0; i < OTF2_AttributeList_GetNumberOfElements(attributes); ++i) {
      OTF2_AttributeRef id = 0;
      OTF2_Type type = 0;
      OTF2_AttributeValue value{};
      OTF2_AttributeList_GetAttributeByIndex(attributes, i, &id, &type, &value);
      if (type == OTF2_TYPE_CALLING_CONTEXT) record.context = value.callingContextRef;
      if (type == OTF2_TYPE_SOURCE_CODE_LOCATION) record.place = value.sourceCodeLocationRef;
    }
    give(record);
  }

  Context context_of(OTF2_CallingContextRef id) const {
    return all.contexts.contains(id) ? all.contexts.at(id) : Context{};
  }

  void on_enter(OTF2_RegionRef region) const { give_with_origin({Kind::enter, region}); }
  void on_leave(OTF2_RegionRef region) const { give({Kind::leave, region}); }
  void on_context_enter(OTF2_CallingContextRef id, uint32_t /*distance*/) const {
    give({.kind = Kind::enter, .subject = context_of(id).region, .context = context_of(id).caller});
  }
  void on_context_leave(OTF2_CallingContextRef id) const {
    give({Kind::leave, context_of(id).region});
  }
  void on_sample(OTF2_CallingContextRef id, uint32_t /*distance*/,
                 OTF2_InterruptGeneratorRef generator) const {
    const auto period = words.sample_periods.find(generator);
    give({.kind = Kind::sample,
          .amount = period != words.sample_periods.end() ? period->second : 0,
          .context = id});
  }

  void give_message(Kind kind, uint32_t peer, OTF2_CommRef comm, uint32_t tag, uint64_t bytes,
                    uint64_t request) const {
    give({kind, peer, comm, static_cast<int32_t>(tag & INT32_MAX), amount_of(bytes), 0, request});
  }
  void on_send(uint32_t peer, OTF2_CommRef comm, uint32_t tag, uint64_t bytes) const {
    give_message(Kind::send, peer, comm, tag, bytes, 0);
  }
  void on_isend(uint32_t peer, OTF2_CommRef comm, uint32_t tag, uint64_t bytes, uint64_t id) const {
    give_message(Kind::send, peer, comm, tag, bytes, id + 1);
  }
  void on_recv(uint32_t peer, OTF2_CommRef comm, uint32_t tag, uint64_t bytes) const {
    give_message(Kind::receive, peer, comm, tag, bytes, 0);
  }
  void on_irecv(uint32_t peer, OTF2_CommRef comm, uint32_t tag, uint64_t bytes, uint64_t id) const {
    give_message(Kind::receive, peer, comm, tag, bytes, id + 1);
  }
  template <Kind kind>
  void on_request(uint64_t id) const {
    give({.kind = kind, .request = id + 1});
  }

  void on_icollective(OTF2_CollectiveOp operation, OTF2_CommRef comm, uint32_t root, uint64_t sent,
                      uint64_t received, uint64_t id) const {
    const int32_t peer = root == OTF2_COLLECTIVE_ROOT_NONE         ? mpi::no_peer
                         : root == OTF2_COLLECTIVE_ROOT_SELF       ? mpi::root_here
                         : root == OTF2_COLLECTIVE_ROOT_THIS_GROUP ? mpi::null_peer
                                                                   : static_cast<int32_t>(root);
    const auto* known = std::ranges::find(otf2_operations, operation, &Otf2Operation::number);
    give({.kind = Kind::collective,
          .subject = static_cast<uint32_t>(peer),
          .handle = comm,
          .amount = amount_of(sent),
          .received = amount_of(received),
          .request = id + 1,
          .text = known != otf2_operations.end() ? known->name : ""});
  }
  void on_collective(OTF2_CollectiveOp operation, OTF2_CommRef comm, uint32_t root, uint64_t sent,
                     uint64_t received) const {
    on_icollective(operation, comm, root, sent, received, UINT64_MAX);
  }

  void on_new_window(OTF2_RmaWinRef window) const { give({Kind::makes_window, undefined, window}); }
  void on_window_collective(OTF2_CollectiveOp /*operation*/, OTF2_RmaSyncLevel /*level*/,
                            OTF2_RmaWinRef window, uint32_t /*root*/, uint64_t /*sent*/,
                            uint64_t /*received*/) const {
    give({Kind::uses_window, undefined, window});
  }
  void on_group(OTF2_RmaSyncLevel /*level*/, OTF2_RmaWinRef window, OTF2_GroupRef group) const {
    give({Kind::synchronises_group, group, window});
  }
  void on_lock(OTF2_RmaWinRef window, uint32_t target, uint64_t /*lock*/,
               OTF2_LockType type) const {
    give({Kind::locks_window, target, window, 0, type == OTF2_LOCK_EXCLUSIVE ? 1 : 0});
  }
  template <class Unused>
  void on_target(OTF2_RmaWinRef window, uint32_t target, Unused /*unused*/) const {
    give({Kind::uses_window, target, window});
  }
  void on_put(OTF2_RmaWinRef window, uint32_t target, uint64_t bytes, uint64_t /*id*/) const {
    give({Kind::uses_window, target, window, 0, amount_of(bytes)});
  }
  void on_get(OTF2_RmaWinRef window, uint32_t target, uint64_t bytes, uint64_t /*id*/) const {
    give({Kind::uses_window, target, window, 0, 0, amount_of(bytes)});
  }
  void on_atomic(OTF2_RmaWinRef window, uint32_t target, OTF2_RmaAtomicType /*type*/, uint64_t sent,
                 uint64_t received, uint64_t /*id*/) const {
    give({Kind::uses_window, target, window, 0, amount_of(sent), amount_of(received)});
  }

  void on_metric(OTF2_MetricRef id, uint8_t count, const OTF2_Type* /*types*/,
                 const OTF2_MetricValue* values) const {
    const auto members = words.metric_classes.find(id);
    if (members == words.metric_classes.end() || members->second.size() != count)
      return give({.kind = Kind::other, .text = "metrics of other scopes than a thread"});
    for (size_t i = 0; i < count; ++i)
      give({.kind = Kind::metric, .subject = members->second[i], .amount = values[i].signed_int});
  }
  void on_parameter(OTF2_ParameterRef id, int64_t value) const {
    const auto known = words.parameters.find(id);
    if (known == words.parameters.end()) return give({.kind = Kind::other, .text = "parameters"});
    give_with_origin({.kind = known->second == Parameter::sample ? Kind::sample : Kind::parameter,
                      .subject = static_cast<uint32_t>(known->second),
                      .amount = value});
  }

  void on_fork(OTF2_Paradigm paradigm, uint32_t /*threads*/) const {
    if (paradigm == OTF2_PARADIGM_OPENMP) give({Kind::fork});
  }
  void on_join(OTF2_Paradigm paradigm) const {
    if (paradigm == OTF2_PARADIGM_OPENMP) give({Kind::join});
  }
  template <Kind kind>
  void on_mutex(OTF2_Paradigm paradigm, uint32_t lock, uint32_t /*order*/) const {
    give({.kind = paradigm == OTF2_PARADIGM_OPENMP ? kind : Kind::other,
          .subject = lock,
          .text = "locks outside OpenMP"});
  }
  void on_flush(OTF2_TimeStamp end) const {
    give({.kind = Kind::flush, .amount = words.time_of(end)});
  }
  void on_switch(OTF2_MeasurementMode mode) const {
    give({.kind = Kind::recording, .amount = mode == OTF2_MEASUREMENT_ON ? 1 : 0});
  }
  void on_program(OTF2_StringRef name, uint32_t count, const OTF2_StringRef* arguments) const {
    const auto text = [&](OTF2_StringRef id) {
      return words.strings.contains(id) ? words.strings.at(id) : "";
    };
    std::string command = text(name);
    const auto length = static_cast<int64_t>(command.size());
    for (uint32_t i = 0; i < count; ++i) command += " " + text(arguments[i]);
    give({.kind = Kind::program, .amount = length, .text = command});
  }

  const Definitions& all;
  const Vocabulary& words;
  const std::function<void(const Record&)>& take;
  int64_t time = 0;
  OTF2_AttributeList* attributes = nullptr;
};

OTF2_CallbackCode at_event(void* self, OTF2_TimeStamp ticks, OTF2_AttributeList* attributes,
                           const auto& work) {
  auto& reader = *static_cast<EventReader*>(self);
  reader.time = reader.words.time_of(ticks);
  reader.attributes = attributes;
  return reader.guard([&] { work(reader); });
}

template <auto member>
constexpr auto handled_by = [](OTF2_LocationRef, OTF2_TimeStamp ticks, uint64_t, void* self,
                               OTF2_AttributeList* attributes, auto... fields) {
  return at_event(self, ticks, attributes,
                  [&](EventReader& reader) { (reader.*member)(fields...); });
};

// The records that are not named only repeat what those around them say.
void set_callbacks(OTF2_EvtReaderCallbacks* callbacks) {
#define WEFT_ON(Name, ...) \
  OTF2_EvtReaderCallbacks_Set##Name##Callback(callbacks, handled_by<&EventReader::__VA_ARGS__>)
  WEFT_ON(Enter, on_enter);
  WEFT_ON(Leave, on_leave);
  WEFT_ON(CallingContextEnter, on_context_enter);
  WEFT_ON(CallingContextLeave, on_context_leave);
  WEFT_ON(CallingContextSample, on_sample);
  WEFT_ON(MpiSend, on_send);
  WEFT_ON(MpiIsend, on_isend);
  WEFT_ON(MpiRecv, on_recv);
  WEFT_ON(MpiIrecv, on_irecv);
  WEFT_ON(MpiIrecvRequest, on_request<Kind::post>);
  WEFT_ON(MpiIsendComplete, on_request<Kind::ends_send>);
  WEFT_ON(MpiRequestCancelled, on_request<Kind::cancelled>);
  WEFT_ON(NonBlockingCollectiveRequest, on_request<Kind::begins_collective>);
  WEFT_ON(NonBlockingCollectiveComplete, on_icollective);
  WEFT_ON(MpiCollectiveEnd, on_collective);
  WEFT_ON(RmaWinCreate, on_new_window);
  WEFT_ON(RmaCollectiveEnd, on_window_collective);
  WEFT_ON(RmaGroupSync, on_group);
  WEFT_ON(RmaRequestLock, on_lock);
  WEFT_ON(RmaAcquireLock, on_lock);
  WEFT_ON(RmaReleaseLock, on_target<uint64_t>);
  WEFT_ON(RmaSync, on_target<OTF2_RmaSyncType>);
  WEFT_ON(RmaPut, on_put);
  WEFT_ON(RmaGet, on_get);
  WEFT_ON(RmaAtomic, on_atomic);
  WEFT_ON(Metric, on_metric);
  WEFT_ON(ParameterInt, on_parameter);
  WEFT_ON(ThreadFork, on_fork);
  WEFT_ON(ThreadJoin, on_join);
  WEFT_ON(ThreadAcquireLock, on_mutex<Kind::acquires_lock>);
  WEFT_ON(ThreadReleaseLock, on_mutex<Kind::releases_lock>);
  WEFT_ON(BufferFlush, on_flush);
  WEFT_ON(MeasurementOnOff, on_switch);
  WEFT_ON(ProgramBegin, on_program);
#undef WEFT_ON
#define WEFT_UNUSED(Name, what)                                                              \
  OTF2_EvtReaderCallbacks_Set##Name##Callback(                                               \
      callbacks, [](OTF2_LocationRef, OTF2_TimeStamp ticks, uint64_t, void* self, auto...) { \
        return at_event(self, ticks, nullptr, [](EventReader& reader) {                      \
          reader.give({.kind = Kind::other, .text = (what)});                                \
        });                                                                                  \
      })
  WEFT_UNUSED(ProgramEnd, "");
  WEFT_UNUSED(Unknown, "records of a newer OTF2");
  WEFT_UNUSED(ParameterString, "parameters");
  WEFT_UNUSED(ParameterUnsignedInt, "parameters");
  WEFT_UNUSED(IoOperationBegin, "the files and sizes of I/O operations");
  WEFT_UNUSED(ThreadTaskCreate, "the making of tasks");
  WEFT_UNUSED(ThreadCreate, "the making of threads");
  WEFT_UNUSED(OmpFork, "OpenMP's forks in the records of OTF2 1.1");
#undef WEFT_UNUSED
}

}  // namespace

void Archive::read_events(const Location& location,
                          const std::function<void(const Record&)>& take) {
  const fs::path file = file_of(location, ".evt");
  if (location.events == 0 && !fs::exists(file)) return;
  check_end(file);
  const std::unique_ptr<OTF2_EvtReaderCallbacks, void (*)(OTF2_EvtReaderCallbacks*)> callbacks(
      OTF2_EvtReaderCallbacks_New(), OTF2_EvtReaderCallbacks_Delete);
  set_callbacks(callbacks.get());
  EventReader own(definitions_, vocabulary_, take);
  OTF2_EvtReader* reader = OTF2_Reader_GetEvtReader(reader_.get(), location.id);
  check(reader != nullptr, file);
  OTF2_Reader_RegisterEvtCallbacks(reader_.get(), reader, callbacks.get(), &own);
  uint64_t count = 0;
  const OTF2_ErrorCode result = OTF2_Reader_ReadAllLocalEvents(reader_.get(), reader, &count);
  own.rethrow();
  check(result == OTF2_SUCCESS, file);
  OTF2_Reader_CloseEvtReader(reader_.get(), reader);
  // Some writers leave the number at 0.
  if (location.events != 0 && count != location.events)
    throw Refusal("{} is cut or another archive's: it has {} events, and its definition says {}",
                  file.string(), count, location.events);
}

}  // namespace weft::otf2
#endif
