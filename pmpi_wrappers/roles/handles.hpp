// The roles that follow handles from their making to their freeing.
#pragma once

#include "pmpi_wrappers/roles/facts.hpp"

namespace weft::pmpi::WEFT_ABI {

// Some of the communicators, groups and windows that MPI is known to accept. A query about any
// other could raise an error that is the program's own call's to raise.
class LiveHandles {
 public:
  bool has(mpi::Object kind, auto handle) const {
    const uint64_t key = key_of(kind, handle);
    return keys_[place_of(key)].load(std::memory_order_relaxed) == key;
  }
  void add(mpi::Object kind, auto handle) { put(key_of(kind, handle), key_of(kind, handle)); }
  void remove(mpi::Object kind, auto handle) { put(key_of(kind, handle), 0); }
  void clear() {
    for (std::atomic<uint64_t>& key : keys_) key.store(0, std::memory_order_relaxed);
  }

 private:
  // MPICH's handles of all kinds have one C type. No key is 0.
  static uint64_t key_of(mpi::Object kind, auto handle) {
    return id_of(handle) | (static_cast<uint64_t>(kind) + 1) << 60;
  }
  static size_t place_of(uint64_t key) { return key * 0x9e3779b97f4a7c15 >> 55; }
  void put(uint64_t key, uint64_t value) {
    keys_[place_of(key)].store(value, std::memory_order_relaxed);
  }

  std::array<std::atomic<uint64_t>, 512> keys_{};
};
inline constinit LiveHandles live_handles;

// For facts that take queries. They go in before the call where that is safe, so that a call which
// never returns still has them, and else after its success.
auto as_early_as_is_safe(bool is_safe, auto record, auto on_late_success) {
  if (is_safe) record();
  return OnSuccess{[=] {
    if (is_safe) return;
    record();
    on_late_success();
  }};
}

auto as_early_as_is_safe(MPI_Comm comm, auto record) {
  return as_early_as_is_safe(live_handles.has(mpi::Object::communicator, comm), record,
                             [=] { live_handles.add(mpi::Object::communicator, comm); });
}

inline auto Usable(const MPI_Comm* comm) {
  return OnSuccess{[=] {
    if (*comm != MPI_COMM_NULL) live_handles.add(mpi::Object::communicator, *comm);
  }};
}

inline auto NewGroup(const MPI_Group* group) {
  return OnSuccess{[=] {
    if (*group == MPI_GROUP_EMPTY || *group == MPI_GROUP_NULL) return;
    live_handles.add(mpi::Object::group, *group);
    append_fact(event::Made{id_of(*group), static_cast<uint32_t>(mpi::Object::group)});
  }};
}

inline auto NewOperator(const MPI_Op* made) {
  return OnSuccess{[=] {
    append_fact(event::Made{id_of(*made), static_cast<uint32_t>(mpi::Object::reduction)});
  }};
}

// Before the call, after which another thread may get the same handle.
Done Free(mpi::Object kind, const auto* handle) {
  if (handle == nullptr) return {};
  live_handles.remove(kind, *handle);
  append_fact(event::Free{id_of(*handle), static_cast<uint32_t>(kind)});
  return {};
}

inline void define_predefined_handles() {
  using enum mpi::Object;
  const auto define = [](mpi::Object kind, auto handle, std::string_view name) {
    record::append(event::Predefined{id_of(handle), static_cast<uint32_t>(kind)}, name);
  };
#define WEFT_DEFINE(kind, handle) define(kind, handle, #handle)
  WEFT_DEFINE(communicator, MPI_COMM_NULL);
  WEFT_DEFINE(datatype, MPI_DATATYPE_NULL);
  WEFT_DEFINE(window, MPI_WIN_NULL);
  WEFT_DEFINE(file, MPI_FILE_NULL);
  WEFT_DEFINE(reduction, MPI_OP_NULL);
  WEFT_DEFINE(reduction, MPI_SUM);
  WEFT_DEFINE(reduction, MPI_MIN);
  WEFT_DEFINE(reduction, MPI_MAX);
  WEFT_DEFINE(reduction, MPI_PROD);
  WEFT_DEFINE(reduction, MPI_BAND);
  WEFT_DEFINE(reduction, MPI_BOR);
  WEFT_DEFINE(reduction, MPI_BXOR);
  WEFT_DEFINE(reduction, MPI_LAND);
  WEFT_DEFINE(reduction, MPI_LOR);
  WEFT_DEFINE(reduction, MPI_LXOR);
  WEFT_DEFINE(reduction, MPI_MINLOC);
  WEFT_DEFINE(reduction, MPI_MAXLOC);
  WEFT_DEFINE(reduction, MPI_REPLACE);
  WEFT_DEFINE(reduction, MPI_NO_OP);
#undef WEFT_DEFINE
}

}  // namespace weft::pmpi::WEFT_ABI
