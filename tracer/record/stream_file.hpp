// The file that a thread's chunks are appended to.
#pragma once

#include <initializer_list>

#include "tracer/format/record.hpp"
#include "tracer/record/process_files.hpp"

namespace weft::record {

// Failures throw std::system_error.
class StreamFile {
 public:
  StreamFile(ProcessFiles& files, int thread, uint64_t stream_id);
  StreamFile(const StreamFile&) = delete;
  StreamFile& operator=(const StreamFile&) = delete;
  ~StreamFile() { release(); }

  void append(std::initializer_list<Bytes> parts);
  // Returns an errno instead, and allocates nothing. After a failure nothing more is written.
  int try_append(std::initializer_list<Bytes> parts) noexcept;
  void fail_if(int error) const;
  // Fails if the file has been removed. On NFS this waits until all of it has been written back.
  void check_presence();

 private:
  int adopt(Descriptor descriptor);
  bool is_removed() const;
  bool owns_descriptor() const;
  void release();
  int write(Bytes bytes);

  ProcessFiles& files_;
  int thread_;
  uint64_t stream_id_;
  Descriptor descriptor_;
  off_t size_ = 0;
  int error_ = 0;
};

}  // namespace weft::record
