// Reads the header and the records of a .prv or .prv.gz.
#pragma once

#include <zlib.h>

#include "emulator/trace/trace.hpp"

namespace weft {

class ParaverFile {
 public:
  explicit ParaverFile(const fs::path& path);

  // The next line that is a record or a communicator: its first character, and the numbers after
  // it. The character is 0 at the end.
  char next(std::vector<int64_t>& numbers, Anomalies& anomalies);
  std::string place() const { return fmt::format("{}:{}", path_.string(), line_number_); }

  struct Task {
    int32_t application, threads, node;
  };
  std::vector<Task> tasks;      // Of all applications.
  int64_t duration = 0;         // In ns.
  int64_t unit = 1;             // Of the records' times, in ns.
  bool is_from_cutter = false;  // Paraver's cutter says so in a comment.

 private:
  bool read_block();
  bool read_line();
  void read_header();

  fs::path path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
  std::string block_, line_;
  size_t at_ = 0;  // In the block.
  uint64_t line_number_ = 0;
  bool is_whole_line_ = true;
};

}  // namespace weft
