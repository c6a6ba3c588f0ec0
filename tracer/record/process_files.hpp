// The names of a process's files, and the one way to them.
//
// A path proves nothing: the folder may have been removed or moved, and another job may now write
// under the same names. So every name is looked up in the run's folder itself, held open.
#pragma once

#include <sys/stat.h>

#include <climits>
#include <mutex>

#include "tracer/format/layout.hpp"
#include "tracer/record/run_folder.hpp"

namespace weft::record {

struct FileName {
  FileName(const std::string& stem, int thread, std::string_view suffix);
  char text[NAME_MAX + 1];
};

// What follows the thread's number in a file's name.
struct Suffix {
  explicit Suffix(std::string_view fixed = format::stream_suffix) {
    fixed.copy(text, sizeof text - 1);
  }
  char text[32] = {};
};

// Any thread may use it. Failures throw std::system_error. What a thread calls to open, write and
// close its stream allocates no memory.
class ProcessFiles {
 public:
  // How the process stands to the others that have its launch's key.
  enum class Role { alone, helper, rank };

  ProcessFiles(std::string trace_folder, Launch launch, Role role);

  // A helper takes its rank's place and name, with the files that it has.
  void become_rank();
  void remove_notes();
  void open_run_to(const Launch& spawned);

  // Threads count from 0.
  Descriptor create_stream(int thread, uint64_t stream_id);

  // These throw nothing: a descriptor that is not open comes with errno.
  Descriptor reopen(int thread, std::string_view suffix, uint64_t stream_id);
  Descriptor create(int thread, std::string_view suffix);
  void remove(int thread, std::string_view suffix);
  // The process's own files go by its first thread. Segments come and go in order.
  uint64_t first_stream_id() const { return first_stream_id_; }
  Suffix add_segment(uint32_t number);
  void remove_segment(uint32_t number);
  Descriptor open_beside_run(const std::string& name);  // A folder, made if need be.
  FileName name_of(int thread, std::string_view suffix);
  // A signal handler may call them while it holds this, and so never waits.
  std::unique_lock<std::recursive_mutex> try_hold() { return {mutex_, std::try_to_lock}; }

  std::string path_of(int thread, std::string_view suffix);  // For messages.

 private:
  void join();
  int find_folder();  // Or -1, with errno.
  int folder();

  std::recursive_mutex mutex_;
  const std::string trace_folder_;
  const Launch launch_;
  Role role_;
  int turn_ = 0, threads_ = 0;
  uint32_t segments_begin_ = 0, segments_end_ = 0;
  RunFolder run_;
  struct stat identity_ {};
  std::string stem_;
  Descriptor claim_;  // The first stream's file, which keeps a later launch with the same key out.
  uint64_t first_stream_id_ = 0;
};

}  // namespace weft::record
