#include "tracer/unwind/python_stack.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>

#include "tracer/unwind/memory.hpp"
#include "tracer/unwind/python_lines.hpp"

namespace weft::unwind {

// Offsets in CPython's structures on 64-bit Linux, from its headers. They hold for a minor version.
struct PythonLayout {
  int minor_version;
  int thread_id, frame;  // In PyThreadState.
  int in_c_frame;        // Where a _PyCFrame has the frame, if `frame` leads to one; else -1.
  int previous, code, position, owner;               // In a frame. 3.9 and 3.10 have no owner.
  int name, file, first_line, line_table, bytecode;  // In PyCodeObject.
  int ascii_text, other_text;                        // In a compact string.
};

namespace {

constexpr PythonLayout layouts[] = {
    {9, 176, 24, -1, 24, 32, 104, 0, 112, 104, 40, 120, 0, 48, 72},
    {10, 176, 24, -1, 24, 32, 96, 0, 112, 104, 40, 120, 0, 48, 72},
    {11, 152, 56, 8, 48, 32, 56, 69, 128, 112, 72, 136, 184, 48, 72},
    {12, 136, 56, 0, 8, 0, 56, 70, 128, 112, 68, 136, 192, 40, 56},
    {13, 152, 72, -1, 8, 0, 56, 70, 128, 112, 68, 136, 200, 40, 56},
    {14, 152, 72, -1, 8, 0, 56, 74, 128, 112, 68, 136, 208, 40, 56},
};
// In any object, in bytes and strings, and in bytes.
constexpr int type_offset = 8, length_offset = 16, content_offset = 32;

constinit Interpreter interpreter{};
constinit std::atomic<const PythonLayout*> layout = nullptr;
constinit std::atomic<int> state_key = -1;

size_t put_utf8(uint32_t letter, std::span<char, 4> out) {
  const size_t more = letter < 0x80 ? 0 : letter < 0x800 ? 1 : letter < 0x10000 ? 2 : 3;
  out[0] = static_cast<char>(more == 0 ? letter : 0xff80 >> more | letter >> 6 * more);
  for (size_t i = 1; i <= more; ++i)
    out[i] = static_cast<char>(0x80 | (letter >> 6 * (more - i) & 0x3f));
  return more + 1;
}

}  // namespace

void follow_python(const Interpreter& found) {
  static constinit std::atomic<bool> has_one = false;
  const auto* known = std::ranges::find(layouts, found.minor_version, &PythonLayout::minor_version);
  if (known == std::end(layouts) || has_one.exchange(true)) return;
  interpreter = found;
  layout = known;
}

bool is_in_python(uint64_t address) {
  return layout != nullptr && address > interpreter.begin && address <= interpreter.end;
}

// The interpreter keeps it under a key of the thread library, which is known by what it leads to.
uint64_t python_thread_state() {
  if (state_key >= 0) return reinterpret_cast<uint64_t>(pthread_getspecific(state_key));
  for (int key = 0; key < PTHREAD_KEYS_MAX; ++key) {
    const auto state = reinterpret_cast<uint64_t>(pthread_getspecific(key));
    const uint64_t id = state + layout.load()->thread_id;
    std::array<char, 16> room{};
    if (state % sizeof state != 0 || !is_readable(id) || word_at(id) != pthread_self() ||
        !PythonStack(state, room, nullptr).next())
      continue;
    state_key = key;
    return state;
  }
  return 0;
}

PythonStack::PythonStack(uint64_t thread_state, std::span<char> room, Listener* listener)
    : layout_(*layout), room_(room), listener_(listener), link_(thread_state + layout_.frame) {
  if (layout_.in_c_frame >= 0) link_ = follow(link_) + layout_.in_c_frame;
}

// Empty unless all of it can be read.
Bytes PythonStack::bytes_at(uint64_t address, uint64_t size) {
  constexpr uint64_t largest = 1 << 20;
  if (size == 0 || size > largest || address < smallest_page || address + size < address) return {};
  for (uint64_t page = address / smallest_page; page * smallest_page < address + size; ++page) {
    uint64_t& known = readable_pages_[page % readable_pages_.size()];
    if (known != page && !is_readable(page * smallest_page)) return {};
    known = page;
  }
  return memory_at(address, size);
}

uint64_t PythonStack::follow(uint64_t address) {
  if (address % sizeof address != 0 || bytes_at(address, sizeof address).empty()) return 0;
  const uint64_t value = word_at(address);
  if (++words_; listener_ != nullptr) listener_->depend_on({address, value});
  return value;
}

size_t PythonStack::append_text(uint64_t string, size_t used) {
  constexpr uint64_t is_compact = 0x20, is_ascii = 0x40;
  const uint64_t state = word(string + content_offset), width = state >> 2 & 7;
  if ((state & is_compact) == 0 || width == 0 || width > sizeof(uint32_t)) return used;
  Bytes letters =
      bytes_at(string + ((state & is_ascii) != 0 ? layout_.ascii_text : layout_.other_text),
               word(string + length_offset) * width);
  for (; letters.size() >= width && used + 5 <= room_.size(); letters = letters.subspan(width))
    used += put_utf8(load<uint32_t>(letters.first(width)), room_.subspan(used).first<4>());
  return used;
}

int PythonStack::line_of(uint64_t frame, uint64_t code) {
  const uint64_t position = follow(frame + layout_.position),
                 table = follow(code + layout_.line_table);
  const Bytes entries = bytes_at(table + content_offset, word(table + length_offset));
  const auto first = load<int32_t>(bytes_at(code + layout_.first_line, sizeof(int32_t)));
  if (layout_.minor_version == 9)
    return line_in_lnotab(entries, first, static_cast<int32_t>(position));
  if (layout_.minor_version == 10)
    return line_in_ranges(entries, first, int64_t{2} * static_cast<int32_t>(position));
  return line_in_locations(entries, first,
                           static_cast<int64_t>(position - code - layout_.bytecode));
}

std::optional<PythonFrame> PythonStack::next() {
  constexpr size_t words_of_a_frame = 6;
  constexpr uint64_t tag_bits = 7;
  constexpr uint8_t first_owner_in_c = 3;  // Such a frame marks an entry into the interpreter.
  while (words_ + words_of_a_frame <= max_words) {
    const uint64_t frame = follow(link_);
    if (frame == 0) break;
    link_ = frame + layout_.previous;
    const uint64_t code = follow(frame + layout_.code) & ~tag_bits;
    if (word(code + type_offset) != interpreter.code_type ||
        (layout_.owner != 0 &&
         load<uint8_t>(bytes_at(frame + layout_.owner, 1)) >= first_owner_in_c))
      continue;
    // A code object's memory may be used again for another, but hardly with the same parts.
    size_t used = append_text(follow(code + layout_.name), 0);
    room_[used++] = '\t';
    used = append_text(follow(code + layout_.file), used);
    return PythonFrame{{room_.data(), used}, line_of(frame, code)};
  }
  return std::nullopt;
}

}  // namespace weft::unwind
