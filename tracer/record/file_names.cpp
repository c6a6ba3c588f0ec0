#include "tracer/record/file_names.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "tracer/record/append.hpp"
#include "tracer/record/process_setup.hpp"
#include "tracer/record/process_state.hpp"
#include "tracer/record/recorder.hpp"
#include "tracer/record/undisturbed.hpp"
#include "tracer/record/work_stack.hpp"

namespace weft::record {
namespace {

// A file's number has the generation in its lowest byte, as a forked child's trace lacks the name.
constexpr uint64_t no_file = 1;
uint8_t mark_of_generation() { return 2 + generation.load(std::memory_order_relaxed) % 254; }

constinit std::array<std::atomic<uint64_t>, 1 << 16> files{};
constinit std::atomic<unsigned> highest_known = 0;

class Name {
 public:
  std::string_view text() const { return {letters_.data(), size_}; }

  void add(std::string_view more) {
    size_ += more.copy(letters_.data() + size_, letters_.size() - size_);
  }
  void set_to_target_of(int descriptor) {
    std::array<char, 40> link = {"/proc/thread-self/fd/"};
    std::to_chars(link.begin() + std::strlen(link.data()), link.end() - 1, descriptor);
    size_ = std::max<ssize_t>(readlink(link.data(), letters_.data(), letters_.size()), 0);
  }
  // It stays as the program has spelt it, if that holds in the folder where the program started.
  void set(int folder, const char* name) {
    if (*name != '/' && folder != AT_FDCWD) set_to_target_of(folder);
    if (*name != '/' && folder == AT_FDCWD)
      size_ = std::max<int64_t>(syscall(SYS_getcwd, letters_.data(), letters_.size()) - 1, 0);
    if (is_first_directory(text())) size_ = 0;
    if (size_ > 0 && !text().ends_with('/')) add("/");
    add(name);
  }

 private:
  std::array<char, PATH_MAX> letters_{};
  size_t size_ = 0;
};

bool is_of_the_kernel(std::string_view name) {
  return name.starts_with("/proc/") || name.starts_with("/sys/") || name.starts_with("/memfd:");
}

bool holds_data(int descriptor) {
  struct stat status {};
  return fstat(descriptor, &status) == 0 && (S_ISREG(status.st_mode) || S_ISBLK(status.st_mode));
}

// Returns its number, `no_file`, or 0 if that cannot be recorded now.
uint64_t record_name(int folder, const char* spelt, int descriptor, uint64_t clock) {
  if (descriptor >= 0 && !holds_data(descriptor)) return no_file;
  Name name;
  if (spelt != nullptr) {
    name.set(folder, spelt);
  } else {
    name.set_to_target_of(descriptor);
  }
  if (name.text().empty() || is_of_the_kernel(name.text())) return no_file;
  const auto room = static_cast<uint32_t>(name.text().size() + room_for_a_call);
  format::BufferHeader* buffer =
      room_in(writer.buffer) >= room ? writer.buffer : make_room_in_handler(room);
  if (buffer == nullptr) return 0;
  const event::FileName file{std::hash<std::string_view>{}(name.text()) << 8 |
                             mark_of_generation()};
  put_event(buffer, event::FileName::code, fields_of(file), bytes_of(name.text()), clock);
  return file.file;
}

}  // namespace

bool is_no_file(int descriptor) noexcept {
  return static_cast<size_t>(descriptor) >= files.size() ||
         files[descriptor].load(std::memory_order_relaxed) == no_file;
}

uint64_t file_of(int descriptor) noexcept {
  const uint64_t known = files[descriptor].load(std::memory_order_relaxed);
  if (static_cast<uint8_t>(known) == mark_of_generation()) [[likely]]
    return known;
  return name_file(AT_FDCWD, nullptr, descriptor, now);
}

// The child of a vfork shares the table, but has descriptors of its own.
uint64_t name_file(int folder, const char* name, int descriptor, uint64_t clock) noexcept {
  const Undisturbed undisturbed;
  if (!is_recording_process()) return 0;
  uint64_t file = 0;
  on_work_stack([&] { file = record_name(folder, name, descriptor, clock); });
  const auto index = static_cast<unsigned>(descriptor);
  // A descriptor that is not open may be a file the next time.
  if (index < files.size() && (file != no_file || fcntl(descriptor, F_GETFD) >= 0)) {
    for (unsigned highest = highest_known; highest < index;)
      highest_known.compare_exchange_weak(highest, index);
    files[index].store(file, std::memory_order_relaxed);
  }
  return file != no_file ? file : 0;
}

// Without a write, the table's pages stay untouched in a process that records nothing.
void forget_descriptors(unsigned first, unsigned last) noexcept {
  for (unsigned index = first; index <= std::min<unsigned>(last, highest_known); ++index) {
    if (files[index].load(std::memory_order_relaxed) != 0) files[index] = 0;
  }
}

}  // namespace weft::record
