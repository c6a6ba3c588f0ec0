// How a run's jobs, ranks, threads and communicators appear in Paraver's object model.
#pragma once

#include "emulator/mpi/run.hpp"

namespace weft {

// A job is an application, a rank a task, and a loom a node with a CPU for each of its threads.
class MpiLayout {
 public:
  explicit MpiLayout(const mpi::Run& run);

  // ":cpu:application:task:thread"; empty for a thread of a process that has no rank.
  const std::string& object(ThreadId thread) const { return objects_[thread]; }
  // The header from its resources on, and the lines of the communicators.
  std::string header() const;
  std::string row_file() const;

 private:
  struct Task {
    std::vector<ThreadId> threads;  // None for a rank that is not in the trace.
  };

  std::string communicator_lines() const;

  const mpi::Run& run_;
  std::map<int32_t, std::vector<Task>> jobs_;
  std::map<int32_t, size_t> application_of_job_;
  std::vector<std::string> objects_;
};

}  // namespace weft
