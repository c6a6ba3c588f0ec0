// How the tracer tells what a machine has. `weft doctor` asks the same questions.
#pragma once

#include <string_view>

namespace weft::platform {

constexpr const char* clock_source_file =
    "/sys/devices/system/clocksource/clocksource0/current_clocksource";
#if defined(__x86_64__)
constexpr std::string_view counter_source = "tsc";
#else
constexpr std::string_view counter_source = "arch_sys_counter";
#endif

// The library that defines this is the MPI. Some tools define PMPI_Init, but none this.
constexpr const char* mpi_mark = "PMPI_Comm_rank";

struct Abi {
  const char *name, *title;
};
inline constexpr Abi openmpi{"openmpi", "Open MPI"};
inline constexpr Abi mpich{"mpich", "MPICH"};
inline constexpr Abi standard{"standard", "the standard ABI of MPI 5"};
inline constexpr const Abi* abis[] = {&openmpi, &mpich, &standard};

// `find` gives the address of a symbol that the MPI's library itself defines. Null for another ABI.
const Abi* abi_of(std::string_view library, auto find) {
  // Libraries with an ABI of their own may have this function too, and give -1. The drafts of the
  // standard ABI had other constants, and no MPI_Comm_toint.
  int major = 0, minor = 0;
  const auto ask = reinterpret_cast<int (*)(int*, int*)>(find("PMPI_Abi_get_version"));
  if (ask != nullptr && ask(&major, &minor) == 0 && major > 0)
    return major == 1 && find("PMPI_Comm_toint") != nullptr ? &standard : nullptr;
  if (library.substr(library.rfind('/') + 1).find("_abi") != library.npos) return nullptr;
  if (find("ompi_mpi_comm_world") != nullptr) return &openmpi;
  if (find("MPIR_Dup_fn") != nullptr) return &mpich;  // Its MPI_DUP_FN.
  return nullptr;
}

}  // namespace weft::platform
