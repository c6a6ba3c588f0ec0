// Changes where a loaded library's calls to other libraries lead.
#pragma once

#include <cstdint>
#include <utility>

namespace weft::pmpi {

// For each function that the library at `inside` imports, `replacement` gives a new address, or
// null to leave it. Returns the library's range of addresses.
std::pair<uint64_t, uint64_t> redirect_imports(const void* inside,
                                               void* (*replacement)(const char* name));

}  // namespace weft::pmpi
