// Checks that a process's threads keep to the thread level that MPI has granted.
#pragma once

#include "emulator/analysis/inspect/problems.hpp"

namespace weft {

class ThreadLevels {
 public:
  ThreadLevels(const Wording& wording, Problems& problems)
      : wording_(wording), problems_(problems), processes_(wording.trace.processes.ids()) {}

  void start(ThreadId thread, mpi::ThreadLevel level) {
    processes_[wording_.trace.owner_of(thread)] = {thread, level};
  }
  void begin(const mpi::Call& call);
  void end(const mpi::Call& call);

 private:
  struct Granted {
    ThreadId main = no_thread;  // Until MPI has started.
    mpi::ThreadLevel level{};
    std::optional<mpi::Call> inside;
  };

  const Wording& wording_;
  Problems& problems_;
  Table<ProcessId, Granted> processes_;
};

}  // namespace weft
