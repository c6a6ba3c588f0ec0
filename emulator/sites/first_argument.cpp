#include "emulator/sites/first_argument.hpp"

namespace weft {

// The argument's register is set just before the call, to the address or from a register that
// holds it throughout a loop.
std::optional<uint64_t> find_first_argument(Bytes code, uint64_t address,
                                            const std::function<bool(uint64_t)>& is_plausible) {
  constexpr unsigned rdi = 7, move_register = 0x89, load_address = 0x8d, move_to_edi = 0xbf;
  constexpr size_t just_before = 80, load_size = 7;
  unsigned wanted = rdi;
  for (size_t at = code.size(); at-- > 0 && (wanted != rdi || code.size() - at < just_before);) {
    const auto [prefix, operation, operands] = load<std::array<uint8_t, 3>>(code.subspan(at));
    if (prefix == move_to_edi && wanted == rdi) {
      if (const auto constant = load<uint32_t>(code.subspan(at + 1)); is_plausible(constant))
        return constant;
    }
    if ((prefix & 0xfa) != 0x48 || at + load_size > code.size()) continue;  // Of 64 bits.
    const unsigned first = (prefix & 4U) << 1 | (operands >> 3 & 7U),
                   second = (prefix & 1U) << 3 | (operands & 7U);
    if (operation == move_register && operands >= 0xc0 && second == wanted) wanted = first;
    if (operation != load_address || (operands & 0xc7) != 5 || first != wanted) continue;
    const uint64_t target = address + at + load_size + load<int32_t>(code.subspan(at + 3));
    return is_plausible(target) ? std::optional(target) : std::nullopt;
  }
  return std::nullopt;
}

}  // namespace weft
