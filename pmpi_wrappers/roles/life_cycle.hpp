// The roles of the calls that start and end MPI.
#pragma once

#include "pmpi_wrappers/control.hpp"
#include "pmpi_wrappers/roles/facts.hpp"

namespace weft::pmpi::WEFT_ABI {

// Records the rank and the rest of what MPI_Init makes known.
void describe_world();

struct StartWorld {
  static void after(int result) {
    if (result == MPI_SUCCESS) describe_world();
  }
};

// Open MPI 5 has sessions, but gives its MPI_VERSION as 3.
#ifdef MPI_SESSION_NULL
struct StartSession {
  MPI_Session* session;
  void after(int result) const;
};
#endif

inline auto Control(int level) {
  return OnSuccess{[=] { control(level); }};
}

struct Finalize {
  Finalize();
  static void after(int result);
};

struct Abort {
  Abort();
  static void after(int /*result*/) {}
};

}  // namespace weft::pmpi::WEFT_ABI
