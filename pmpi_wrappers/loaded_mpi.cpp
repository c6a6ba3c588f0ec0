#include "pmpi_wrappers/loaded_mpi.hpp"

#include <dlfcn.h>
#include <link.h>

#include <vector>

#include "tracer/format/platform.hpp"

// The linker's marks of this library's start and of the end of its code.
extern "C" [[gnu::visibility("hidden")]] const char __ehdr_start, etext;

namespace weft::pmpi {
namespace {

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::vector<std::string> loaded_files() {
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* module, size_t, void* found) {
        static_cast<std::vector<std::string>*>(found)->emplace_back(module->dlpi_name);
        return 0;
      },
      &paths);
  return paths;
}

// Searches the file and what it depends on. A copy of libtrace.so does not count.
void* definition_under(const std::string& path, const char* name) {
  void* library = path.empty() ? nullptr : dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) return nullptr;
  void* address = dlsym(library, "weft_version") == nullptr ? dlsym(library, name) : nullptr;
  dlclose(library);
  return address;
}

// Searching a file for the first time runs its constructors again if its destructors have begun. So
// the file that has led to MPI before comes first.
void* private_definition(const char* name, const void* site) {
  static std::atomic<const std::string*> known;
  std::vector<std::string> paths = loaded_files();
  paths.insert(paths.begin(), file_at(site));
  if (known != nullptr) paths.insert(paths.begin(), *known);
  for (const std::string& path : paths) {
    if (void* address = definition_under(path, name)) {
      if (known == nullptr) known = new std::string(path);
      return address;
    }
  }
  return nullptr;
}

}  // namespace

std::string file_at(const void* address) {
  Dl_info info{};
  return dladdr(address, &info) != 0 ? info.dli_fname : "";
}

bool is_inside_weft(const void* address) { return address >= &__ehdr_start && address < &etext; }

void* next_definition(const char* name, const void* site) {
  void* address = dlsym(RTLD_NEXT, name);
  if (address == nullptr) address = private_definition(name, site);
  if (address != nullptr) dlopen(file_at(address).c_str(), RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  dlerror();  // The application must not find our failed look-ups there.
  return address;
}

void* mpi_symbol(const char* name) {
  // The executable comes first: it may hold the one live copy of a library's object.
  void* address = dlsym(RTLD_DEFAULT, name);
  return address != nullptr ? address : next_definition(name, nullptr);
}

void* mpi_symbol_at_exit(const char* name) {
  void* address = dlsym(RTLD_DEFAULT, name);
  for (const std::string& path : loaded_files()) {
    if (address == nullptr && file_name(path).starts_with("libmpi"))
      address = definition_under(path, name);
  }
  return address;
}

bool has_native_abi() {
  return !platform::has_standard_abi(file_at(next_definition("PMPI_Init", nullptr)));
}

bool is_inside_mpi(const void* address) {
  const std::string path = file_at(address);
  const std::string_view name = file_name(path);
  return name.starts_with("mca_") || name.starts_with("libmca_") ||
         path == file_at(next_definition("PMPI_Init", nullptr));
}

}  // namespace weft::pmpi
