#include "emulator/read/weft/stream.hpp"

#include "emulator/read/unordered_regions.hpp"
#include "tracer/events/payloads.hpp"
#include "tracer/format/checksum.hpp"
#include "tracer/format/decoder.hpp"

namespace weft {
namespace {

int64_t time_in(const format::ChunkHeader& chunk, uint64_t clock, const TickScale& scale) {
  return (chunk.flags & format::chunk_flag::counts_ticks) != 0 ? scale.segment_at(clock)(clock)
                                                               : static_cast<int64_t>(clock);
}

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
    while (!ended_) {
      if (const size_t count = take_events(); count > 0) return {events_.data(), count};
      if (record_offset_ == chunk_.record_bytes && !advance()) break;
      if (take_slice()) continue;
      ended_ = true;
      anomalies_.add(Anomaly::damaged_file,
                     fmt::format("{}: the chunk is damaged; the events from there on are lost",
                                 chunk_place()));
    }
    records_ = std::vector<std::byte>();
    clocks_ = std::vector<uint32_t>();
    return {};
  }

  std::string locate(const Event& event) const override {
    return fmt::format("{}, event {}", chunk_place(), numbers_[&event - events_.data()]);
  }

  uint64_t bytes_read() const override { return next_offset_; }
  uint64_t events_left_out() const override { return left_out_; }

 private:
  bool in_buffer() const { return offset_ >= index_->intact_size; }

  std::string chunk_place() const {
    return index_->path.string() +
           (in_buffer() ? ", in its buffer" : fmt::format(", offset {}", offset_));
  }

  bool is_skipped() const {
    return options_.skips_until != INT64_MIN &&
           (chunk_.flags & format::chunk_flag::only_calls) != 0 && !in_buffer() &&
           time_in(chunk_, chunk_.last_clock, *scale_) < options_.skips_until;
  }

  // Moves to the next chunk that has wanted events.
  bool advance() {
    const uint64_t end = options_.only_definitions ? index_->definitions_end : UINT64_MAX;
    const InputFile file(index_->bytes);
    do {
      offset_ = next_offset_ < end ? next_offset_ : std::max(next_offset_, index_->intact_size);
      if (offset_ == index_->intact_size && !index_->unflushed.empty()) {
        chunk_ = load<format::ChunkHeader>(bytes_of(index_->unflushed));
      } else if (in_buffer() || !file.read(offset_, chunk_)) {
        ended_ = true;
        return false;
      }
      next_offset_ = offset_ + sizeof chunk_ + chunk_.body_size;
    } while (
        chunk_.kind != format::ChunkKind::events || chunk_.record_bytes == 0 || is_skipped() ||
        (options_.only_definitions && (chunk_.flags & format::chunk_flag::has_definitions) == 0));
    record_offset_ = clocks_taken_ = events_taken_ = 0;
    has_whole_rest_ = false;
    slice_offset_ = SIZE_MAX;
    return true;
  }

  bool decode(format::Decoder& decoder) {
    if (in_buffer())
      return decoder.decode(chunk_, bytes_of(index_->unflushed).subspan(sizeof chunk_));
    thread_local std::vector<std::byte> shared_body;
    const bool is_kept = chunk_.body_size <= options_.memory / 8;
    std::vector<std::byte>& body = is_kept ? body_ : shared_body;
    if (slice_offset_ == SIZE_MAX || !is_kept) {
      body.resize(std::min(chunk_.body_size, format::max_chunk_bytes));
      body.resize(InputFile(index_->bytes).read(offset_ + sizeof chunk_, body).size());
    }
    return decoder.decode(chunk_, body);
  }

  // Takes a like share of the records and of the clocks that are left. False if the chunk is
  // damaged.
  bool take_slice() {
    thread_local format::Decoder decoder;
    if (has_whole_rest_ || !decode(decoder)) return false;
    const Bytes records = decoder.records().subspan(record_offset_);
    const auto clocks = decoder.clocks().first(decoder.clocks().size() - clocks_taken_);
    // A slice that was too small for its first record is followed by all the rest.
    const bool is_stuck = std::exchange(slice_offset_, record_offset_) == record_offset_;
    const size_t slices =
        is_stuck ? 1 : (records.size() + clocks.size_bytes()) / options_.memory + 1;
    has_whole_rest_ = slices == 1;
    records_.assign(records.begin(),
                    records.begin() + std::ssize(records) / static_cast<ptrdiff_t>(slices));
    const auto oldest = clocks.last(std::min(clocks.size(), clocks.size() / slices * 9 / 8 + 16));
    clocks_.assign(oldest.begin(), oldest.end());
    rest_ = records_;
    return true;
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

  size_t take_events() {
    if (options_.only_definitions)
      return take_events([](Code code) { return model_of(code) == format::definition_model; });
    if (!options_.without_facts) return take_events([](Code /*code*/) { return true; });
    return take_events([&catalog = Catalog::get()](Code code) {
      return format::has_clock(code) || catalog.find(code).rule == Rule::unknown;
    });
  }

  // As many as the slice has whole, up to a batch.
  size_t take_events(auto is_wanted) {
    size_t count = 0, taken = events_taken_, clocks_left = clocks_.size();
    Bytes rest = rest_;
    int64_t time = time_;
    format::Record record{};
    for (Bytes after = rest; count < events_.size() && format::take_record(after, record);
         rest = after) {
      if (format::has_clock(record.code)) {
        if (clocks_left == 0) break;
        if (record.code == event::UnorderedEnd::code) [[unlikely]]
          is_in_region_ = false;
        time = time_of(high_clock_ | clocks_[--clocks_left]);
        if (record.code == event::UnorderedBegin::code) [[unlikely]]
          is_in_region_ = true;
      } else if (record.code == format::high_clock_code) [[unlikely]] {
        high_clock_ = uint64_t{load<uint32_t>(record.payload)} << 32;
        continue;
      }
      ++taken;
      if (!is_wanted(record.code)) continue;
      numbers_[count] = static_cast<uint32_t>(taken - 1);
      events_[count++] = {time, record.code, static_cast<uint32_t>(record.payload.size()),
                          record.payload.data()};
    }
    time_ = time;
    record_offset_ += rest_.size() - rest.size();
    rest_ = rest;
    clocks_taken_ += clocks_.size() - clocks_left;
    clocks_.resize(clocks_left);
    left_out_ += taken - events_taken_ - count;
    events_taken_ = taken;
    return count;
  }

  std::shared_ptr<const StreamIndex> index_;
  std::shared_ptr<const TickScale> scale_;
  ReadOptions options_;
  Anomalies& anomalies_;

  format::ChunkHeader chunk_;
  std::vector<std::byte> body_;
  uint64_t offset_ = 0, next_offset_ = sizeof(format::StreamHeader);
  size_t record_offset_ = 0, clocks_taken_ = 0, events_taken_ = 0;
  uint64_t left_out_ = 0;
  bool ended_ = false;

  size_t slice_offset_ = SIZE_MAX;  // Where the slice begins in the chunk's records.
  bool has_whole_rest_ = false;
  std::vector<std::byte> records_;
  Bytes rest_;                    // Of those.
  std::vector<uint32_t> clocks_;  // The next one last.

  uint64_t high_clock_ = 0;
  TickScale::Segment segment_;
  int64_t time_ = 0, latest_ = 0;
  bool is_in_region_ = false;
  std::array<Event, 64> events_{};
  std::array<uint32_t, 64> numbers_{};  // Theirs in the chunk.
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

// One that is damaged only makes the reading longer.
std::vector<Landmark> read_landmarks(const std::shared_ptr<const StreamIndex>& index,
                                     const std::shared_ptr<const TickScale>& scale) {
  const InputFile file(index->bytes);
  std::vector<Landmark> landmarks;
  format::ChunkHeader chunk;
  for (uint64_t offset = sizeof(format::StreamHeader);
       offset < index->intact_size && file.read(offset, chunk);
       offset += sizeof chunk + chunk.body_size) {
    if (chunk.kind != format::ChunkKind::landmarks) continue;
    std::vector<format::Landmark> stored(std::min(chunk.body_size, format::max_chunk_bytes) /
                                         sizeof(format::Landmark));
    if (format::checksum(file.read(offset + sizeof chunk, std::as_writable_bytes(std::span(
                                                              stored)))) != chunk.body_checksum)
      continue;
    for (const auto& [number, entry, exit, balance] : stored)
      landmarks.push_back(
          {number, time_in(chunk, entry, *scale), time_in(chunk, exit, *scale), balance});
  }
  return landmarks;
}

}  // namespace weft
