// A file that appears under its name only once it is whole.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string_view>

#include "emulator/files/drafts.hpp"
#include "emulator/workers/workers.hpp"

namespace weft {

// Failures are Refusals that name the file. Without `commit`, nothing is left behind.
//
// The path may lead through links, and to a stream such as a FIFO. That gets the bytes as they
// come; or all at `commit`, if they do not come in order.
//
// Workers that share one write their own parts of it. Making it, `append` and `commit` are then
// exchanges, and each `append` adds the workers' texts in turn.
class OutputFile {
 public:
  enum class Access : uint8_t { sequential, random };  // Only the latter allows `write_at`.

  explicit OutputFile(std::filesystem::path path, Access access = Access::sequential,
                      Workers& workers = Workers::alone());
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  void append(std::string_view text);
  void write_at(uint64_t offset, std::string_view text);
  void commit() {
    seal();
    publish();
  }
  // Its two halves. Only the first waits, for other workers or the reader of a stream.
  void seal();
  void publish() const;
  uint64_t size() const { return size_; }

  const std::filesystem::path& path() const { return path_; }
  // With random access, a library may write the file by this name in place of this class.
  const std::filesystem::path& draft_path() const { return draft_.value().path(); }

 private:
  struct Descriptor {
    ~Descriptor();
    int number = -1;
  };

  void prepare(Access access);
  void append_shared(std::string_view text);
  void put(uint64_t offset, std::string_view text);
  void put_in_stream(std::string_view text);
  void copy_to_stream(const Draft& draft);
  void finish(Descriptor& descriptor);
  [[noreturn]] void fail() const;

  Workers& workers_;
  std::filesystem::path path_;
  std::optional<Draft> draft_;  // The first worker has it.
  Descriptor file_;             // Of the draft.
  Descriptor stream_;           // The first worker has it, if the path leads to one.
  uint64_t size_ = 0;
  std::string waiting_;  // The last bytes of that size, while they are few.
};

// The same for a folder, which `fill` gets under another name.
void write_folder(const std::filesystem::path& path,
                  const std::function<void(const std::filesystem::path&)>& fill);

void write_file(const std::filesystem::path& path, std::string_view text);

}  // namespace weft
