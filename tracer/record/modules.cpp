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

struct Search {
  uintptr_t address;
  uint64_t unloads = 0;
  unwind::LoadedCode code{};
  const char* name = "";
};

int find_module(dl_phdr_info* module, size_t /*size*/, void* data) {
  auto& search = *static_cast<Search*>(data);
  search.unloads = module->dlpi_subs;
  search.code =
      unwind::code_in({module->dlpi_phdr, module->dlpi_phnum}, module->dlpi_addr, search.address);
  search.name = module->dlpi_name;
  return static_cast<int>(search.code.holds(search.address));
}

struct Defined {
  std::mutex mutex;
  std::set<uint64_t> begins;
  uint64_t unloads = 0;
};

// What was last defined at an address. A second definition does no harm.
std::atomic<size_t>& latest_at(uint64_t begin) {
  static constinit std::array<std::atomic<size_t>, 8191> latest{};
  return latest[begin % latest.size()];
}

}  // namespace

std::string absolute_path(const char* name) {
  if (*name == '\0') return executable_path();
  char absolute[PATH_MAX];
  return realpath(name, absolute) != nullptr ? absolute : name;
}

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
  return dl_iterate_phdr(find_module, &search) != 0 ? search.name : "";
}

std::pair<uint64_t, uint64_t> library_at(uintptr_t address) {
  Search search{address};
  if (dl_iterate_phdr(find_module, &search) == 0 || *search.name == '\0') return {};
  return {search.code.begin, search.code.end};
}

bool define_module_at(uintptr_t address) {
  Search search{address};
  if (dl_iterate_phdr(find_module, &search) == 0) return false;

  Defined& defined = of_this_process<Defined>();
  const std::lock_guard lock(defined.mutex);
  if (std::exchange(defined.unloads, search.unloads) != search.unloads) defined.begins.clear();
  if (!defined.begins.insert(search.code.begin).second) return false;
  const std::string path = absolute_path(search.name);
  const ModuleDefinition definition(search.code, path.c_str());
  if (definition.claim()) append(definition.range, std::string(definition.id()) + path);
  return true;
}

ModuleDefinition::ModuleDefinition(const unwind::LoadedCode& code, const char* path)
    : range{code.bias, code.begin, code.end} {
  if (code.build_id.empty()) std::ranges::copy(format::file_stamp(path), id_.begin());
  for (char* out = id_.data();
       const std::byte byte : code.build_id.first(std::min(code.build_id.size(), longest_id)))
    out += std::snprintf(out, 3, "%02x", std::to_integer<unsigned>(byte));
  id_[id().size()] = ' ';
}

size_t ModuleDefinition::hash() const {
  return std::hash<std::string_view>{}(id()) + range.begin + generation;
}

bool ModuleDefinition::claim() const { return latest_at(range.begin).exchange(hash()) != hash(); }

bool ModuleDefinition::is_claimed() const { return latest_at(range.begin) == hash(); }

}  // namespace weft::record
