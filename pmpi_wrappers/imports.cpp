#include "pmpi_wrappers/imports.hpp"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>
#include <span>

// NOLINTBEGIN(performance-no-int-to-ptr): ELF gives addresses as integers.
namespace weft::pmpi {
namespace {

#if defined(__x86_64__)
constexpr uint32_t jump_slot = R_X86_64_JUMP_SLOT, global_data = R_X86_64_GLOB_DAT;
#else
constexpr uint32_t jump_slot = R_AARCH64_JUMP_SLOT, global_data = R_AARCH64_GLOB_DAT;
#endif

struct Library {
  uint64_t inside;
  uint64_t bias = 0, begin = 0, end = 0;
  const Elf64_Dyn* dynamic = nullptr;
  uint64_t sealed_begin = 0, sealed_end = 0;  // Made read-only after loading.

  uint64_t entry(int64_t tag) const {
    const Elf64_Dyn* found = dynamic;
    while (found->d_tag != DT_NULL && found->d_tag != tag) ++found;
    return found->d_tag == tag ? found->d_un.d_val : 0;
  }

  // glibc has added the bias to these entries, and other loaders have not.
  template <class T>
  const T* table(int64_t tag) const {
    const uint64_t address = entry(tag);
    return reinterpret_cast<const T*>(address < bias ? address + bias : address);
  }

  bool protect(int access) const {
    return sealed_end == sealed_begin ||
           mprotect(reinterpret_cast<void*>(sealed_begin), sealed_end - sealed_begin, access) == 0;
  }
};

int find_library(dl_phdr_info* module, size_t /*size*/, void* data) {
  const uint64_t page = getpagesize();
  Library library{static_cast<Library*>(data)->inside, module->dlpi_addr, UINT64_MAX};
  for (const Elf64_Phdr& segment : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
    const uint64_t begin = library.bias + segment.p_vaddr, end = begin + segment.p_memsz;
    if (segment.p_type == PT_LOAD) {
      library.begin = std::min(library.begin, begin);
      library.end = std::max(library.end, end);
    } else if (segment.p_type == PT_DYNAMIC) {
      library.dynamic = reinterpret_cast<const Elf64_Dyn*>(begin);
    } else if (segment.p_type == PT_GNU_RELRO) {
      library.sealed_begin = begin / page * page;
      library.sealed_end = end / page * page;
    }
  }
  if (library.inside < library.begin || library.inside >= library.end) return 0;
  *static_cast<Library*>(data) = library;
  return 1;
}

}  // namespace

std::pair<uint64_t, uint64_t> redirect_imports(const void* inside,
                                               void* (*replacement)(const char* name)) {
  Library library{reinterpret_cast<uint64_t>(inside)};
  if (dl_iterate_phdr(find_library, &library) == 0 || library.dynamic == nullptr) return {};
  const auto* symbols = library.table<Elf64_Sym>(DT_SYMTAB);
  const auto* names = library.table<char>(DT_STRTAB);

  static std::mutex unsealed;
  const std::lock_guard lock(unsealed);
  if (!library.protect(PROT_READ | PROT_WRITE)) return {};
  for (const auto& [table, size] : {std::pair{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}}) {
    for (const Elf64_Rela& relocation :
         std::span(library.table<Elf64_Rela>(table), library.entry(size) / sizeof(Elf64_Rela))) {
      const uint32_t type = ELF64_R_TYPE(relocation.r_info);
      if (type != jump_slot && type != global_data) continue;
      if (void* address = replacement(names + symbols[ELF64_R_SYM(relocation.r_info)].st_name)) {
        *reinterpret_cast<void**>(library.bias + relocation.r_offset) = address;
      }
    }
  }
  library.protect(PROT_READ);
  return {library.begin, library.end};
}

}  // namespace weft::pmpi
// NOLINTEND(performance-no-int-to-ptr)
