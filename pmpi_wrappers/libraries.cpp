#include "pmpi_wrappers/libraries.hpp"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "tracer/record/own_code.hpp"

// NOLINTBEGIN(performance-no-int-to-ptr): ELF gives addresses as integers.
namespace weft::pmpi {
namespace {

#if defined(__x86_64__)
constexpr uint32_t address_relocations[] = {R_X86_64_JUMP_SLOT, R_X86_64_GLOB_DAT, R_X86_64_64};
#else
constexpr uint32_t address_relocations[] = {R_AARCH64_JUMP_SLOT, R_AARCH64_GLOB_DAT,
                                            R_AARCH64_ABS64};
#endif

// In a symbol's entry of DT_VERSYM: the version is not the default one.
constexpr Elf64_Versym hidden_version = 0x8000;

// The indices of the symbols that may have this name, by the table of DT_GNU_HASH.
std::pair<uint32_t, uint32_t> gnu_hash_chain(const uint32_t* table, std::string_view name) {
  uint32_t hash = 5381;
  for (const unsigned char letter : name) hash = hash * 33 + letter;
  const uint32_t bucket_count = table[0], first_hashed = table[1], filter_words = table[2];
  if (bucket_count == 0) return {};
  const uint32_t* buckets = table + 4 + 2 * filter_words;
  const uint32_t* chains = buckets + bucket_count;
  const uint32_t first = buckets[hash % bucket_count];
  if (first == 0) return {};
  uint32_t last = first;
  while ((chains[last - first_hashed] & 1) == 0) ++last;
  return {first, last + 1};
}

// Stops when `visit` returns true. The loader's list is locked meanwhile.
template <class Visit>
void visit_libraries(Visit visit) {
  const auto call = [](dl_phdr_info* module, size_t, void* function) -> int {
    return (*static_cast<Visit*>(function))(Library(*module));
  };
  dl_iterate_phdr(call, &visit);
}

bool is_tracer(const Library& library) { return library.defines("weft_version"); }

}  // namespace

Library::Library(const dl_phdr_info& module)
    : path_(module.dlpi_name),
      bias_(module.dlpi_addr),
      segments_(module.dlpi_phdr, module.dlpi_phnum) {
  for (const Elf64_Phdr& segment : segments_) {
    const uint64_t begin = bias_ + segment.p_vaddr;
    if (segment.p_type == PT_DYNAMIC) dynamic_ = reinterpret_cast<const Elf64_Dyn*>(begin);
    if (segment.p_type != PT_LOAD) continue;
    begin_ = std::min(begin_, begin);
    end_ = std::max(end_, begin + segment.p_memsz);
  }
}

bool Library::holds(const void* address) const {
  const auto number = reinterpret_cast<uint64_t>(address);
  return number >= begin_ && number < end_;
}

uint64_t Library::entry(int64_t tag) const {
  for (const Elf64_Dyn* item = dynamic_; item != nullptr && item->d_tag != DT_NULL; ++item) {
    if (item->d_tag == tag) return item->d_un.d_val;
  }
  return 0;
}

bool Library::has_entry(int64_t tag) const { return entry(tag) != 0; }

// glibc has added the bias to these entries, except where it cannot write them.
template <class T>
const T* Library::table(int64_t tag) const {
  const uint64_t address = entry(tag);
  return reinterpret_cast<const T*>(address != 0 && address < bias_ ? address + bias_ : address);
}

bool Library::is_bound_at_once() const {
  return (entry(DT_FLAGS) & DF_BIND_NOW) != 0 || (entry(DT_FLAGS_1) & DF_1_NOW) != 0;
}

// Of several versions, the default one.
const Elf64_Sym* Library::symbol_named(std::string_view name) const {
  std::pair<uint32_t, uint32_t> candidates;
  if (const auto* gnu_table = table<uint32_t>(DT_GNU_HASH)) {
    candidates = gnu_hash_chain(gnu_table, name);
  } else if (const auto* old_table = table<uint32_t>(DT_HASH)) {
    candidates = {0, old_table[1]};
  }
  const auto* symbols = table<Elf64_Sym>(DT_SYMTAB);
  const auto* names = table<char>(DT_STRTAB);
  const auto* versions = table<Elf64_Versym>(DT_VERSYM);
  const Elf64_Sym* found = nullptr;
  for (uint32_t index = candidates.first; index < candidates.second; ++index) {
    const Elf64_Sym& symbol = symbols[index];
    if (symbol.st_shndx == SHN_UNDEF || name != names + symbol.st_name) continue;
    found = &symbol;
    if (versions == nullptr || (versions[index] & hidden_version) == 0) break;
  }
  return found;
}

void* Library::definition(std::string_view name) const {
  const Elf64_Sym* symbol = symbol_named(name);
  if (symbol == nullptr) return nullptr;
  const uint64_t address = bias_ + symbol->st_value;
  if (ELF64_ST_TYPE(symbol->st_info) != STT_GNU_IFUNC) return reinterpret_cast<void*>(address);
  return reinterpret_cast<void* (*)(uint64_t)>(address)(getauxval(AT_HWCAP));
}

bool Library::is_named(std::string_view name) const {
  const std::string_view path = path_;
  return name == path || name == path.substr(path.rfind('/') + 1) ||
         (has_entry(DT_SONAME) && name == table<char>(DT_STRTAB) + entry(DT_SONAME));
}

std::vector<std::string_view> Library::needed() const {
  std::vector<std::string_view> names;
  for (const Elf64_Dyn* item = dynamic_; item != nullptr && item->d_tag != DT_NULL; ++item) {
    if (item->d_tag == DT_NEEDED) names.emplace_back(table<char>(DT_STRTAB) + item->d_un.d_val);
  }
  return names;
}

// Only MPI's and OpenSHMEM's names are of interest, and a large program has a hundred thousand
// others.
template <class Visit>
void Library::for_each_import(Visit visit) const {
  const auto* symbols = table<Elf64_Sym>(DT_SYMTAB);
  const auto* names = table<char>(DT_STRTAB);
  const auto relocations = [&](int64_t start, int64_t size) {
    return std::span(table<Elf64_Rela>(start), entry(size) / sizeof(Elf64_Rela));
  };
  for (const auto list : {relocations(DT_JMPREL, DT_PLTRELSZ),
                          relocations(DT_RELA, DT_RELASZ).subspan(entry(DT_RELACOUNT))}) {
    for (const Elf64_Rela& relocation : list) {
      if (std::ranges::count(address_relocations, ELF64_R_TYPE(relocation.r_info)) == 0) continue;
      const Elf64_Sym& symbol = symbols[ELF64_R_SYM(relocation.r_info)];
      const char* name = names + symbol.st_name;
      if (*name != 'M' && *name != 'P' && *name != 'm' && *name != 's') continue;
      const uint64_t place = bias_ + relocation.r_offset;
      if (relocation.r_addend != 0 || place % sizeof(void*) != 0 || !is_data(place)) continue;
      auto** const slot = reinterpret_cast<void**>(place);
      const bool is_weak =
          ELF64_ST_BIND(symbol.st_info) == STB_WEAK && symbol.st_shndx == SHN_UNDEF;
      visit(Import{name, *slot, is_weak}, slot);
    }
  }
}

bool Library::is_data(uint64_t address) const {
  return std::ranges::any_of(segments_, [&](const Elf64_Phdr& segment) {
    return segment.p_type == PT_LOAD && (segment.p_flags & PF_W) != 0 &&
           address - bias_ - segment.p_vaddr < segment.p_memsz;
  });
}

// The loader seals these pages once it has relocated them.
bool Library::protect(int access) const {
  const auto sealed = std::ranges::find(segments_, uint32_t{PT_GNU_RELRO}, &Elf64_Phdr::p_type);
  if (sealed == segments_.end()) return true;
  const uint64_t page = getpagesize(), start = bias_ + sealed->p_vaddr;
  const uint64_t begin = start / page * page, end = (start + sealed->p_memsz) / page * page;
  return mprotect(reinterpret_cast<void*>(begin), end - begin, access) == 0;
}

bool Library::any_import(const std::function<bool(const Import&)>& matches) const {
  bool found = false;
  for_each_import([&](const Import& import, void**) { found = found || matches(import); });
  return found;
}

// Every caller holds the lock of the loader's list, so no two threads unseal a library at once.
void Library::redirect(const Redirection& redirection) const {
  bool is_unsealed = false;
  for_each_import([&](const Import& import, void** slot) {
    const std::optional<void*> address = redirection(import);
    if (!address || *address == import.address) return;
    is_unsealed = is_unsealed || protect(PROT_READ | PROT_WRITE);
    if (is_unsealed) __atomic_store_n(slot, *address, __ATOMIC_RELAXED);
  });
  if (is_unsealed) protect(PROT_READ);
}

bool Library::replace(std::span<void*> table, void* function, void* replacement) const {
  const auto slot = std::ranges::find(table, function);
  if (slot == table.end() || !is_data(reinterpret_cast<uint64_t>(&*slot)) ||
      !protect(PROT_READ | PROT_WRITE))
    return false;
  __atomic_store_n(&*slot, replacement, __ATOMIC_RELEASE);
  protect(PROT_READ);
  return true;
}

// Gives the segment that holds the table its own access, and more.
bool Library::protect_table(const void* table, int extra_access) const {
  const auto segment = std::ranges::find_if(segments_, [&](const Elf64_Phdr& candidate) {
    return candidate.p_type == PT_LOAD &&
           reinterpret_cast<uint64_t>(table) - bias_ - candidate.p_vaddr < candidate.p_memsz;
  });
  if (segment == segments_.end()) return false;
  const int access = PROT_READ | extra_access | ((segment->p_flags & PF_W) != 0 ? PROT_WRITE : 0) |
                     ((segment->p_flags & PF_X) != 0 ? PROT_EXEC : 0);
  const uint64_t page = getpagesize(), start = bias_ + segment->p_vaddr;
  const uint64_t begin = start / page * page;
  return mprotect(reinterpret_cast<void*>(begin), start + segment->p_memsz - begin, access) == 0;
}

// The loader skips a symbol without a value, and dlsym also one of a hidden version.
void Library::change(std::span<const Export> exports) const {
  auto* symbols = const_cast<Elf64_Sym*>(table<Elf64_Sym>(DT_SYMTAB));
  auto* versions = const_cast<Elf64_Versym*>(table<Elf64_Versym>(DT_VERSYM));
  if (protect_table(symbols, PROT_WRITE) && protect_table(versions, PROT_WRITE)) {
    for (const auto& [name, visibility] : exports) {
      const Elf64_Sym* symbol = symbol_named(name);
      if (symbol == nullptr) continue;
      const ptrdiff_t index = symbol - symbols;
      if (visibility == Visibility::none) symbols[index].st_value = 0;
      if (visibility == Visibility::loader) versions[index] |= hidden_version;
      if (visibility == Visibility::all) versions[index] &= ~hidden_version;
    }
  }
  protect_table(symbols, 0);
  protect_table(versions, 0);
}

const Library* Libraries::at_address(const void* address) const {
  const auto found =
      std::ranges::find_if(*this, [&](const Library& library) { return library.holds(address); });
  return found != end() ? &*found : nullptr;
}

const Library* Libraries::definer(std::string_view name) const {
  const auto found =
      std::ranges::find_if(*this, [&](const Library& library) { return library.defines(name); });
  return found != end() ? &*found : nullptr;
}

void* Libraries::definition(std::string_view name) const {
  const Library* library = definer(name);
  return library != nullptr ? library->definition(name) : nullptr;
}

bool Libraries::contains(const Library& library) const {
  return std::ranges::find(*this, library) != end();
}

// Breadth first, as the loader searches.
Libraries Libraries::scope_of(const Library& root, const Library* without) const {
  Libraries scope;
  scope.push_back(root);
  for (size_t next = 0; next < scope.size(); ++next) {
    for (const std::string_view name : scope[next].needed()) {
      const auto found = std::ranges::find_if(
          *this, [&](const Library& library) { return library.is_named(name); });
      if (found == end() || (without != nullptr && *found == *without)) continue;
      if (!scope.contains(*found)) scope.push_back(*found);
    }
  }
  return scope;
}

void with_libraries(const std::function<void(const Libraries&)>& work) {
  with_list_locked([&] {
    Libraries all;
    for_each_library([&](const Library& library) { all.push_back(library); });
    work(all);
  });
}

void for_each_library(const std::function<void(const Library&)>& work) {
  visit_libraries([&](const Library& library) {
    if (!is_tracer(library)) work(library);
    return false;
  });
}

// The lock is recursive, and this visit serves only to hold it.
void with_list_locked(const std::function<void()>& work) {
  visit_libraries([&](const Library& /*first*/) {
    work();
    return true;
  });
}

LoadCounts load_counts() {
  LoadCounts counts{};
  const auto read = [](dl_phdr_info* module, size_t, void* out) {
    *static_cast<LoadCounts*>(out) = {module->dlpi_adds, module->dlpi_subs};
    return 1;
  };
  dl_iterate_phdr(read, &counts);
  return counts;
}

void for_each_earlier_library(const std::function<void(const Library&)>& work) {
  visit_libraries([&](const Library& library) {
    if (library.holds(etext)) return true;
    work(library);
    return false;
  });
}

void* next_definition(std::string_view name) {
  void* found = nullptr;
  bool is_later = false;
  visit_libraries([&](const Library& library) {
    if (is_later) found = library.definition(name);
    is_later = is_later || library.holds(etext);
    return found != nullptr;
  });
  return found;
}

Library own_library() {
  std::optional<Library> own;
  visit_libraries([&](const Library& library) { return own.emplace(library).holds(etext); });
  return *own;
}

bool is_first_copy() {
  bool is_first = true;
  for_each_earlier_library([&](const Library& other) { is_first = is_first && !is_tracer(other); });
  return is_first;
}

}  // namespace weft::pmpi
// NOLINTEND(performance-no-int-to-ptr)
