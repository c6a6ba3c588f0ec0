// A thread's buffer: a mapped file, so that what it holds outlives a kill.
#pragma once

#include <atomic>
#include <optional>
#include <vector>

#include "tracer/format/layout.hpp"
#include "tracer/format/record.hpp"
#include "tracer/record/process_files.hpp"

namespace weft::record {

// Where a process tries to keep its buffers, in order. An empty name is the run's folder.
struct BufferPlaces {
  explicit BufferPlaces(const std::optional<std::string>& chosen);

  std::vector<std::string> folders;
  std::atomic<size_t> first_usable = 0;
};

class BufferFile {
 public:
  // It has no file yet.
  BufferFile(ProcessFiles& files, BufferPlaces& places, uint64_t stream_id);
  BufferFile(const BufferFile&) = delete;
  BufferFile& operator=(const BufferFile&) = delete;
  ~BufferFile() { unmap(); }

  // Throws std::system_error if no place will do.
  void create(int thread, uint32_t size);
  // Tries only the place that has served before, and allocates nothing. Returns an errno.
  int try_create(int thread, uint32_t size) noexcept;
  void remove();
  void unmap();

  format::BufferHeader* header() const { return header_; }
  Bytes bytes() const { return {reinterpret_cast<const std::byte*>(header_), size_}; }
  // Empty if it lies beside its stream.
  const std::string& path_elsewhere() const { return path_elsewhere_; }
  std::string path() const;
  size_t longest_path() const { return path_elsewhere_.capacity(); }

 private:
  using Map = void* (*)(void*, size_t, int, int, int, off_t);

  int create_in(const std::string& folder, Map map);
  int allocate_and_map(const Descriptor& file, Map map);

  ProcessFiles& files_;
  BufferPlaces& places_;
  const std::string ending_elsewhere_;
  int thread_ = 0;
  uint32_t size_ = 0;
  std::string path_elsewhere_;
  format::BufferHeader* header_ = nullptr;
};

}  // namespace weft::record
