#include "tracer/record/paths.hpp"

#include <algorithm>
#include <cstdlib>

#include "tracer/format/pages.hpp"
#include "tracer/record/append.hpp"
#include "tracer/record/modules.hpp"
#include "tracer/record/own_code.hpp"
#include "tracer/record/own_cost.hpp"
#include "tracer/record/recorder.hpp"
#include "tracer/record/settings.hpp"
#include "tracer/record/undisturbed.hpp"
#include "tracer/record/work_stack.hpp"
#include "tracer/unwind/python_stack.hpp"

namespace weft::record {

[[gnu::tls_model("initial-exec")]] constinit thread_local ThreadPaths thread_paths;

constexpr size_t deepest = 128;

struct Stacks {
  struct Frame {
    uint64_t address;
    uint16_t caller;
  };

  // The number of the frame, or else the empty slot for it.
  uint16_t& number_of(uint16_t caller, uint64_t address) {
    size_t index = (address + (uint64_t{caller} << 40)) * 0x9e3779b97f4a7c15 >> 48;
    while (numbers[index] != 0 &&
           (frames[numbers[index]].address != address || frames[numbers[index]].caller != caller))
      index = (index + 1) % numbers.size();
    return numbers[index];
  }

  uint32_t last_number;
  std::array<uint64_t, deepest> addresses;  // Of the latest walk, the innermost first.
  unwind::Unwinder unwinder;
  std::array<char, PATH_MAX> python_text;
  std::array<uint64_t, 2048> python_functions;  // Some that the stream has the names of.
  std::array<uint16_t, 1 << 16> numbers;
  std::array<Frame, format::max_frames> frames;
};

namespace {

constinit std::atomic<size_t> stack_depth = 1;
constexpr size_t words_of_a_path = deepest * std::tuple_size_v<decltype(unwind::Cursor::reads)> +
                                   unwind::PythonStack::max_words + 1;

void drop_cache() {
  thread_paths.cache_epoch = thread_paths.python_state = 0;
  unmap_pages(thread_paths.cache);
}

// Null if there is no memory. A thread that has too many frames numbers them afresh.
Stacks* own_stacks() {
  Stacks*& stacks = thread_paths.stacks;
  const uint64_t epoch = code_epoch;
  if (stacks != nullptr &&
      (thread_paths.stacks_epoch != epoch || stacks->last_number + deepest >= format::max_frames))
    release_paths();
  if (stacks == nullptr) stacks = map_pages<Stacks>();
  thread_paths.stacks_epoch = epoch;
  return stacks;
}

// One unwind, and the definitions that it needs.
class Walk final : unwind::Unwinder::Listener, unwind::PythonStack::Listener {
 public:
  using MakeRoom = format::BufferHeader* (*)(uint32_t bytes);

  Walk(Stacks& stacks, const unwind::Registers& start, MakeRoom make_room, uint64_t clock)
      : stacks_(stacks), frame_(start), make_room_(make_room), clock_(clock) {}

  // Leaves the tracer's frames, and a binding's.
  bool reach(Origin origin) {
    for (size_t depth = 0; frame_.registers.stack_pointer <= origin.frame; ++depth) {
      if (depth == deepest || !stacks_.unwinder.step(frame_, *this)) return false;
    }
    return frame_.registers.pc == origin.site;
  }

  // The addresses from here outwards. The cache gets the words that they depend on. Python's frames
  // stand for the interpreter's, and for all beyond them.
  std::span<uint64_t> collect(size_t max_depth, PathCache* cache) {
    cache_ = cache;
    size_t count = 0;
    bool has_met_python = false;
    for (size_t depth = 1;; ++depth) {
      if (unwind::is_in_python(frame_.address()) && !std::exchange(has_met_python, true)) {
        const size_t added =
            collect_python(std::span(stacks_.addresses).first(max_depth).subspan(count));
        count += added;
        if (added > 0) break;
      }
      if (!stacks_.unwinder.is_in_code(frame_, *this)) break;
      if (!is_tracers(frame_.address())) stacks_.addresses[count++] = frame_.address();
      if (count == max_depth || depth == deepest) break;
      const bool has_caller = stacks_.unwinder.step(frame_, *this);
      for (size_t i = 0; i < frame_.read_count; ++i) depend_on(frame_.reads[i]);
      if (!has_caller) break;
    }
    return std::span(stacks_.addresses).first(count);
  }

  // The number of the innermost, or 0 for none.
  uint16_t number(std::span<uint64_t> addresses) {
    std::ranges::reverse(addresses);
    uint16_t caller = 0;
    while (!addresses.empty() && stacks_.number_of(caller, addresses[0]) != 0) {
      caller = stacks_.number_of(caller, addresses[0]);
      addresses = addresses.subspan(1);
    }
    if (addresses.empty()) return caller;
    put(event::Frames{stacks_.last_number + 1, caller}, std::as_bytes(addresses));
    for (const uint64_t address : addresses) {
      const auto fresh = static_cast<uint16_t>(++stacks_.last_number);
      stacks_.number_of(caller, address) = fresh;
      stacks_.frames[fresh] = {address, std::exchange(caller, fresh)};
    }
    return caller;
  }

  // Null after a failure, which leaves the thread with numbers that its stream lacks.
  format::BufferHeader* room_for(size_t bytes) {
    bytes += room_for_a_record;
    if (!has_failed_ && room_in(writer.buffer) < bytes + room_for_a_call)
      has_failed_ = make_room_(bytes) == nullptr;
    return has_failed_ ? nullptr : writer.buffer;
  }
  bool has_failed() const { return has_failed_; }
  bool has_met_module() const { return has_met_module_; }

 private:
  void depend_on(unwind::Word word) override {
    if (cache_ != nullptr) cache_->add_word(word);
  }

  size_t collect_python(std::span<uint64_t> addresses) {
    const uint64_t state = unwind::python_thread_state();
    if (cache_ != nullptr) thread_paths.python_state = state | 1;
    if (state == 0) return 0;
    unwind::PythonStack stack(state, stacks_.python_text, this);
    size_t count = 0;
    for (; count < addresses.size(); ++count) {
      const std::optional<unwind::PythonFrame> frame = stack.next();
      if (!frame) break;
      const size_t hash = std::hash<std::string_view>{}(frame->name_and_file);
      const event::PythonFunction function{format::python_bit |
                                           (hash >> 2 & ~format::python_line_bits)};
      uint64_t& defined = stacks_.python_functions[hash % stacks_.python_functions.size()];
      if (std::exchange(defined, uint64_t{function.address}) != function.address)
        put(function, bytes_of(frame->name_and_file));
      addresses[count] = function.address | (frame->line & format::python_line_bits);
    }
    return count;
  }

  template <class Definition>
  void put(const Definition& definition, Bytes rest) {
    if (format::BufferHeader* buffer = room_for(rest.size()))
      put_event(buffer, Definition::code, fields_of(definition), rest, clock_);
  }

  void meet(const unwind::LoadedCode& code, const char* path) override {
    if (is_tracers(code.end - 1)) return;
    has_met_module_ = true;
    const ModuleDefinition module(code, path);
    std::array<std::byte, sizeof module.range + sizeof module> fields{};
    auto* end = std::ranges::copy(fields_of(module.range), fields.begin()).out;
    end = std::ranges::copy(bytes_of(module.id()), end).out;
    format::BufferHeader* buffer = room_for(fields.size() + std::strlen(path));
    if (buffer != nullptr && module.claim())
      put_event(buffer, event::Module::code, {fields.begin(), end}, bytes_of(path), clock_);
  }

  Stacks& stacks_;
  unwind::Cursor frame_;
  MakeRoom make_room_;
  uint64_t clock_;
  PathCache* cache_ = nullptr;
  bool has_failed_ = false, has_met_module_ = false;
};

// The state that is kept has its lowest bit set, since a thread may have none.
uint64_t known_python_path(Origin origin) {
  const KeptErrno kept;
  if (thread_paths.python_state != (unwind::python_thread_state() | 1)) drop_cache();
  if (thread_paths.cache == nullptr || thread_paths.stacks_epoch != code_epoch) return 0;
  return cached_path(origin);
}

uint16_t unwind_path(Origin origin, const unwind::Registers& start, Walk::MakeRoom make_room,
                     uint64_t clock, bool& has_met_module) {
  const uint64_t began = read_nanoseconds();
  Stacks* stacks = own_stacks();
  PathCache*& cache = thread_paths.cache;
  if (cache != nullptr && !cache->has_room(words_of_a_path)) drop_cache();
  if (cache == nullptr) cache = map_pages<PathCache>();
  if (stacks == nullptr || cache == nullptr) return 0;

  Walk walk(*stacks, start, make_room, clock);
  std::span<uint64_t> addresses;
  if (walk.reach(origin)) addresses = walk.collect(stack_depth, cache);
  uint64_t site = origin.site;
  if (addresses.empty()) {
    cache->drop_new_words();
    addresses = {&site, 1};
  }
  const uint16_t frame = walk.number(addresses);
  if (walk.has_failed()) {
    release_paths();
    return 0;
  }
  has_met_module = walk.has_met_module();
  cache->add_path(origin, frame);
  thread_paths.cache_epoch = thread_paths.python_state == 0 ? thread_paths.stacks_epoch : 0;
  costs.unwinding.add_since(began);
  return frame;
}

uint64_t any_known_path(Origin origin) {
  return thread_paths.python_state == 0 ? known_path(origin) : known_python_path(origin);
}

[[gnu::noinline]] uint64_t new_path(Origin origin, uint64_t clock, bool& has_met_module) {
  const Undisturbed undisturbed;
  const uint16_t frame = unwind_path(
      origin, unwind::own_registers(), [](uint32_t bytes) { return make_room(bytes); }, clock,
      has_met_module);
  return frame != 0 ? format::path_bit | frame : origin.site;
}

[[gnu::noinline]] uint64_t new_path_in_handler(Origin origin, uint64_t clock) {
  const Undisturbed undisturbed;
  const unwind::Registers start = unwind::own_registers();
  uint16_t frame = 0;
  on_work_stack([&] {
    bool has_met_module = false;
    frame = unwind_path(origin, start, make_room_in_handler, clock, has_met_module);
  });
  return frame != 0 ? format::path_bit | frame : origin.site;
}

// A sample's time only places it among the thread's events, and a rough one takes little room.
uint64_t rough_now(const format::BufferHeader* buffer) {
  constexpr uint64_t fine_bits = (1 << 16) - 1;
  return std::max(now_for(buffer) & ~fine_bits, last_clock(buffer));
}

}  // namespace

int read_stack_depth() {
  const int frames = number_setting(variable::stack_depth, 1, deepest);
  stack_depth = frames;
  return frames;
}

uint64_t path_of(Origin origin, uint64_t clock) noexcept {
  const uint16_t scope = writer.scope;
  set_scope(busy);
  uint64_t path = any_known_path(origin);
  bool has_met_module = false;
  if (path == 0) path = new_path(origin, clock, has_met_module);
  set_scope(scope);
  if (has_met_module) keep_binaries();
  return path;
}

uint64_t path_in_handler(Origin origin, uint64_t clock) noexcept {
  const uint64_t path = any_known_path(origin);
  return path != 0 ? path : new_path_in_handler(origin, clock);
}

void record_sample(const unwind::Registers& interrupted, uint32_t microseconds) noexcept {
  Stacks* stacks = is_tracers(interrupted.pc) ? nullptr : own_stacks();
  if (stacks == nullptr) return;
  Walk walk(*stacks, interrupted, make_room_in_handler, now);
  const std::span<uint64_t> addresses = walk.collect(deepest, nullptr);
  if (silent_call != 0 && std::ranges::count(addresses, silent_call) > 0) return;
  event::Sample sample{microseconds, 0, interrupted.pc + 1};
  if (!addresses.empty()) sample = {microseconds, walk.number(addresses.subspan(1)), addresses[0]};
  if (format::BufferHeader* buffer = walk.room_for(0)) {
    put_event(buffer, event::Sample::code, fields_of(sample), {}, rough_now(buffer));
  } else {
    release_paths();
  }
}

void release_paths() noexcept {
  drop_cache();
  unmap_pages(thread_paths.stacks);
}

}  // namespace weft::record
