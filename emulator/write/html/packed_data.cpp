#include "emulator/write/html/packed_data.hpp"

#include <absl/strings/escaping.h>
#include <zlib.h>

#include "emulator/write/answers/record_json.hpp"

namespace weft {
namespace {

// It goes a value at a time, since the library's tree of a whole page would take gigabytes.
class PackedJson {
 public:
  PackedJson() {
    constexpr int level = 2;
    if (deflateInit(&stream_, level) != Z_OK) throw std::bad_alloc();
  }
  PackedJson(const PackedJson&) = delete;
  PackedJson& operator=(const PackedJson&) = delete;
  ~PackedJson() { deflateEnd(&stream_); }

  template <class Value>
  void add(const Value& value) {
    if constexpr (AnswerRecord<Value>) {
      char before = '{';
      visit_keys(&value, [&](AnswerKey key, auto member) {
        add_key(std::exchange(before, ','), key.name);
        add(value.*member);
      });
      text_ += '}';
    } else {
      add_plain(value);
    }
  }

  template <class Value>
  void add(const std::optional<Value>& value) {
    if (value) return add(*value);
    text_ += "null";
  }

  template <class Value>
  void add(const std::vector<Value>& values) {
    text_ += '[';
    for (const Value& value : values) {
      if (&value != values.data()) text_ += ',';
      add(value);
    }
    text_ += ']';
    if (text_.size() > piece) compress(Z_NO_FLUSH);
  }

  void add(int32_t number) { add(int64_t{number}); }
  void add(int64_t number) {
    const fmt::format_int digits(number);
    text_.append(digits.data(), digits.size());
  }

  std::string finish() {
    compress(Z_FINISH);
    return std::move(packed_);
  }

 private:
  static constexpr size_t piece = 256 << 10;

  void add_key(char before, std::string_view name) {
    text_.append({before, '"'}).append(name).append("\":");
  }
  void add_plain(const nlohmann::json& value) {
    text_ += value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  }

  void compress(int flush) {
    stream_.next_in = reinterpret_cast<const Bytef*>(text_.data());
    stream_.avail_in = text_.size();
    do {
      packed_.resize(stream_.total_out + piece);
      stream_.next_out = reinterpret_cast<Bytef*>(&packed_[stream_.total_out]);
      stream_.avail_out = piece;
      deflate(&stream_, flush);
    } while (stream_.avail_out == 0);
    packed_.resize(stream_.total_out);
    text_.clear();
  }

  z_stream stream_{};
  std::string text_, packed_;
};

}  // namespace

std::string pack_page_data(const PageData& data) {
  PackedJson json;
  json.add(data);
  return absl::Base64Escape(json.finish());
}

}  // namespace weft
