// A thread's two files: the stream that chunks are appended to, and the mapped buffer.
#pragma once

#include <sys/stat.h>

#include <string>

#include "tracer/format/layout.hpp"
#include "tracer/format/record.hpp"

namespace weft::record {

// Every failure throws std::system_error.
class StreamFile {
 public:
  // Descriptors are the application's resource, so only a few streams keep one between writes.
  StreamFile(std::string path, bool stays_open);
  StreamFile(const StreamFile&) = delete;
  StreamFile& operator=(const StreamFile&) = delete;
  ~StreamFile();

  void append(Bytes bytes);

 private:
  bool owns_descriptor() const;
  void release();

  std::string path_;
  bool stays_open_;
  int descriptor_ = -1;
  struct stat identity_ {};
  off_t size_ = 0;
};

class BufferFile {
 public:
  BufferFile(std::string path, uint32_t size);
  BufferFile(const BufferFile&) = delete;
  BufferFile& operator=(const BufferFile&) = delete;
  ~BufferFile();

  format::BufferHeader* header() const { return header_; }
  Bytes bytes() const { return {reinterpret_cast<const std::byte*>(header_), size_}; }
  const std::string& path() const { return path_; }

 private:
  std::string path_;
  uint32_t size_;
  format::BufferHeader* header_ = nullptr;
};

}  // namespace weft::record
