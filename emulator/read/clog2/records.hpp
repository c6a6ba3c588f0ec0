// The records of MPE's CLOG2 format, version 2.44.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <functional>

#include "emulator/files/input_file.hpp"
#include "emulator/trace/anomalies.hpp"

namespace weft::clog2 {

constexpr std::string_view version = "CLOG-02.44";
constexpr size_t preamble_size = 1024, header_size = 24;

enum class Type : int32_t {
  end_log,
  end_block,
  state,
  event,
  constant,
  bare,
  cargo,
  message,
  collective,
  communicator,
  source,
  shift
};

struct TypeSpec {
  std::string_view name;  // As MPE prints it.
  size_t size;            // With the header.
};
constexpr std::array<TypeSpec, 12> types = {{{"elog", 24},
                                             {"eblk", 24},
                                             {"sdef", 136},
                                             {"edef", 128},
                                             {"cdef", 64},
                                             {"bare", 32},
                                             {"cago", 64},
                                             {"msg", 48},
                                             {"coll", 40},
                                             {"comm", 72},
                                             {"loc", 72},
                                             {"shft", 32}}};

constexpr int32_t first_user_state = 300, first_user_event = 600;
constexpr int32_t send = -101, receive = -102, no_comm = -999'999'999;
enum CommEvent : int32_t {
  world = 0,
  self = 1,
  freed = 10,
  intra = 100,
  local_group = 101,
  remote_group = 102,
  inter = 1000
};

// Offsets count from the start of the record.
struct Record {
  Bytes bytes;
  bool is_big_endian;

  template <class Number>
  Number at(size_t offset) const {
    auto copy = load<std::array<std::byte, sizeof(Number)>>(bytes.subspan(offset));
    if (is_big_endian) std::ranges::reverse(copy);
    return std::bit_cast<Number>(copy);
  }
  int32_t word(size_t offset) const { return at<int32_t>(offset); }
  std::string_view text(size_t offset, size_t size) const {
    const std::string_view field = text_of(bytes.subspan(offset, size));
    return field.substr(0, field.find('\0'));
  }

  double time() const { return at<double>(0); }
  int32_t comm() const { return word(8); }
  int32_t rank() const { return word(12); }
  int32_t thread() const { return word(16); }
  Type type() const { return static_cast<Type>(word(20)); }
};

class File {
 public:
  explicit File(const fs::path& path);

  // Gives all but the ends of blocks and of the log. Returns whether the log has its end.
  bool read(Anomalies& anomalies, const std::function<void(const Record&)>& take) const;

  fs::path path;
  bool is_big_endian = false, is_merged = false;
  int32_t ranks = 0;

 private:
  uint64_t block_size_ = 0;
};

bool has_signature(const fs::path& path);

// Fills a definition's format, such as "step=%d", from an event's cargo.
std::string format_cargo(std::string_view format, const Record& record);

// The name of one of MPE's own states, or empty.
std::string built_in_state(int32_t id);

}  // namespace weft::clog2
