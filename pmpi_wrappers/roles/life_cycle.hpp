// The roles of the calls that start and end MPI.
#pragma once

#include "pmpi_wrappers/control.hpp"
#include "pmpi_wrappers/roles/facts.hpp"

namespace weft::pmpi::WEFT_ABI {

bool world_is_running();
void notice_unseen_end();
// Records the rank and the rest of what MPI_Init makes known.
void describe_world();

struct StartWorld {
  static void after(int result) {
    if (result == MPI_SUCCESS) describe_world();
  }
};

struct StartSession {
  MPI_Session* session;
  void after(int result) const;
};

inline auto Control(int level) {
  return OnSuccess{[=] { control(level); }};
}

class Finalize {
 public:
  explicit Finalize(const MPI_Session* session);  // Null for the world model.
  void after(int result) const;

 private:
  bool is_last_;
};

struct Abort {
  Abort();
  static void after(int /*result*/) {}
};

}  // namespace weft::pmpi::WEFT_ABI
