#include "emulator/read/ovni/stream.hpp"

#include "emulator/files/limits.hpp"
#include "emulator/read/unordered_regions.hpp"
#include "tracer/events/payloads.hpp"
#include "tracer/format/column.hpp"

namespace weft {
namespace {

struct FileHeader {
  std::array<char, 4> magic;
  uint32_t version;
};

#pragma pack(push, 1)
struct EventHeader {
  uint32_t flags_and_code;
  int64_t clock;
};
#pragma pack(pop)

constexpr uint32_t size_bits = 0x0f, jumbo_flag = 0x10;
constexpr int64_t latest_clock = INT64_MAX / 2;  // Differences of times must not overflow.

class OvniStream : public StreamReader {
 public:
  OvniStream(fs::path path, const ReadOptions& options, Anomalies& anomalies)
      : path_(std::move(path)),
        block_size_(std::min<size_t>(options.memory, 64 << 10)),
        anomalies_(anomalies) {
    FileHeader header{};
    if (!InputFile(path_).read(0, header) || std::string_view(header.magic.data(), 4) != "ovni") {
      lose("it does not start as an ovni stream does");
    } else if (header.version != 1) {
      throw Refusal("{} has stream version {}, and weft reads version 1", path_.string(),
                    header.version);
    }
    next_offset_ = sizeof header;
  }

  std::span<Event> read() override {
    size_t count = parse();
    for (size_t wanted = block_size_; !ended_ && count == 0; wanted *= 2) {
      block_.reset(wanted);
      rest_ = InputFile(path_).read(next_offset_, block_.room().first(wanted));
      const size_t size = rest_.size();
      count = parse();
      ended_ = ended_ || size == 0;
      if (count > 0 || ended_) break;
      if (size < wanted) lose("the file is cut inside an event");
      if (wanted > limit::text_mib << 20)
        lose(fmt::format("an event claims more than {} MiB", limit::text_mib));
    }
    return {events_.data(), count};
  }

  std::string locate(const Event& event) const override {
    return fmt::format("{}, offset {}", path_.string(), offsets_[&event - events_.data()]);
  }

  uint64_t bytes_read() const override { return next_offset_; }

 private:
  void lose(std::string_view cause) {
    ended_ = true;
    anomalies_.add(Anomaly::damaged_file,
                   fmt::format("{}, offset {}: {}; the events from there on are lost",
                               path_.string(), next_offset_, cause));
  }

  // As many as the block has whole, up to a batch.
  size_t parse() {
    const Bytes bytes = ended_ ? Bytes() : rest_;
    size_t start = 0, count = 0;
    while (count < events_.size() && start + sizeof(EventHeader) <= bytes.size()) {
      const auto header = load<EventHeader>(bytes.subspan(start));
      size_t payload = start + sizeof header, size = header.flags_and_code & size_bits;
      size += size > 0 ? 1 : 0;
      if ((header.flags_and_code & jumbo_flag) != 0) [[unlikely]] {
        size = load<uint32_t>(bytes.subspan(payload));
        payload += sizeof(uint32_t);
      }
      if (payload + size > bytes.size()) break;
      if (header.clock < -latest_clock || header.clock > latest_clock) [[unlikely]] {
        if (count == 0) lose("an event has an impossible clock");
        break;
      }
      offsets_[count] = next_offset_ + start;
      Event& event = events_[count++] = {header.clock, Code{header.flags_and_code >> 8},
                                         static_cast<uint32_t>(size), bytes.data() + payload};
      if (is_in_region_ || event.time < time_ || event.code == event::UnorderedBegin::code)
          [[unlikely]] {
        keep_in_order(event);
      } else {
        time_ = event.time;
      }
      start = payload + size;
    }
    next_offset_ += start;
    rest_ = bytes.subspan(start);
    return count;
  }

  [[gnu::noinline]] void keep_in_order(Event& event) {
    if (is_in_region_ && event.code != event::UnorderedEnd::code) return;
    is_in_region_ = event.code == event::UnorderedBegin::code;
    if (event.time < time_) {
      anomalies_.add(Anomaly::time_goes_back,
                     fmt::format("{}: {} is {} ns earlier than the event before it", locate(event),
                                 letters_of(event.code), time_ - event.time));
      event.time = time_;
    }
    time_ = event.time;
  }

  fs::path path_;
  size_t block_size_;
  Anomalies& anomalies_;
  uint64_t next_offset_ = 0;
  bool ended_ = false, is_in_region_ = false;
  int64_t time_ = INT64_MIN;
  format::Column block_;
  Bytes rest_;  // Of the block.
  std::array<Event, 64> events_{};
  std::array<uint64_t, 64> offsets_{};
};

// Looks for OU[ in 16 places at a time. memmem takes six times as long, on a mark this short.
bool holds_mark(Bytes bytes) {
  using Letters [[gnu::vector_size(16)]] = char;
  Letters found{};
  for (; !bytes.empty(); bytes = bytes.subspan(std::min(sizeof found, bytes.size()))) {
    const auto from = [&](size_t offset) {
      return load<Letters>(bytes.subspan(std::min(offset, bytes.size())));
    };
    found |= (from(0) == 'O') & (from(1) == 'U') & (from(2) == '[');
  }
  return std::bit_cast<std::array<uint64_t, 2>>(found) != std::array<uint64_t, 2>{};
}

// A search for the bytes is far quicker than a pass over the events, and few streams have them.
bool may_have_regions(const fs::path& path) {
  thread_local std::vector<std::byte> block(256 << 10);
  const InputFile file(path);
  for (uint64_t offset = 0; offset < file.size(); offset += block.size() - 2) {
    if (holds_mark(file.read(offset, block))) return true;
  }
  return false;
}

}  // namespace

std::unique_ptr<StreamReader> open_ovni_stream(const fs::path& path, const ReadOptions& options,
                                               Anomalies& anomalies) {
  const auto open = [&](Anomalies& problems) {
    return std::make_unique<OvniStream>(path, options, problems);
  };
  return may_have_regions(path) ? sort_regions(open, path, anomalies) : open(anomalies);
}

}  // namespace weft
