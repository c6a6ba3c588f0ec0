// Records which files the process has loaded, so that call sites can be named offline.
#pragma once

#include <cstdint>
#include <string_view>

namespace weft::record {

// Makes sure that the stream has a definition of the module that holds `address`. Returns whether
// that is new.
bool define_module_at(uintptr_t address);

// The path of the library that holds `address`. Unlike dladdr, it does not wait for a dlopen.
std::string_view module_at(uintptr_t address);

// Whether the name of some loaded library starts so. Cheap enough for every process.
bool is_loaded(const char* prefix);

}  // namespace weft::record
