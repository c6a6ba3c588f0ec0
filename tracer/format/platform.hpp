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

struct Abi {
  const char *name, *title;
  const char* mark;  // A symbol that only its libraries have.
};
inline constexpr Abi openmpi{"openmpi", "Open MPI", "ompi_mpi_comm_world"};
inline constexpr Abi mpich{"mpich", "MPICH", "MPIR_Dup_fn"};  // Its MPI_DUP_FN.
inline constexpr Abi abis[] = {openmpi, mpich};

// Both can also be built with the ABI of MPI 5, as libmpi_abi.
constexpr bool has_standard_abi(std::string_view library) {
  return library.substr(library.rfind('/') + 1).find("_abi") != std::string_view::npos;
}

}  // namespace weft::platform
