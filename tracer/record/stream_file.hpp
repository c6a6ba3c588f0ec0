// The file that a thread's chunks are appended to.
#pragma once

#include <initializer_list>

#include "tracer/format/record.hpp"
#include "tracer/record/process_files.hpp"

namespace weft::record {

// Every failure throws std::system_error.
class StreamFile {
 public:
  StreamFile(ProcessFiles& files, int thread, uint64_t stream_id);
  StreamFile(const StreamFile&) = delete;
  StreamFile& operator=(const StreamFile&) = delete;
  ~StreamFile() { release(); }

  void append(std::initializer_list<Bytes> parts);
  // Fails if the file has been removed. On NFS this waits until all of it has been written back.
  void check_presence();

 private:
  void adopt(Descriptor descriptor);
  bool owns_descriptor() const;
  void release();
  void write(Bytes bytes);
  std::string path() const;

  ProcessFiles& files_;
  int thread_;
  uint64_t stream_id_;
  Descriptor descriptor_;
  off_t size_ = 0;
};

}  // namespace weft::record
