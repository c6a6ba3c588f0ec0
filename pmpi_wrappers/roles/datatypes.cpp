#include "pmpi_wrappers/roles/datatypes.hpp"

namespace weft::pmpi::WEFT_ABI {
namespace {

struct Predefined {
  char name[28], openmpi_object[36];
  uint32_t mpich_handle, standard_handle;
  uint8_t size, extent;
  bool is_default_kind;
};

constexpr Predefined predefined_types[] = {
#define WEFT_TYPE(name, size, extent, openmpi, mpich, standard) \
  {#name, "ompi_mpi_" #openmpi, mpich, standard, size, extent, false},
#define WEFT_DEFAULT_KIND(name, size, openmpi, mpich, standard) \
  {#name, "ompi_mpi_" #openmpi, mpich, standard, size, size, true},
#include "pmpi_wrappers/roles/predefined_types.def"
#undef WEFT_TYPE
#undef WEFT_DEFAULT_KIND
};

#if defined(OPEN_MPI)
MPI_Datatype handle_of(const Predefined& type) {
  return static_cast<MPI_Datatype>(mpi_object(type.openmpi_object));
}
bool can_ask_for_default_kinds() { return true; }
#elif defined(MPICH)
MPI_Datatype handle_of(const Predefined& type) {
  return static_cast<MPI_Datatype>(type.mpich_handle);
}
bool can_ask_for_default_kinds() { return false; }
#else
MPI_Datatype handle_of(const Predefined& type) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the standard's handles are small numbers.
  return reinterpret_cast<MPI_Datatype>(uintptr_t{type.standard_handle});
}

// The library has this information once it knows Fortran's types.
bool can_ask_for_default_kinds() {
  MPI_Info info = MPI_INFO_NULL;
  if (WEFT_PMPI(Abi_get_fortran_info) != nullptr) WEFT_PMPI(Abi_get_fortran_info)(&info);
  if (info == MPI_INFO_NULL) return false;
  WEFT_PMPI(Info_free)(&info);
  return true;
}
#endif

}  // namespace

void define_type(MPI_Datatype type, std::string_view name) {
  if (type == MPI_Datatype{} || type == MPI_DATATYPE_NULL) return;
  MPI_Count size = 0, lower_bound = 0, extent = 0;
  WEFT_PMPI(Type_size_x)(type, &size);
  WEFT_PMPI(Type_get_extent_x)(type, &lower_bound, &extent);
  record::append(event::NewType{id_of(type), size, extent}, name);
}

void note_bounds(MPI_Datatype type) {
  if (type == MPI_Datatype{} || type == MPI_DATATYPE_NULL) return;
  MPI_Count begin = 0, length = 0;
  WEFT_PMPI(Type_get_true_extent_x)(type, &begin, &length);
  append_fact(event::TypeBounds{begin, length});
}

void define_predefined_types() {
  const bool asks_for_kinds = can_ask_for_default_kinds();
  for (const Predefined& type : predefined_types) {
    MPI_Datatype handle = handle_of(type);
    if (handle == MPI_Datatype{}) continue;
    if (type.is_default_kind && asks_for_kinds) {
      define_type(handle, type.name);
    } else {
      record::append(event::NewType{id_of(handle), type.size, type.extent}, type.name);
    }
  }
}

// A type that was built with large counts answers only the large-count query, which is MPI 4's.
void define_contents(MPI_Datatype whole, const MPI_Datatype* parts) {
  int combiner = 0;
  MPI_Count types = 0;
  if (WEFT_PMPI(Type_get_envelope_c) != nullptr) {
    MPI_Count integers = 0, addresses = 0, counts = 0;
    WEFT_PMPI(Type_get_envelope_c)(whole, &integers, &addresses, &counts, &types, &combiner);
  } else {
    int integers = 0, addresses = 0, few_types = 0;
    WEFT_PMPI(Type_get_envelope)(whole, &integers, &addresses, &few_types, &combiner);
    types = few_types;
  }
  for (MPI_Datatype part : std::span(parts, types)) define_type(part);
}

}  // namespace weft::pmpi::WEFT_ABI
