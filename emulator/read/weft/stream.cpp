#include "emulator/read/weft/stream.hpp"

#include "emulator/read/unordered_regions.hpp"
#include "emulator/read/weft/chunks.hpp"
#include "tracer/events/payloads.hpp"
#include "tracer/format/decoder.hpp"

namespace weft {
namespace {

int64_t time_in(const format::ChunkHeader& chunk, uint64_t clock, const TickScale& scale) {
  return (chunk.flags & format::chunk_flag::counts_ticks) != 0 ? scale.segment_at(clock)(clock)
                                                               : static_cast<int64_t>(clock);
}

// A chunk is decoded into space that all readers share. Each keeps only the slice that fits its
// memory, and decodes the next slice when it needs it.
class WeftStream : public StreamReader {
 public:
  WeftStream(std::shared_ptr<const StreamIndex> index, std::shared_ptr<StartingPoints> starts,
             const ReadOptions& options, Anomalies& anomalies)
      : starts_(std::move(starts)),
        chunks_(std::move(index), starts_->at(options.start).get()),
        options_(options),
        anomalies_(anomalies) {}

  std::span<Event> read() override {
    while (!ended_) {
      if (const size_t count = take_events(); count > 0) return {events_.data(), count};
      ended_ = record_offset_ == chunk_.record_bytes && !advance();
      if (ended_ ? !chunks_.is_damaged() : take_slice()) continue;
      ended_ = true;
      anomalies_.add(Anomaly::damaged_file,
                     fmt::format("{}: the chunk is damaged; the events from there on are lost",
                                 chunks_.place()));
    }
    records_ = std::vector<std::byte>();
    clocks_ = std::vector<uint32_t>();
    return {};
  }

  std::string locate(const Event& event) const override {
    return fmt::format("{}, event {}", chunks_.place(), numbers_[&event - events_.data()]);
  }

  uint64_t bytes_read() const override { return chunks_.bytes_passed(); }
  uint64_t events_left_out() const override { return left_out_; }

 private:
  // Moves to the next chunk that has wanted events.
  bool advance() {
    const bool defines = options_.only_definitions;
    do {
      if (!chunks_.next(defines ? format::chunk_flag::has_definitions : 0)) return false;
      chunk_ = chunks_.header();
    } while (options_.only_marks && (chunk_.flags & format::chunk_flag::lacks_marks) != 0);
    if (defines && time_in(chunk_, chunk_.first_clock, starts_->scale()) > options_.defines_until)
      return false;
    record_offset_ = clocks_taken_ = events_taken_ = 0;
    has_whole_rest_ = false;
    slice_offset_ = SIZE_MAX;
    return true;
  }

  // Takes a like share of the records and of the clocks that are left. False if the chunk is
  // damaged.
  bool take_slice() {
    thread_local format::Decoder decoder;
    thread_local std::vector<std::byte> shared_room;
    if (has_whole_rest_) return false;
    const bool is_first = slice_offset_ == SIZE_MAX,
               is_kept = chunk_.body_size <= options_.memory / 8;
    if (is_first || !is_kept) body_ = chunks_.body(is_kept ? room_ : shared_room);
    const size_t bytes = chunk_.record_bytes - record_offset_,
                 clocks = chunk_.clock_count - clocks_taken_;
    // A slice that was too small for its first record is followed by all the rest.
    const bool is_stuck = std::exchange(slice_offset_, record_offset_) == record_offset_;
    const size_t slices = is_stuck ? 1 : (bytes + clocks * sizeof(uint32_t)) / options_.memory + 1;
    has_whole_rest_ = slices == 1;
    const format::Decoder::Part part{record_offset_, bytes / slices, clocks_taken_,
                                     std::min(clocks, clocks / slices * 9 / 8 + 16), last_clock_};
    if (!(is_first ? decoder.decode(chunk_, body_) : decoder.decode(chunk_, body_, part)))
      return false;
    const Bytes records = decoder.records().subspan(part.first_byte, part.bytes);
    const auto oldest = decoder.clocks().first(clocks).last(part.clocks);
    records_.assign(records.begin(), records.end());
    clocks_.assign(oldest.begin(), oldest.end());
    rest_ = records_;
    return true;
  }

  size_t take_events() {
    if (options_.only_definitions)
      return take_events([](Code code) { return model_of(code) == format::definition_model; });
    if (!options_.without_facts) return take_events([](Code /*code*/) { return true; });
    return take_events([&catalog = Catalog::get()](Code code) {
      return format::has_clock(code) || catalog.find(code).rule == Rule::unknown;
    });
  }

  // As many as the slice has whole, up to a batch. The loop works on copies of the members, which
  // the compiler can keep in registers.
  size_t take_events(auto is_wanted) {
    size_t count = 0, taken = events_taken_;
    const uint32_t *const newest = clocks_.data(), *clock = newest + clocks_.size();
    const bool counts_ticks = (chunk_.flags & format::chunk_flag::counts_ticks) != 0;
    Bytes rest = rest_;
    int64_t time = time_, latest = latest_;
    format::Record record{};
    for (Bytes after = rest; count < events_.size() && format::take_record(after, record);
         rest = after) {
      if (format::has_clock(record.code)) {
        if (clock == newest) break;
        const uint64_t ticks = high_clock_ | *--clock;
        if (counts_ticks && !segment_.covers(ticks)) [[unlikely]]
          segment_ = starts_->scale().segment_at(ticks);
        time = counts_ticks ? segment_(ticks) : static_cast<int64_t>(ticks);
        // A thread that moves between CPUs can see the counter step back a little.
        if (!is_in_region_ || record.code == event::UnorderedEnd::code) [[likely]] {
          time = latest = std::max(time, latest);
          is_in_region_ = record.code == event::UnorderedBegin::code;
        }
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
    latest_ = latest;
    record_offset_ += rest_.size() - rest.size();
    rest_ = rest;
    const size_t clocks_left = clock - newest;
    if (clocks_left < clocks_.size()) last_clock_ = *clock;
    clocks_taken_ += clocks_.size() - clocks_left;
    clocks_.resize(clocks_left);
    left_out_ += taken - events_taken_ - count;
    events_taken_ = taken;
    return count;
  }

  std::shared_ptr<StartingPoints> starts_;
  ChunkWalk chunks_;
  ReadOptions options_;
  Anomalies& anomalies_;

  format::ChunkHeader chunk_;
  std::vector<std::byte> room_;
  Bytes body_;
  size_t record_offset_ = 0, clocks_taken_ = 0, events_taken_ = 0;
  uint64_t left_out_ = 0;
  bool ended_ = false;

  size_t slice_offset_ = SIZE_MAX;  // Where the slice begins in the chunk's records.
  bool has_whole_rest_ = false;
  std::vector<std::byte> records_;
  Bytes rest_;                    // Of those.
  std::vector<uint32_t> clocks_;  // The next one last.

  uint64_t high_clock_ = 0;
  uint32_t last_clock_ = 0;  // The low half of the last that has been taken.
  TickScale::Segment segment_;
  int64_t time_ = 0, latest_ = 0;
  bool is_in_region_ = false;
  std::array<Event, 64> events_{};
  std::array<uint32_t, 64> numbers_{};  // Theirs in the chunk.
};

}  // namespace

std::unique_ptr<StreamReader> open_weft_stream(const std::shared_ptr<const StreamIndex>& index,
                                               const std::shared_ptr<StartingPoints>& starts,
                                               const ReadOptions& options, Anomalies& anomalies) {
  const auto open = [&](Anomalies& problems) {
    return std::make_unique<WeftStream>(index, starts, options, problems);
  };
  return index->has_regions && !options.only_definitions
             ? sort_regions(open, index->path, anomalies)
             : open(anomalies);
}

int64_t StartingPoints::time_of(const format::ChunkHeader& checkpoint) const {
  return time_in(checkpoint, checkpoint.last_clock, *scale_);
}

int64_t StartingPoints::kept_from() const {
  return checkpoints_ != nullptr && checkpoints_->has_dropped
             ? time_of(checkpoints_->listed[0].header)
             : from_the_start;
}

// One that is damaged only makes the reading longer.
int64_t StartingPoints::before(int64_t time) {
  while (const auto place = checkpoints_->last(
             [&](const format::ChunkHeader& header) { return time_of(header) <= time; })) {
    auto read = checkpoints_->read(*place);
    time = time_of(place->header);
    if (read != nullptr) {
      const std::lock_guard lock(mutex_);
      last_read_ = std::move(read);
      return time;
    }
    if (time-- == from_the_start) break;
  }
  return kept_from();
}

std::shared_ptr<const Checkpoint> StartingPoints::at(int64_t time) {
  if (checkpoints_ == nullptr) return nullptr;
  time = std::max(time, kept_from());
  if (time == from_the_start) return nullptr;
  const std::lock_guard lock(mutex_);
  if (last_read_ != nullptr && time_of(last_read_->header) == time) return last_read_;
  const auto place = checkpoints_->last(
      [&](const format::ChunkHeader& header) { return time_of(header) <= time; });
  last_read_ = place ? checkpoints_->read(*place) : nullptr;
  if (last_read_ == nullptr)
    throw Refusal("{} has changed while it was read", checkpoints_->files[0].path);
  return last_read_;
}

}  // namespace weft
