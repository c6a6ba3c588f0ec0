#include "tracer/unwind/loaded_code.hpp"

#include <fcntl.h>

#include <algorithm>
#include <charconv>

#include "tracer/unwind/memory.hpp"

namespace weft::unwind {
namespace {

Bytes find_build_id(Bytes notes, size_t alignment) {
  const auto padded = [&](size_t size) { return (size + alignment - 1) / alignment * alignment; };
  while (notes.size() >= sizeof(ElfW(Nhdr))) {
    const auto note = load<ElfW(Nhdr)>(notes);
    const size_t start = padded(sizeof note + note.n_namesz);
    if (start + note.n_descsz > notes.size()) break;
    if (note.n_type == NT_GNU_BUILD_ID && text_of(notes.subspan(sizeof note)).starts_with("GNU"))
      return notes.subspan(start, note.n_descsz);
    notes = notes.subspan(std::min(padded(start + note.n_descsz), notes.size()));
  }
  return {};
}

// A line such as "7f10-7f20 r-xp 00028000 fe:00 1234    /usr/lib/libc.so.6".
struct Mapping {
  Mapping() = default;
  explicit Mapping(std::string_view line) {
    const auto field = [&](char separator) {
      const std::string_view text = line.substr(0, line.find(separator));
      line.remove_prefix(std::min(text.size() + 1, line.size()));
      return text;
    };
    const auto number = [](std::string_view text, int base) {
      uint64_t value = 0;
      std::from_chars(text.begin(), text.end(), value, base);
      return value;
    };
    begin = number(field('-'), 16);
    end = number(field(' '), 16);
    is_executable = field(' ').find('x') != std::string_view::npos;
    offset = number(field(' '), 16);
    field(' ');
    inode = number(field(' '), 10);
    path = line.substr(std::min(line.find_first_not_of(' '), line.size()));
    if (constexpr std::string_view mark = " (deleted)"; path.ends_with(mark))
      path.remove_suffix(mark.size());
  }

  uint64_t begin = 0, end = 0, offset = 0, inode = 0;
  bool is_executable = false;
  std::string_view path;
};

LoadedCode code_of_module(uint64_t header_address, uint64_t address) {
  const auto header = load<ElfW(Ehdr)>(readable_memory_at(header_address, sizeof(ElfW(Ehdr))));
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) return {};
  const Bytes table =
      readable_memory_at(header_address + header.e_phoff, header.e_phnum * sizeof(ElfW(Phdr)));
  const std::span segments(reinterpret_cast<const ElfW(Phdr)*>(table.data()),
                           table.size() / sizeof(ElfW(Phdr)));
  const auto first = std::ranges::find(segments, PT_LOAD, &ElfW(Phdr)::p_type);
  if (first == segments.end()) return {};
  return code_in(segments, header_address + first->p_offset - first->p_vaddr, address);
}

// Gives `take` each line until it returns true. Cancellation points are avoided.
void read_lines(const char* path, std::span<char> room, auto take) {
  const auto file = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return;
  std::string_view rest(room.data(), 0);
  for (bool is_done = false; !is_done;) {
    if (const size_t end = rest.find('\n'); end != std::string_view::npos) {
      is_done = take(rest.substr(0, end));
      rest.remove_prefix(end + 1);
      continue;
    }
    std::memmove(room.data(), rest.data(), rest.size());
    const auto count =
        syscall(SYS_read, file, room.data() + rest.size(), room.size() - rest.size());
    is_done = count <= 0;
    if (!is_done) rest = {room.data(), rest.size() + count};
  }
  syscall(SYS_close, file);
}

}  // namespace

LoadedCode code_in(std::span<const ElfW(Phdr)> segments, uint64_t bias, uint64_t address) {
  const auto holder = std::ranges::find_if(segments, [&](const ElfW(Phdr) & segment) {
    return segment.p_type == PT_LOAD && address - bias - segment.p_vaddr < segment.p_memsz;
  });
  if (holder == segments.end()) return {};
  LoadedCode code{bias + holder->p_vaddr, bias + holder->p_vaddr + holder->p_memsz, bias};
  for (const ElfW(Phdr) & segment : segments) {
    const auto content = [&] {
      return readable_memory_at(bias + segment.p_vaddr, segment.p_memsz);
    };
    if (segment.p_type == PT_GNU_EH_FRAME) code.unwind_index = content();
    if (segment.p_type == PT_NOTE && code.build_id.empty())
      code.build_id = find_build_id(content(), std::max<size_t>(segment.p_align, 4));
  }
  return code;
}

// /proc/self is the main thread's, and is empty once that has exited.
LoadedCode Mappings::find(uint64_t address) {
  LoadedCode code;
  path_ = "";
  Mapping header;  // The first of the latest file. A small file has several at offset 0.
  read_lines("/proc/thread-self/maps", text_, [&](std::string_view line) {
    const Mapping mapping(line);
    if (mapping.offset == 0 && (mapping.inode != header.inode || mapping.inode == 0))
      header = mapping;
    if (mapping.end <= address) return false;
    if (address < mapping.begin || !mapping.is_executable) return true;
    if (mapping.inode == header.inode) code = code_of_module(header.begin, address);
    if (!code.holds(address)) {
      code = {mapping.begin, mapping.end};
      return true;
    }
    path_ = mapping.path.data();
    text_[mapping.path.end() - text_.data()] = '\0';
    return true;
  });
  return code;
}

}  // namespace weft::unwind
