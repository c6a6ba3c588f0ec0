#include "tracer/unwind/unwinder.hpp"

#include <optional>

#include "tracer/unwind/memory.hpp"

namespace weft::unwind {
namespace {

// AArch64 may sign a return address in its highest bits.
constexpr uint64_t address_bits = (uint64_t{1} << 48) - 1;

std::array<uint64_t, 2> head_of(Bytes index) {
  return load<std::array<uint64_t, 2>>(readable_memory_at(address_of(index), index.size()));
}

std::optional<uint64_t> read(Cursor& frame, std::optional<uint64_t> address) {
  if (!address || *address % sizeof(uint64_t) != 0) return std::nullopt;
  if (*address / smallest_page != frame.readable_page || frame.readable_page == 0) {
    if (!is_readable(*address)) return std::nullopt;
    frame.readable_page = *address / smallest_page;
  }
  return (frame.reads[frame.read_count++] = {*address, word_at(*address)}).value;
}

// Most code uses the frame pointer's register for other things, so it is read only where needed.
std::optional<uint64_t> address_of(Cursor& frame, Place place, uint64_t cfa) {
  if (place.base == Base::cfa) return cfa + place.offset;
  if (place.base == Base::stack_pointer) return frame.registers.stack_pointer + place.offset;
  if (place.base != Base::frame_pointer) return std::nullopt;
  if (frame.frame_pointer_at != 0) {
    frame.registers.frame_pointer = read(frame, frame.frame_pointer_at).value_or(0);
    frame.frame_pointer_at = 0;
  }
  if (frame.registers.frame_pointer == 0) return std::nullopt;
  return frame.registers.frame_pointer + place.offset;
}

}  // namespace

// The C library unloads some modules without the hook of dlclose, so each is checked before use.
const LoadedCode* Unwinder::code_at(uint64_t instruction, Listener& listener) {
  for (Module& module : modules_) {
    if (!module.code.holds(instruction)) continue;
    if (head_of(module.code.unwind_index) == module.index_head) return &module.code;
    module = {};
  }
  const LoadedCode code = mappings_.find(instruction);
  if (!code.holds(instruction)) return nullptr;
  if (*mappings_.path() != '\0') listener.meet(code, mappings_.path());
  return &(modules_[modules_met_++ % modules_.size()] = {code, head_of(code.unwind_index)}).code;
}

const Unwinder::Known& Unwinder::known_at(const Cursor& frame, Listener& listener) {
  const uint64_t instruction = frame.address() - 1;
  Known& known = known_[(instruction ^ instruction >> 11 ^ instruction >> 22) % known_.size()];
  if (known.instruction == instruction) return known;
  const LoadedCode* code = code_at(instruction, listener);
  if (code == nullptr) return known = {instruction};
  return known = {instruction, find_rule(code->unwind_index, instruction), true};
}

bool Unwinder::step(Cursor& frame, Listener& listener) {
  const FrameRule rule = known_at(frame, listener).rule;
  frame.read_count = 0;
  std::optional<uint64_t> cfa = address_of(frame, rule.cfa, 0);
  if (rule.is_cfa_saved) cfa = read(frame, cfa);
  // A signal's handler may run on another stack.
  if (!cfa || (*cfa < frame.registers.stack_pointer && !rule.is_of_signal)) return false;
  const std::optional<uint64_t> caller =
      rule.return_address.base == Base::unchanged
          ? frame.registers.link
          : read(frame, address_of(frame, rule.return_address, *cfa));
  if (caller.value_or(0) == 0) return false;
  if (rule.frame_pointer.base != Base::unchanged) {
    frame.frame_pointer_at = address_of(frame, rule.frame_pointer, *cfa).value_or(0);
    frame.registers.frame_pointer = 0;
  }
  frame.registers = {*caller & address_bits, *cfa, frame.registers.frame_pointer};
  frame.was_interrupted = rule.is_of_signal;
  return true;
}

}  // namespace weft::unwind
