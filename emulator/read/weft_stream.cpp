#include "emulator/read/weft_stream.hpp"

#include "emulator/read/unordered_regions.hpp"
#include "tracer/events/payloads.hpp"
#include "tracer/format/decoder.hpp"

namespace weft {
namespace {

// A chunk is decoded into space that all readers share. Each keeps only the slice that fits its
// memory, and decodes the chunk again for the next.
class WeftStream : public StreamReader {
 public:
  WeftStream(std::shared_ptr<const StreamIndex> index, std::shared_ptr<const TickScale> scale,
             const ReadOptions& options, Anomalies& anomalies)
      : index_(std::move(index)),
        scale_(std::move(scale)),
        options_(options),
        anomalies_(anomalies) {}

  std::span<Event> read() override {
    events_.clear();
    while (events_.empty() && !ended_) {
      if (record_offset_ == chunk_.record_bytes && !advance()) break;
      if (!take_slice()) {
        events_.clear();
        ended_ = true;
        anomalies_.add("damaged file",
                       fmt::format("{}: the chunk is damaged; the events from there on are lost",
                                   chunk_place()));
      }
    }
    if (events_.empty()) events_.shrink_to_fit(), records_ = {};
    return events_;
  }

  std::string locate(const Event& event) const override {
    return fmt::format("{}, event {}", chunk_place(), events_before_ + (&event - events_.data()));
  }

  uint64_t bytes_read() const override { return next_offset_; }

 private:
  bool in_buffer() const { return offset_ >= index_->intact_size; }

  std::string chunk_place() const {
    return index_->path.string() +
           (in_buffer() ? ", in its buffer" : fmt::format(", offset {}", offset_));
  }

  // Moves to the next chunk that has wanted events.
  bool advance() {
    const InputFile file(index_->path);
    do {
      offset_ = next_offset_;
      if (offset_ == index_->intact_size && !index_->unflushed.empty()) {
        chunk_ = load<format::ChunkHeader>(index_->unflushed);
      } else if (in_buffer() || !file.read(offset_, chunk_)) {
        ended_ = true;
        return false;
      }
      next_offset_ = offset_ + sizeof chunk_ + chunk_.body_size;
    } while (
        chunk_.kind != format::ChunkKind::events || chunk_.record_bytes == 0 ||
        (options_.only_definitions && (chunk_.flags & format::chunk_flag::has_definitions) == 0));
    record_offset_ = clocks_taken_ = events_taken_ = 0;
    return true;
  }

  bool decode(format::Decoder& decoder) const {
    if (in_buffer()) return decoder.decode(chunk_, Bytes(index_->unflushed).subspan(sizeof chunk_));
    thread_local std::vector<std::byte> body;
    body.resize(std::min(chunk_.body_size, format::max_chunk_bytes));
    return decoder.decode(chunk_, InputFile(index_->path).read(offset_ + sizeof chunk_, body));
  }

  // A thread that moves between CPUs can see the counter step back a little.
  int64_t time_of(uint64_t clock) {
    auto time = static_cast<int64_t>(clock);
    if ((chunk_.flags & format::chunk_flag::counts_ticks) != 0) {
      if (!segment_.covers(clock)) [[unlikely]]
        segment_ = scale_->segment_at(clock);
      time = segment_(clock);
    }
    return is_in_region_ ? time : latest_ = std::max(time, latest_);
  }

  bool take_slice() {
    thread_local format::Decoder decoder;
    thread_local std::vector<Event> events;
    if (!decode(decoder)) return false;
    const std::span<const uint32_t> clocks = decoder.clocks();
    const Bytes slice = decoder.records().subspan(record_offset_);
    events.clear();
    Bytes rest = slice;
    format::Record record{};
    while (!rest.empty() &&
           (slice.size() - rest.size()) + events.size() * sizeof(Event) < options_.memory) {
      if (!format::take_record(rest, record)) return false;
      if (format::has_clock(record.code)) {
        if (clocks_taken_ == clocks.size()) return false;
        is_in_region_ = is_in_region_ && record.code != event::UnorderedEnd::code;
        time_ = time_of(high_clock_ | clocks[clocks.size() - ++clocks_taken_]);
        is_in_region_ = is_in_region_ || record.code == event::UnorderedBegin::code;
      } else if (record.code == format::high_clock_code) {
        high_clock_ = uint64_t{load<uint32_t>(record.payload)} << 32;
        continue;
      }
      events.push_back({time_, record.code, static_cast<uint32_t>(record.payload.size()),
                        record.payload.data()});
    }
    records_.assign(slice.begin(),
                    slice.begin() + static_cast<ptrdiff_t>(slice.size() - rest.size()));
    events_.assign(events.begin(), events.end());
    for (Event& event : events_) event.data = records_.data() + (event.data - slice.data());
    record_offset_ += records_.size();
    events_before_ = events_taken_;
    events_taken_ += events_.size();
    return true;
  }

  std::shared_ptr<const StreamIndex> index_;
  std::shared_ptr<const TickScale> scale_;
  ReadOptions options_;
  Anomalies& anomalies_;

  format::ChunkHeader chunk_;
  uint64_t offset_ = 0, next_offset_ = sizeof(format::StreamHeader);
  size_t record_offset_ = 0, clocks_taken_ = 0, events_taken_ = 0, events_before_ = 0;
  bool ended_ = false;

  uint64_t high_clock_ = 0;
  TickScale::Segment segment_;
  int64_t time_ = 0, latest_ = 0;
  bool is_in_region_ = false;

  std::vector<std::byte> records_;
  std::vector<Event> events_;
};

}  // namespace

std::unique_ptr<StreamReader> open_weft_stream(const std::shared_ptr<const StreamIndex>& index,
                                               const std::shared_ptr<const TickScale>& scale,
                                               const ReadOptions& options, Anomalies& anomalies) {
  const auto open = [&](Anomalies& problems) {
    return std::make_unique<WeftStream>(index, scale, options, problems);
  };
  return index->has_regions && !options.only_definitions
             ? sort_regions(open, index->path, anomalies)
             : open(anomalies);
}

}  // namespace weft
