#ifdef WEFT_HAS_OTF2
#include "emulator/write/export/otf2_records.hpp"

#include "emulator/read/otf2/library.hpp"
#include "emulator/write/export/otf2_events.hpp"

namespace weft {
namespace {

OTF2_CollectiveOp operation_of(mpi::Function function) {
  const std::string_view name = mpi::semantics_of(function).operation;
  return std::ranges::find(otf2_operations, name, &Otf2Operation::name)->number;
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

uint32_t root_of(int32_t root) {
  if (root >= 0) return root;
  if (root == mpi::root_here) return OTF2_COLLECTIVE_ROOT_SELF;
  return root == mpi::null_peer ? OTF2_COLLECTIVE_ROOT_THIS_GROUP : OTF2_COLLECTIVE_ROOT_NONE;
}

OTF2_RegionRole role_of(Construct construct) {
  switch (construct) {
    case Construct::parallel:
      return OTF2_REGION_ROLE_PARALLEL;
    case Construct::end_parallel:
      return OTF2_REGION_ROLE_IMPLICIT_BARRIER;
    case Construct::barrier:
      return OTF2_REGION_ROLE_BARRIER;
    case Construct::critical:
    case Construct::end_critical:
      return OTF2_REGION_ROLE_CRITICAL;
    default:
      return OTF2_REGION_ROLE_WRAPPER;
  }
}

}  // namespace

OTF2_ErrorCode write_otf2_event(OTF2_EvtWriter* writer, OTF2_AttributeList* attributes,
                                const Otf2Teams& teams, const Otf2Event& event,
                                const Otf2Event::Arguments& arguments) {
  using enum Otf2Event::Kind;
  const auto& [time, kind, subject, context] = event;
  const auto& [request, bytes, bytes_in, comm, tag] = arguments;
  const auto function = static_cast<mpi::Function>(subject);
  if ((kind == enter || kind == parameter) && context != Otf2Event::no_context)
    OTF2_AttributeList_AddCallingContextRef(attributes, path_attribute, context);
  switch (kind) {
    case parameter:
      return OTF2_EvtWriter_ParameterInt(writer, attributes, time, subject, bytes);
    case enter:
      return OTF2_EvtWriter_Enter(writer, attributes, time, subject);
    case leave:
      return OTF2_EvtWriter_Leave(writer, nullptr, time, subject);
    case fork:
      return OTF2_EvtWriter_ThreadFork(writer, nullptr, time, OTF2_PARADIGM_OPENMP,
                                       teams.size_of(subject));
    case join:
      return OTF2_EvtWriter_ThreadJoin(writer, nullptr, time, OTF2_PARADIGM_OPENMP);
    case team_begin:
      return OTF2_EvtWriter_ThreadTeamBegin(writer, nullptr, time, teams.comm_of(subject));
    case team_end:
      return OTF2_EvtWriter_ThreadTeamEnd(writer, nullptr, time, teams.comm_of(subject));
    case acquire_lock:
      return OTF2_EvtWriter_ThreadAcquireLock(writer, nullptr, time, OTF2_PARADIGM_OPENMP, subject,
                                              context);
    case release_lock:
      return OTF2_EvtWriter_ThreadReleaseLock(writer, nullptr, time, OTF2_PARADIGM_OPENMP, subject,
                                              context);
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

Otf2Definition definition_of(const Otf2Region& region, const Outline& outline) {
  const auto [function, site] = region.point;
  if (is_mpi(function))
    return {std::string(name_of(function)), "MPI", role_of(function), OTF2_PARADIGM_MPI};
  if (!region.is_construct())
    return {region.label != no_label ? outline.labels[region.label] : "(thread)", "",
            OTF2_REGION_ROLE_CODE, OTF2_PARADIGM_USER};
  const OTF2_RegionRole role = role_of(construct_of(function));
  std::string name(role == OTF2_REGION_ROLE_IMPLICIT_BARRIER ? "omp implicit barrier"
                                                             : name_of(function));
  if (role != OTF2_REGION_ROLE_WRAPPER) name = "!$" + name;
  if (site != no_site) name += " @" + outline.sites[site].place;
  return {name, "OMP", role, OTF2_PARADIGM_OPENMP};
}

}  // namespace weft
#endif
