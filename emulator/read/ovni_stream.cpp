#include "emulator/read/ovni_stream.hpp"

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
constexpr size_t largest_event = 64 << 20;
constexpr int64_t latest_clock = INT64_MAX / 2;  // Differences of times must not overflow.

class OvniStream : public StreamReader {
 public:
  OvniStream(fs::path path, const ReadOptions& options, Anomalies& anomalies)
      : path_(std::move(path)),
        block_size_(std::min<size_t>(options.memory / 3, 128 << 10)),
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
    events_.clear();
    for (size_t wanted = block_size_; !ended_ && events_.empty(); wanted *= 2) {
      const InputFile file(path_);
      offset_ = next_offset_;
      block_.reset(wanted);
      const Bytes bytes = file.read(offset_, block_.room().first(wanted));
      parse(bytes);
      ended_ = ended_ || bytes.empty();
      if (!events_.empty() || ended_) break;
      if (bytes.size() < wanted) lose("the file is cut inside an event");
      if (wanted > largest_event) lose("an event claims more than 64 MiB");
    }
    return events_;
  }

  std::string locate(const Event& event) const override {
    return fmt::format("{}, offset {}", path_.string(), offset_ + starts_[&event - events_.data()]);
  }

  uint64_t bytes_read() const override { return next_offset_; }

 private:
  void lose(std::string_view cause) {
    ended_ = true;
    anomalies_.add("damaged file",
                   fmt::format("{}, offset {}: {}; the events from there on are lost",
                               path_.string(), next_offset_, cause));
  }

  void parse(Bytes bytes) {
    starts_.clear();
    size_t start = 0;
    while (start + sizeof(EventHeader) <= bytes.size()) {
      const auto header = load<EventHeader>(bytes.subspan(start));
      size_t payload = start + sizeof header, size = header.flags_and_code & size_bits;
      if (size > 0) ++size;
      if ((header.flags_and_code & jumbo_flag) != 0) {
        size = load<uint32_t>(bytes.subspan(payload));
        payload += sizeof(uint32_t);
      }
      if (payload + size > bytes.size()) break;
      if (header.clock < -latest_clock || header.clock > latest_clock) {
        if (events_.empty()) lose("an event has an impossible clock");
        break;
      }
      events_.push_back({header.clock, Code{header.flags_and_code >> 8},
                         static_cast<uint32_t>(size), bytes.data() + payload});
      starts_.push_back(static_cast<uint32_t>(start));
      keep_in_order(events_.back());
      start = payload + size;
    }
    next_offset_ = offset_ + start;
  }

  void keep_in_order(Event& event) {
    if (is_in_region_ && event.code != event::UnorderedEnd::code) return;
    is_in_region_ = event.code == event::UnorderedBegin::code;
    if (event.time < time_) [[unlikely]] {
      anomalies_.add("time goes back",
                     fmt::format("{}: {} is {} ns earlier than the event before it", locate(event),
                                 letters_of(event.code), time_ - event.time));
      event.time = time_;
    }
    time_ = event.time;
  }

  fs::path path_;
  size_t block_size_;
  Anomalies& anomalies_;
  uint64_t offset_ = 0, next_offset_ = 0;
  bool ended_ = false, is_in_region_ = false;
  int64_t time_ = INT64_MIN;
  format::Column block_;
  std::vector<Event> events_;
  std::vector<uint32_t> starts_;
};

// A search for the bytes is far quicker than a pass over the events, and few streams have them.
bool may_have_regions(const fs::path& path) {
  constexpr std::string_view mark = "OU[";
  thread_local std::vector<std::byte> block(256 << 10);
  const InputFile file(path);
  for (uint64_t offset = 0; offset < file.size(); offset += block.size() - mark.size()) {
    const Bytes bytes = file.read(offset, block);
    if (memmem(bytes.data(), bytes.size(), mark.data(), mark.size()) != nullptr) return true;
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
