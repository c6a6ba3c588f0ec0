// The files that the process has loaded, read from their own ELF tables.
//
// Unlike dlsym, this can ask one library what it defines, never waits for a dlopen whose
// constructors may be waiting for this thread, and runs no constructor again at exit.
#pragma once

#include <link.h>

#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace weft::pmpi {

class Library {
 public:
  // One place that holds the address of a symbol which the loader looks up.
  struct Import {
    std::string_view name;
    void* address;
    bool is_weak;
  };
  // The import's new address, or none to leave it.
  using Redirection = std::function<std::optional<void*>(const Import&)>;

  // Who finds a symbol: nobody, the loader as it binds references, or dlsym too.
  enum class Visibility : uint8_t { none, loader, all };
  struct Export {
    std::string_view name;
    Visibility visibility;
  };

  explicit Library(const dl_phdr_info& module);

  const char* path() const { return path_; }  // Empty for the executable.
  uint64_t begin() const { return begin_; }
  uint64_t end() const { return end_; }
  bool holds(const void* address) const;
  bool operator==(const Library& other) const { return begin_ == other.begin_; }

  void* definition(std::string_view name) const;
  bool defines(std::string_view name) const { return symbol_named(name) != nullptr; }
  bool is_bound_at_once() const;
  bool has_entry(int64_t tag) const;
  bool is_named(std::string_view name) const;
  std::vector<std::string_view> needed() const;

  bool any_import(const std::function<bool(const Import&)>& matches) const;
  // Only for a library that the loader has finished relocating, such as one whose code runs.
  void redirect(const Redirection& redirection) const;
  // Replaces a function in one of its tables. False if it is not there, or cannot be replaced.
  bool replace(std::span<void*> table, void* function, void* replacement) const;
  // Only for symbols of a version of their own; see entries.S. `none` cannot be undone.
  void change(std::span<const Export> exports) const;

 private:
  const Elf64_Sym* symbol_named(std::string_view name) const;
  bool protect_table(const void* table, int extra_access) const;
  template <class Visit>
  void for_each_import(Visit visit) const;
  uint64_t entry(int64_t tag) const;
  template <class T>
  const T* table(int64_t tag) const;
  bool is_data(uint64_t address) const;
  bool protect(int access) const;

  const char* path_;
  uint64_t bias_, begin_ = UINT64_MAX, end_ = 0;
  std::span<const Elf64_Phdr> segments_;
  const Elf64_Dyn* dynamic_ = nullptr;
};

// In the order in which they are searched.
struct Libraries : std::vector<Library> {
  const Library* at_address(const void* address) const;
  const Library* definer(std::string_view name) const;
  void* definition(std::string_view name) const;
  bool contains(const Library& library) const;
  // A library and all that it needs, except by way of `without`.
  Libraries scope_of(const Library& root, const Library* without = nullptr) const;
};

// All of them but the copies of libtrace.so, the executable first. None is unloaded while `work`
// runs, which must not call the loader.
void with_libraries(const std::function<void(const Libraries&)>& work);

// The same libraries and the same lock, without allocating.
void for_each_library(const std::function<void(const Library&)>& work);
void with_list_locked(const std::function<void()>& work);

// How many libraries the process has loaded and unloaded so far.
struct LoadCounts {
  uint64_t loads, unloads;
};
LoadCounts load_counts();

// Those that are searched before this copy of libtrace.so.
void for_each_earlier_library(const std::function<void(const Library&)>& work);

// As dlsym with RTLD_NEXT, which may allocate.
void* next_definition(std::string_view name);

Library own_library();
// With libtrace.so preloaded twice, the later copy only passes calls on.
bool is_first_copy();

}  // namespace weft::pmpi
