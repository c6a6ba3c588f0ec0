// The formats are those of DWARF 5, section 6.4, and of the LSB's chapter on exception frames.
#include "tracer/unwind/frame_rule.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "tracer/unwind/memory.hpp"

namespace weft::unwind {
namespace {

#if defined(__x86_64__)
constexpr uint64_t frame_register = 6, stack_register = 7;
#else
constexpr uint64_t frame_register = 29, stack_register = 31;
#endif

Base base_of(uint64_t number) {
  if (number == stack_register) return Base::stack_pointer;
  return number == frame_register ? Base::frame_pointer : Base::unknown;
}

// Past its end it reads zeros.
struct Reader {
  Bytes take(uint64_t size) {
    const Bytes taken = rest.first(std::min<uint64_t>(size, rest.size()));
    rest = rest.subspan(taken.size());
    return taken;
  }
  template <class Number>
  Number fixed() {
    return load<Number>(take(sizeof(Number)));
  }
  int64_t leb128(bool is_signed) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 57; shift += 7) {
      const auto byte = fixed<uint8_t>();
      value |= uint64_t{byte & 0x7fU} << shift;
      if (byte >= 0x80) continue;
      if (is_signed && byte >= 0x40) value |= ~uint64_t{0} << (shift + 7);
      break;
    }
    return static_cast<int64_t>(value);
  }
  int64_t natural() { return leb128(false); }
  int64_t integer() { return leb128(true); }
  // The low half of an encoding gives the size and the sign.
  uint64_t encoded(uint8_t encoding) {
    switch (encoding & 0x0f) {
      case 0x1:
        return natural();
      case 0x2:
      case 0xa:
        return fixed<uint16_t>();
      case 0x3:
      case 0xb:
        return fixed<uint32_t>();
      case 0x9:
        return integer();
      default:
        return fixed<uint64_t>();
    }
  }

  Bytes rest;
};

// What follows the length of a CIE or an FDE.
Reader entry_at(uint64_t address) {
  constexpr uint32_t longest = 1 << 20;
  const auto length = load<uint32_t>(readable_memory_at(address, sizeof(uint32_t)));
  return {length < longest ? readable_memory_at(address + sizeof length, length) : Bytes()};
}

// A CIE: what the functions of a unit have in common.
struct Common {
  int64_t code_unit = 0, data_unit = 0;
  uint64_t return_register = 0;
  uint8_t address_encoding = 0;
  bool has_extras = false, is_of_signal = false;
  Bytes program;
};

std::optional<Common> read_common(Reader entry) {
  if (entry.rest.empty() || entry.fixed<uint32_t>() != 0) return std::nullopt;
  const auto version = entry.fixed<uint8_t>();
  const std::string_view letters = text_of(entry.take(text_of(entry.rest).find('\0')));
  entry.take(1);
  Common common{entry.natural(), entry.integer()};
  common.return_register = version == 1 ? entry.fixed<uint8_t>() : entry.natural();
  common.has_extras = letters.starts_with('z');
  if (version > 3 || (!common.has_extras && !letters.empty())) return std::nullopt;
  Reader extras{entry.take(common.has_extras ? entry.natural() : 0)};
  for (const char letter : letters) {
    if (letter == 'R') common.address_encoding = extras.fixed<uint8_t>();
    if (letter == 'L') extras.take(1);
    if (letter == 'P') extras.encoded(extras.fixed<uint8_t>());
    if (letter == 'S') common.is_of_signal = true;
  }
  common.program = entry.rest;
  return common;
}

// Runs the instructions of a CIE and an FDE up to one address.
class RuleMachine {
 public:
  RuleMachine(const Common& common, uint64_t begin, uint64_t target)
      : common_(common), location_(begin), target_(target) {
    rule_.return_address.base = rule_.frame_pointer.base = Base::unchanged;
    rule_.is_of_signal = common.is_of_signal;
  }

  FrameRule run(Bytes program) {
    if (!follow({common_.program})) return {};
    initial_ = rule_;
    return follow({program}) ? rule_ : FrameRule{};
  }

 private:
  enum Operation : uint8_t {
    nop = 0x00,
    advance_loc1 = 0x02,
    advance_loc2,
    advance_loc4,
    offset_extended,
    restore_extended,
    undefined,
    same_value,
    in_register,
    remember_state,
    restore_state,
    def_cfa,
    def_cfa_register,
    def_cfa_offset,
    def_cfa_expression,
    expression,
    offset_extended_sf,
    def_cfa_sf,
    def_cfa_offset_sf,
    val_offset,
    val_offset_sf,
    val_expression,
    negate_ra_state = 0x2d,
    args_size,
    // These three have an operand in their low six bits.
    advance_loc = 0x40,
    offset = 0x80,
    restore = 0xc0,
  };

  bool follow(Reader program) {
    while (!program.rest.empty() && location_ <= target_) {
      const auto byte = program.fixed<uint8_t>();
      if (!apply(byte >= advance_loc ? byte & 0xc0 : byte, byte & 0x3f, program)) return false;
    }
    return true;
  }

  // False for an instruction that it does not know.
  bool apply(uint8_t operation, uint64_t operand, Reader& program) {
    switch (operation) {
      case advance_loc:
        return advance(operand);
      case advance_loc1:
      case advance_loc2:
      case advance_loc4:
        return advance(load<uint32_t>(program.take(1U << (operation - advance_loc1))));
      case def_cfa:
      case def_cfa_sf:
        rule_.cfa.base = base_of(program.natural());
        rule_.is_cfa_saved = false;
        [[fallthrough]];
      case def_cfa_offset:
      case def_cfa_offset_sf:
        rule_.cfa.offset = operation >= def_cfa_sf ? scaled(program.integer())
                                                   : static_cast<int32_t>(program.natural());
        return true;
      case def_cfa_register:
        rule_.cfa.base = rule_.is_cfa_saved ? Base::unknown : base_of(program.natural());
        return !rule_.is_cfa_saved;
      case def_cfa_expression:
        define_cfa({program.take(program.natural())});
        return true;
      case remember_state:
        if (depth_ == remembered_.size()) return false;
        remembered_[depth_++] = rule_;
        return true;
      case restore_state:
        if (depth_ == 0) return false;
        rule_ = remembered_[--depth_];
        return true;
      case args_size:
        program.natural();
        return true;
      case nop:
      case negate_ra_state:
        return true;
      default:
        return place_register(operation, operation >= offset ? operand : program.natural(),
                              program);
    }
  }

  bool place_register(uint8_t operation, uint64_t number, Reader& program) {
    const bool is_return = number == common_.return_register;
    Place place;
    switch (operation) {
      case offset:
      case offset_extended:
      case offset_extended_sf:
        place = {Base::cfa, scaled(program.leb128(operation == offset_extended_sf))};
        break;
      case restore:
      case restore_extended:
        place = is_return ? initial_.return_address : initial_.frame_pointer;
        break;
      case same_value:
        place.base = Base::unchanged;
        break;
      case expression: {
        Reader terms{program.take(program.natural())};
        place = take_place(terms);
        if (!terms.rest.empty()) place = {};
        break;
      }
      case val_expression:
        program.take(program.natural());
        break;
      case in_register:
      case val_offset:
      case val_offset_sf:
        program.natural();
        break;
      case undefined:
        break;
      default:
        return false;
    }
    if (is_return) rule_.return_address = place;
    if (number == frame_register) rule_.frame_pointer = place;
    return true;
  }

  bool advance(uint64_t units) {
    location_ += units * common_.code_unit;
    return true;
  }
  int32_t scaled(uint64_t units) const { return static_cast<int32_t>(units * common_.data_unit); }

  // DW_OP_bregN: a register and an offset.
  static Place take_place(Reader& terms) {
    constexpr uint8_t breg0 = 0x70;
    const Base base = base_of(terms.fixed<uint8_t>() - breg0);
    return {base, static_cast<int32_t>(terms.integer())};
  }

  // Compilers and linkers write two: a saved CFA, for a realigned stack or a signal; and that of a
  // PLT, whose entries push a word at some offset within their 16 bytes.
  void define_cfa(Reader terms) {
    rule_.cfa = take_place(terms);
    const std::string_view rest = text_of(terms.rest);
    rule_.is_cfa_saved = rest == "\x06";
    constexpr std::string_view before_offset("\x80\x00\x3f\x1a", 4),
        after_offset = "\x2a\x33\x24\x22";
    if (rest.size() == 9 && rest.starts_with(before_offset) && rest.ends_with(after_offset)) {
      constexpr char lit0 = 0x30;
      rule_.cfa.offset += static_cast<int>(target_ % 16) >= rest[4] - lit0 ? 8 : 0;
    } else if (!rest.empty() && !rule_.is_cfa_saved) {
      rule_.cfa = {};
    }
  }

  const Common& common_;
  uint64_t location_, target_;
  FrameRule rule_, initial_;
  std::array<FrameRule, 4> remembered_;
  size_t depth_ = 0;
};

}  // namespace

FrameRule find_rule(Bytes index, uint64_t instruction) {
  struct Header {
    std::array<uint8_t, 4> version_and_encodings;
    int32_t frames;
    uint32_t count;
  };
  struct Row {
    int32_t function, entry;  // From the start of the index.
  };
  const auto header = load<Header>(index);
  constexpr std::array<uint8_t, 4> as_linkers_write = {1, 0x1b, 0x03, 0x3b};
  if (header.version_and_encodings != as_linkers_write ||
      sizeof header + uint64_t{header.count} * sizeof(Row) > index.size())
    return {};
  const std::span rows(reinterpret_cast<const Row*>(index.data() + sizeof header), header.count);
  const auto after = std::ranges::upper_bound(
      rows, static_cast<int64_t>(instruction - address_of(index)), {}, &Row::function);
  if (after == rows.begin()) return {};

  const uint64_t begin = address_of(index) + after[-1].function;
  Reader entry = entry_at(address_of(index) + after[-1].entry);
  const uint64_t body = address_of(entry.rest);
  const auto common = read_common(entry_at(body - entry.fixed<uint32_t>()));
  if (!common) return {};
  entry.encoded(common->address_encoding);
  if (instruction - begin >= entry.encoded(common->address_encoding)) return {};
  if (common->has_extras) entry.take(entry.natural());
  return RuleMachine(*common, begin, instruction).run(entry.rest);
}

}  // namespace weft::unwind
