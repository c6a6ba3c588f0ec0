// What all roles share: MPI's values in the trace's terms, and the shapes of simple roles.
#pragma once

#include "pmpi_wrappers/call.hpp"
#include "pmpi_wrappers/roles/statuses.hpp"
#include "tracer/events/mpi_constants.hpp"
#include "tracer/record/append.hpp"

namespace weft::pmpi::WEFT_ABI {

using record::append_fact;

template <class Handle>
uint64_t id_of(Handle handle) {
  if constexpr (std::is_pointer_v<Handle>) {
    return reinterpret_cast<uint64_t>(handle);
  } else {
    return static_cast<uint32_t>(handle);
  }
}

inline int32_t peer_of(int rank) {
  if (rank >= 0) [[likely]]
    return rank;
  return rank == MPI_ANY_SOURCE  ? mpi::any_peer
         : rank == MPI_PROC_NULL ? mpi::null_peer
         : rank == MPI_ROOT      ? mpi::root_here
                                 : mpi::no_peer;
}

inline int32_t tag_of(int tag) { return tag == MPI_ANY_TAG ? mpi::any_tag : tag; }

[[gnu::noinline]] inline int class_of(int error) {
  WEFT_PMPI(Error_class)(error, &error);
  return error;
}

// A message that was too long for its buffer has been received all the same.
inline bool has_received(int result) {
  return result == MPI_SUCCESS || class_of(result) == MPI_ERR_TRUNCATE;
}

inline event::Status status_of(const MPI_Status& status, int result) {
  return {peer_of(status.MPI_SOURCE), tag_of(status.MPI_TAG),
          result == MPI_SUCCESS ? count_in(status) : mpi::unknown_bytes};
}

// Only a request can be cancelled. MPICH's probes leave that flag as they find it.
inline event::Status status_of_request(const MPI_Status& status, int result) {
  event::Status found = status_of(status, result);
  if (result == MPI_SUCCESS && is_cancelled(status)) found.bytes = mpi::cancelled;
  return found;
}

// A role that has nothing to do after the call.
struct Done {
  static void after(const auto&... /*outcome*/) {}
};

// A role that acts after a call that succeeded. Only then are the arguments known to be valid, and
// so safe to query.
template <class Action>
struct OnSuccess {
  Action action;
  template <class... Out>
  void tell(int result, Out&... out) const {
    if (result == MPI_SUCCESS) action(out...);
  }
  void after(int result) const requires std::is_invocable_v<Action> { tell(result); }
  template <class Out>
  requires std::is_invocable_v<Action, Out&>
  void after(Out& out, int result) const { tell(result, out); }
};
template <class Action>
OnSuccess(Action) -> OnSuccess<Action>;

// A wrapper's room for its roles. It is apart from them so that they can stay in registers.
struct Stack {
  MPI_Request requests[few_requests];
  MPI_Status statuses[few_requests];
};

// Stands in for a status that the program ignores.
class OwnStatus {
 public:
  OwnStatus(MPI_Status*& status, Stack& stack)
      : status_(status == MPI_STATUS_IGNORE ? stack.statuses : status) {
    status = status_;
  }
  const MPI_Status& operator*() const { return *status_; }

 private:
  MPI_Status* status_;
};

// Counts and datatypes: each is one for all peers, or an array with one for each.
template <class Counts, class Types>
struct Data {
  Counts counts;
  Types types;

  int64_t count_for(int peer) const { return at(counts, peer); }
  MPI_Datatype type_for(int peer) const { return at(types, peer); }
  // One peer's, for all.
  auto only(int peer) const { return Data<int64_t, MPI_Datatype>{count_for(peer), type_for(peer)}; }
  bool lacks_an_array() const { return is_null(counts) || is_null(types); }

  int64_t bytes_for(int peer) const {
    const int64_t count = count_for(peer);
    MPI_Count size = 0;
    // Without elements, the datatype need not be valid.
    if (count > 0) WEFT_PMPI(Type_size_x)(type_for(peer), &size);
    return count * size;
  }

  int64_t bytes_for_all(int peers) const {
    if constexpr (!is_array<Counts>) return peers == 0 ? 0 : peers * bytes_for(0);
    int64_t total = 0;
    for (int peer = 0; peer < peers; ++peer) total += bytes_for(peer);
    return total;
  }

 private:
  template <class T>
  static constexpr bool is_array = std::is_pointer_v<T> && !std::is_same_v<T, MPI_Datatype>;

  template <class T>
  static bool is_null(T values) {
    return is_array<T> && values == T{};
  }

  template <class T>
  static auto at(T values, int peer) {
    if constexpr (is_array<T>) {
      return values[peer];
    } else {
      return values;
    }
  }
};
template <class Counts, class Types>
Data(Counts, Types) -> Data<Counts, Types>;

inline constexpr Data nothing{0, MPI_Datatype{}};

template <class Definition, class Handle>
auto Name(Handle handle, const char* name) {
  return OnSuccess{[=] { record::append(Definition{id_of(handle)}, name); }};
}

}  // namespace weft::pmpi::WEFT_ABI
