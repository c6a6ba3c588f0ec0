// How each launcher is made to give its ranks the tracer, whatever else it is told to export.
#pragma once

#include <span>
#include <string>

namespace weft::launchers {

struct Invocation {
  const char* name;        // argv[0], or the script.
  std::span<char*> words;  // Those after it.
};

// Whether an mpiexec that is not known to be Hydra has Hydra's options for the environment.
bool has_hydras_options(const Invocation& launcher);

// These may start the launcher again, and then do not return.
void prepare_hydra(const Invocation& launcher);
void prepare_prrte(const Invocation& launcher);  // Open MPI 5's mpirun, prterun and prun.

void prepare_orterun(const Invocation& launcher);  // Open MPI 4's mpirun.
void prepare_srun(const Invocation& launcher);

// For prte and orted, which are no launch of their own.
void prepare_open_mpi_daemon(const Invocation& daemon);

}  // namespace weft::launchers
