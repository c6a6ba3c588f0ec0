// What DWARF says of a binary's code: functions, inlined ones too, lines and tail calls.
#pragma once
#ifdef WEFT_HAS_LIBDW

#include <elfutils/libdw.h>

#include <functional>
#include <optional>

#include "emulator/sites/address_ranges.hpp"
#include "emulator/trace/code_places.hpp"

namespace weft {

// It keeps indexes of its own: libdw searches a unit anew for each address, and finds none of
// Clang's units by itself.
class DebugInfo {
 public:
  explicit DebugInfo(Dwarf* dwarf);  // Which may be null.

  struct Call {
    uint64_t address;
    std::string callee;  // Empty for a call through a pointer.
    std::optional<uint64_t> callee_address;
  };

  // The innermost first. A function that has no name for the linker gets `symbol`'s, if that is
  // qualified.
  std::vector<CodePlace> frames_at(uint64_t address, const std::string& symbol);
  // By the last byte of its instruction.
  std::optional<Call> call_at(uint64_t address);
  std::vector<Call> tail_calls_of(uint64_t function);

 private:
  struct Unit {
    Dwarf_Die die;
    Dwarf_Die content;  // With -gsplit-dwarf, it is in a file of its own.
    std::optional<AddressRanges<Dwarf_Die>> functions;
  };

  Unit* unit_at(uint64_t address);
  // The function that holds the address, and then the scopes in it that do.
  std::vector<Dwarf_Die> scopes_at(uint64_t address);

  std::vector<Unit> units_;
  AddressRanges<size_t> unit_ranges_;
};

}  // namespace weft
#endif
