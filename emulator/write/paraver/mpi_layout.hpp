// How a run's jobs, ranks, threads and communicators appear in Paraver's object model.
#pragma once

#include "emulator/mpi/run.hpp"
#include "emulator/trace/selection.hpp"
#include "emulator/write/paraver/prv_file.hpp"

namespace weft {

// A job is an application, a rank a task, and a loom a node with a CPU for each of its threads.
// Only the chosen ranks have rows.
class MpiLayout {
 public:
  MpiLayout(const mpi::Run& run, const Selection& selection);

  // ":cpu:application:task:thread"; empty for a thread of a process that has no row.
  const std::string& object(ThreadId thread) const { return objects_[thread]; }
  std::string header() const;  // From its resources on.
  // Their lines must follow the header. All the file's workers call this.
  void write_communicators(PrvFile& file, Workers& workers = Workers::alone()) const;
  std::string row_file() const;

 private:
  struct Task {
    int32_t rank_in_job;
    Rank rank;
    std::vector<ThreadId> threads;  // None for a rank that is not in the trace.
  };

  // A block of lines at a time.
  void list_communicators(const std::function<void(std::string_view)>& take) const;

  const mpi::Run& run_;
  const Selection& selection_;
  std::map<int32_t, std::vector<Task>> jobs_;
  std::map<int32_t, size_t> application_of_job_;
  std::vector<int32_t> task_of_process_;  // From 1; 0 for none.
  std::vector<ThreadId> cpus_;
  std::map<uint32_t, size_t> node_of_loom_;
  std::vector<std::string> objects_;
};

}  // namespace weft
