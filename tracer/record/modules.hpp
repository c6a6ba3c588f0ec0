// Records which files the process has loaded, so that call sites can be named offline.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "tracer/events/payloads.hpp"
#include "tracer/unwind/loaded_code.hpp"

namespace weft::record {

// The parts of a Module event but for the path. It allocates nothing.
class ModuleDefinition {
 public:
  ModuleDefinition(const unwind::LoadedCode& code, const char* path);

  // Whether the calling thread must record it, as no other has.
  bool claim() const;
  bool is_claimed() const;
  std::string_view id() const { return id_.data(); }  // With a space after it.

  const event::Module range;

 private:
  size_t hash() const;

  static constexpr size_t longest_id = 64;
  std::array<char, 2 * longest_id + 2> id_{};
};

// Makes sure that the stream has a definition of the module that holds `address`. Returns whether
// that is new.
bool define_module_at(uintptr_t address);

// Of a module that the loader has under this name.
std::string absolute_path(const char* name);

// The path of the library that holds `address`. Unlike dladdr, it does not wait for a dlopen.
std::string_view module_at(uintptr_t address);

// Where its code begins and ends; both 0 for the executable.
std::pair<uint64_t, uint64_t> library_at(uintptr_t address);

// Whether the name of some loaded library starts so. Cheap enough for every process.
bool is_loaded(const char* prefix);

}  // namespace weft::record
