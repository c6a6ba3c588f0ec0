#include "tracer/record/journal.hpp"

#include "tracer/record/clock.hpp"
#include "tracer/record/own_cost.hpp"
#include "tracer/record/settings.hpp"

namespace weft::record {
namespace {

constexpr int64_t size_of_a_stream = 4096;  // That has only attributes, on a disk.

// A reader never has to go through much more than this, for each process.
constexpr uint64_t records_between_checkpoints = 2 << 20;
// And checkpoints take no more than this part of a trace.
constexpr uint64_t trace_for_a_checkpoint = 24;

}  // namespace

Journal::Journal(ProcessFiles& files, format::Anchor start, uint32_t buffer_size,
                 int64_t event_cost)
    : keep(keep_setting()),
      ledger(keep != 0 ? std::min<uint64_t>(keep / 16, 1 << 20) : 1 << 20),
      encoder(buffer_size),
      files_(files),
      start_(start),
      buffer_size_(buffer_size),
      event_cost_(static_cast<double>(event_cost) / 1000),
      segments_(files, keep) {}

void Journal::open(Account& account, int ordinal, uint64_t stream_id) {
  account.thread = &ledger.add_thread(ordinal, stream_id);
  // A window shows their rows, so the first threads are not forgotten when they end.
  account.thread->is_pinned = ordinal < (keep != 0 ? 1 : 64);
  if (keep != 0) segments_.reserve(size_of_a_stream);
}

void Journal::close(Account& account) {
  if (keep != 0) segments_.note_ended_thread(size_of_a_stream);
  account = {};
}

uint32_t Journal::take_buffer_size() {
  if (keep == 0) return buffer_size_;
  constexpr uint64_t least = 32 << 10, page = 4 << 10;
  // A smaller buffer costs more a call, and a larger one leaves less for the past.
  const uint64_t pool = std::min<uint64_t>(keep / 4, buffer_size_) + keep / 8;
  const uint64_t share = in_buffers_ == 0 ? keep / 4 : (pool - std::min(pool, in_buffers_)) / 4;
  const uint64_t size = std::clamp<uint64_t>(share / page * page, least, buffer_size_);
  in_buffers_ += size;
  segments_.reserve(static_cast<int64_t>(size));
  return size;
}

void Journal::return_buffer_size(uint32_t size) {
  if (keep == 0) return;
  in_buffers_ -= size;
  segments_.reserve(-int64_t{size});
}

double Journal::nanoseconds_a_tick() const {
  const format::Anchor now = take_anchor();
  if (now.ticks == start_.ticks) return 1;
  return static_cast<double>(now.nanoseconds - start_.nanoseconds) /
         static_cast<double>(now.ticks - start_.ticks);
}

// A short wait is stored as it is.
std::optional<int> Journal::fold(Account& account, const format::BufferContent& content,
                                 uint8_t flags) {
  if (keep == 0 || !ledger.can_follow()) return std::nullopt;
  const double scale = nanoseconds_a_tick();
  const double sample_cost = static_cast<double>(costs.samples.nanoseconds) /
                             static_cast<double>(std::max<uint64_t>(costs.samples.count, 1));
  std::optional<ledger::Fold> next =
      ledger::Fold::of(content, {scale, event_cost_, sample_cost, ledger.has_python()},
                       account.fold && account.fold->is_asleep());
  if (!next) account.idle_bytes = 0;
  if (!next || account.thread->is_cut ||
      account.idle_bytes < std::min<uint64_t>(keep / 64, 1 << 16)) {
    account.fold.reset();
    return std::nullopt;
  }
  format::Resumption& place = account.thread->place;
  const size_t max_samples = std::min<uint64_t>(buffer_size_, keep / 16) / 64;
  if (!account.fold || account.checkpoints != checkpoints_ ||
      !account.fold->add(*next, max_samples)) {
    account.fold = std::move(next);
    account.fold_begin = place.chunks;
    account.checkpoints = checkpoints_;
    account.slots = {};
  }
  ledger::Content folded;
  account.fold->write(folded, scale);
  if (folded.size() > buffer_size_) {
    account.fold.reset();
    return std::nullopt;
  }
  const int error = segments_.write(
      account.slots, {.stream_id = place.stream_id, .number = account.fold_begin},
      place.chunks + 1 - account.fold_begin, folded.encode(encoder, flags, take_anchor()));
  if (error == 0) ++place.chunks;
  return error;
}

int Journal::store(Account& account, Bytes chunk, const StreamFile& stream) {
  format::Resumption& place = account.thread->place;
  if (keep != 0) {
    if (const int error =
            segments_.add({.stream_id = place.stream_id, .number = place.chunks}, chunk))
      return error;
  }
  const uint8_t flags = load<format::ChunkHeader>(chunk).flags;
  place.offset = stream.size();
  ++place.chunks;
  if ((flags & format::chunk_flag::has_definitions) != 0) place.definitions_end = place.offset;
  place.flags |= flags & (format::chunk_flag::last | format::chunk_flag::has_regions);
  account.fold.reset();
  account.idle_bytes += chunk.size();
  stored_since_ += chunk.size();
  return 0;
}

int Journal::append_checkpoint(ledger::Vector<std::byte>& chunk) {
  constexpr size_t step = format::checkpoint_alignment;
  if (!checkpoints_file_) {
    constexpr std::array<std::byte, step - sizeof(format::StreamHeader)> padding{};
    StreamFile& file = checkpoints_file_.emplace(files_, Suffix(format::checkpoints_suffix));
    if (const int error = file.try_create(format::checkpoints_magic, padding)) return error;
  }
  chunk.resize((chunk.size() + step - 1) / step * step);
  return checkpoints_file_->try_append({chunk});
}

int Journal::checkpoint_if_due(Account& account) {
  const bool is_due = (ledger.bytes_read() - read_by_then_ >= records_between_checkpoints &&
                       stored_since_ >= trace_for_a_checkpoint * last_size_ && !account.fold) ||
                      segments_.is_due() || ledger.has_much_to_forget();
  if (segments_.is_over_budget())
    excess_ = ledger.can_follow() ? "its threads, open requests and live handles alone need more"
                                  : "it has events of an ovni runtime, which cannot be dropped";
  if (!is_due || !ledger.can_follow()) return 0;
  const uint8_t flags = counter_is_used() ? format::chunk_flag::counts_ticks : 0;
  auto made = ledger.make_checkpoint(*account.thread,
                                     {read_clock(), flags, take_anchor(), nanoseconds_a_tick()},
                                     encoder, buffer_size_);
  if (!made) return 0;
  ++checkpoints_;
  read_by_then_ = ledger.bytes_read();
  stored_since_ = 0;
  last_size_ = made->chunk.size();
  if (last_size_ > format::max_chunk_bytes) return keep != 0 ? EOVERFLOW : 0;
  if (keep == 0) return append_checkpoint(made->chunk);
  for (const int ordinal : made->forgotten_threads)
    segments_.forget_thread(ordinal, size_of_a_stream);
  return segments_.add_checkpoint(made->chunk);
}

}  // namespace weft::record
