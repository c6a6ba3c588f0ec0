#include "tracer/record/modules.hpp"

#include <link.h>

#include <cstdio>
#include <mutex>
#include <set>
#include <utility>

#include "tracer/format/file_stamp.hpp"
#include "tracer/record/append.hpp"
#include "tracer/record/process_state.hpp"
#include "tracer/record/small_file.hpp"

namespace weft::record {
namespace {

std::string build_id(const dl_phdr_info& module) {
  for (const ElfW(Phdr) & segment : std::span(module.dlpi_phdr, module.dlpi_phnum)) {
    if (segment.p_type != PT_NOTE) continue;
    const size_t alignment = std::max<size_t>(segment.p_align, 4);
    const auto padded = [&](size_t size) { return (size + alignment - 1) / alignment * alignment; };
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as integers.
    Bytes notes(reinterpret_cast<const std::byte*>(module.dlpi_addr + segment.p_vaddr),
                segment.p_memsz);
    while (notes.size() >= sizeof(ElfW(Nhdr))) {
      const auto note = load<ElfW(Nhdr)>(notes);
      const size_t start = padded(sizeof note + note.n_namesz);
      if (start + note.n_descsz > notes.size()) break;
      if (note.n_type == NT_GNU_BUILD_ID &&
          text_of(notes.subspan(sizeof note)).starts_with("GNU")) {
        std::string hex;
        for (const std::byte byte : notes.subspan(start, note.n_descsz)) {
          char digits[3];
          std::snprintf(digits, sizeof digits, "%02x", std::to_integer<unsigned>(byte));
          hex += digits;
        }
        return hex;
      }
      notes = notes.subspan(std::min(padded(start + note.n_descsz), notes.size()));
    }
  }
  return {};
}

struct Search {
  uintptr_t address;
  uint64_t unloads = 0;
  event::Module module{};
  dl_phdr_info found{};
};

int find_module(dl_phdr_info* module, size_t /*size*/, void* data) {
  auto& search = *static_cast<Search*>(data);
  search.unloads = module->dlpi_subs;
  for (const ElfW(Phdr) & segment : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
    const uintptr_t begin = module->dlpi_addr + segment.p_vaddr;
    if (segment.p_type == PT_LOAD && search.address - begin < segment.p_memsz) {
      search.module = {module->dlpi_addr, begin, begin + segment.p_memsz};
      search.found = *module;
      return 1;
    }
  }
  return 0;
}

struct Defined {
  std::mutex mutex;
  std::set<uint64_t> begins;
  uint64_t unloads = 0;
};

std::string absolute_path(const char* name) {
  if (*name == '\0') return executable_path();
  char absolute[PATH_MAX];
  return realpath(name, absolute) != nullptr ? absolute : name;
}

}  // namespace

bool is_loaded(const char* prefix) {
  const auto matches = [](dl_phdr_info* module, size_t, void* wanted) {
    const std::string_view path = module->dlpi_name;
    return static_cast<int>(
        path.substr(path.rfind('/') + 1).starts_with(static_cast<const char*>(wanted)));
  };
  return dl_iterate_phdr(matches, const_cast<char*>(prefix)) != 0;
}

std::string_view module_at(uintptr_t address) {
  Search search{address};
  return dl_iterate_phdr(find_module, &search) != 0 ? search.found.dlpi_name : "";
}

bool define_module_at(uintptr_t address) {
  Search search{address};
  if (dl_iterate_phdr(find_module, &search) == 0) return false;

  Defined& defined = of_this_process<Defined>();
  const std::lock_guard lock(defined.mutex);
  if (std::exchange(defined.unloads, search.unloads) != search.unloads) defined.begins.clear();
  if (!defined.begins.insert(uint64_t{search.module.begin}).second) return false;
  const std::string path = absolute_path(search.found.dlpi_name), id = build_id(search.found);
  append(search.module, (id.empty() ? format::file_stamp(path) : id) + " " + path);
  return true;
}

}  // namespace weft::record
