// A packed struct for each WEFT_EVENT row, shared by the code that writes and reads the event.
#pragma once

#include <cstdint>
#include <type_traits>

#include "tracer/format/record.hpp"

namespace weft::event {

using i32 = int32_t;
using u32 = uint32_t;
using i64 = int64_t;
using u64 = uint64_t;
using x64 = uint64_t;  // An address or a handle, shown in hex.

#pragma pack(push, 1)
#define WEFT_EVENT(Name, letters, description, text, ...) \
  struct Name {                                           \
    static constexpr Code code = code_of(letters);        \
    __VA_ARGS__                                           \
  };
#include "tracer/events/models.def"
#pragma pack(pop)

// The creator in a ThreadExecute that weft records by itself, and not for a runtime.
constexpr int32_t created_by_weft = -2;

// The kinds of a TaskAccess, numbered as in ompt_dependence_type_t.
enum class Access : int32_t { in = 1, out, inout, mutexinoutset, inoutset = 7 };

// Of a FileCall.
enum class FileOperation : uint8_t { open, read, write, sync, truncate, close, remove, rename };

template <class Payload>
constexpr size_t size_of = std::is_empty_v<Payload> ? 0 : sizeof(Payload);

// The text that follows the fields of a payload, up to its first zero byte.
template <class Payload>
std::string_view text_after(Bytes payload) {
  if (payload.size() < size_of<Payload>) return {};
  const std::string_view text = text_of(payload.subspan(size_of<Payload>));
  return text.substr(0, text.find('\0'));
}

}  // namespace weft::event
