#include "pmpi_wrappers/roles/datatypes.hpp"

namespace weft::pmpi::WEFT_ABI {

void define_type(MPI_Datatype type, std::string_view name) {
  if (type == MPI_Datatype{} || type == MPI_DATATYPE_NULL) return;
  MPI_Count size = 0, lower_bound = 0, extent = 0;
  WEFT_PMPI(Type_size_x)(type, &size);
  WEFT_PMPI(Type_get_extent_x)(type, &lower_bound, &extent);
  record::append(event::NewType{id_of(type), size, extent}, name);
}

void define_predefined_types() {
  // The optional ones exist in Open MPI only where its Fortran compiler had them.
  // clang-format off
  const MPI_Datatype types[] = {
      MPI_BYTE, MPI_PACKED, MPI_CHAR, MPI_SIGNED_CHAR, MPI_UNSIGNED_CHAR, MPI_WCHAR, MPI_SHORT,
      MPI_UNSIGNED_SHORT, MPI_INT, MPI_UNSIGNED, MPI_LONG, MPI_UNSIGNED_LONG, MPI_LONG_LONG,
      MPI_UNSIGNED_LONG_LONG, MPI_FLOAT, MPI_DOUBLE, MPI_LONG_DOUBLE, MPI_C_BOOL, MPI_INT8_T,
      MPI_INT16_T, MPI_INT32_T, MPI_INT64_T, MPI_UINT8_T, MPI_UINT16_T, MPI_UINT32_T,
      MPI_UINT64_T, MPI_AINT, MPI_OFFSET, MPI_COUNT, MPI_C_COMPLEX, MPI_C_FLOAT_COMPLEX,
      MPI_C_DOUBLE_COMPLEX, MPI_C_LONG_DOUBLE_COMPLEX, MPI_FLOAT_INT, MPI_DOUBLE_INT,
      MPI_LONG_INT, MPI_SHORT_INT, MPI_2INT, MPI_LONG_DOUBLE_INT, MPI_CXX_BOOL,
      MPI_CXX_FLOAT_COMPLEX, MPI_CXX_DOUBLE_COMPLEX, MPI_CXX_LONG_DOUBLE_COMPLEX, MPI_CHARACTER,
      MPI_LOGICAL, MPI_INTEGER, MPI_REAL, MPI_DOUBLE_PRECISION, MPI_COMPLEX, MPI_DOUBLE_COMPLEX,
      MPI_2INTEGER, MPI_2REAL, MPI_2DOUBLE_PRECISION, MPI_INTEGER1, MPI_INTEGER2, MPI_INTEGER4,
      MPI_INTEGER8, MPI_REAL4, MPI_REAL8, MPI_COMPLEX8, MPI_COMPLEX16,
#ifdef MPI_INTEGER16
      MPI_INTEGER16,
#endif
#ifdef MPI_REAL16
      MPI_REAL16,
#endif
#ifdef MPI_COMPLEX32
      MPI_COMPLEX32,
#endif
#ifdef MPI_LOGICAL8
      MPI_LOGICAL1, MPI_LOGICAL2, MPI_LOGICAL4, MPI_LOGICAL8,
#endif
  };
  // clang-format on
  for (MPI_Datatype type : types) {
    char name[MPI_MAX_OBJECT_NAME] = {};
    int length = 0;
    if (type == MPI_Datatype{} || type == MPI_DATATYPE_NULL) continue;
    WEFT_PMPI(Type_get_name)(type, name, &length);
    define_type(type, name);
  }
}

void define_contents(MPI_Datatype whole, const MPI_Datatype* parts) {
  int combiner = 0;
#if MPI_VERSION >= 4 && !defined(OPEN_MPI)
  MPI_Count integers = 0, addresses = 0, counts = 0, types = 0;
  WEFT_PMPI(Type_get_envelope_c)(whole, &integers, &addresses, &counts, &types, &combiner);
#else
  int integers = 0, addresses = 0, types = 0;
  WEFT_PMPI(Type_get_envelope)(whole, &integers, &addresses, &types, &combiner);
#endif
  for (MPI_Datatype part : std::span(parts, types)) define_type(part);
}

}  // namespace weft::pmpi::WEFT_ABI
