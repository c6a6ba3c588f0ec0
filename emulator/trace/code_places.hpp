// What a binary's symbols and debug information say of an address. A packed trace carries these.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace weft {

struct CodePlace {
  std::string function, file;  // Empty where unknown.
  int line = 0;

  bool operator==(const CodePlace&) const = default;
};

// Each is answered with frames, the innermost first.
struct PlaceQuery {
  enum class Kind : uint8_t {
    frames,      // The function that holds the address, and those inlined there.
    construct,   // Of a call that starts an OpenMP construct, with the line of its directive.
    tail_calls,  // Those that have left the stack between the call there and `callee`.
  };
  uint64_t address = 0;  // The binary's own, before it was moved in memory.
  Kind kind = Kind::frames;
  std::string callee;

  auto operator<=>(const PlaceQuery&) const = default;
};

using KnownPlaces = std::map<PlaceQuery, std::vector<CodePlace>>;
using PlacesByBuild = std::map<std::string, KnownPlaces>;

}  // namespace weft
