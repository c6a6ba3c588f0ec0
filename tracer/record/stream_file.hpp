// A file that chunks are appended to: a thread's stream, or a file of the whole process.
#pragma once

#include <initializer_list>

#include "tracer/format/record.hpp"
#include "tracer/record/process_files.hpp"

namespace weft::record {

// Failures throw std::system_error.
class StreamFile {
 public:
  StreamFile(ProcessFiles& files, int thread, uint64_t stream_id);
  // One of the process's. `try_create` must follow, which writes the header.
  StreamFile(ProcessFiles& files, const Suffix& suffix)
      : files_(files), suffix_(suffix), stream_id_(files.first_stream_id()) {}
  int try_create(const format::Magic& magic, Bytes padding = {}) noexcept;
  StreamFile(const StreamFile&) = delete;
  StreamFile& operator=(const StreamFile&) = delete;
  ~StreamFile() { release(); }

  void append(std::initializer_list<Bytes> parts);
  // Returns an errno instead, and allocates nothing. After a failure nothing more is written.
  int try_append(std::initializer_list<Bytes> parts) noexcept;
  int try_overwrite(off_t offset, Bytes bytes) noexcept;
  off_t size() const { return size_; }
  void fail_if(int error) const;
  // Fails if the file has been removed. On NFS this waits until all of it has been written back.
  void check_presence();

 private:
  int adopt(Descriptor descriptor);
  bool is_removed() const;
  bool owns_descriptor() const;
  void release();
  int reopen_if_lost();
  int write(off_t offset, Bytes bytes);

  ProcessFiles& files_;
  int thread_ = 0;
  Suffix suffix_;
  uint64_t stream_id_;
  Descriptor descriptor_;
  off_t size_ = 0;
  int error_ = 0;
};

}  // namespace weft::record
