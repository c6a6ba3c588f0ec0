#include "emulator/analysis/picture/rows.hpp"

namespace weft {

int32_t PictureRows::cell_of(ActivityId activity, CallEnvelope envelope, bool is_block) {
  const auto key_of = [&](const CallEnvelope& own) {
    return std::tuple(activity, is_block, own.kind, own.hop, own.tag, own.more, own.bytes, own.comm,
                      own.has_polled);
  };
  // Where sizes never repeat, the envelopes alone would outgrow the page.
  constexpr size_t max_cells = 100'000;
  if (cells_.size() > max_cells && !cells_.contains(key_of(envelope))) envelope = {};
  const auto [cell, is_new] = cells_.try_emplace(key_of(envelope), cells_.size());
  if (!is_new) return cell->second;
  constexpr std::array kinds = {"", "send", "receive", "collective"};
  picture_.cells.push_back({codes_.code_of(PictureCodes::Kind::stretch, activity), is_block,
                            kinds[static_cast<size_t>(envelope.kind)], envelope.hop, envelope.tag,
                            envelope.bytes,
                            envelope.kind != CallEnvelope::Kind::none
                                ? run_.definitions.communicators.label(envelope.comm)
                                : "",
                            envelope.more, envelope.has_polled});
  return cell->second;
}

void PictureRows::append(int32_t row, int64_t begin, int64_t end, int32_t cell, int64_t blocked) {
  PictureRow& own = picture_.rows[row];
  const std::optional<int64_t> last = std::exchange(rows_[row].end, end);
  if (!last) own.begin = begin - canvas_.begin;
  if (last && *last < begin) {
    own.lengths.push_back(begin - *last);
    own.cells.push_back(-1);
    own.blocked.push_back(0);
  }
  own.lengths.push_back(end - begin);
  own.cells.push_back(cell);
  own.blocked.push_back(blocked);
  ++items_;
}

void PictureRows::add(int32_t row, const PictureItem& item) {
  rows_.resize(picture_.rows.size());
  if (item.end <= canvas_.begin || item.begin >= canvas_.end) return;
  if (item.end - item.begin < canvas_.grain) return add_to_block(row, item);
  end_block(row);
  append(row, item.begin, item.end, cell_of(item.activity, item.envelope), item.blocked);
  if (item.blocked == 0) return;
  PictureWaits& waits = picture_.rows[row].waits;
  waits.kinds.push_back(item.wait_kind);
  waits.partner_hops.push_back(item.partner_hop);
  waits.cause_hops.push_back(item.cause_hop);
  waits.cause_codes.push_back(item.cause_code);
  waits.other_causes.push_back(item.blocked - item.cause_time);
}

// A block has only what lies in the window.
void PictureRows::add_to_block(int32_t row, const PictureItem& item) {
  codes_.add_extra({item.begin, item.end - item.begin, item.blocked, row,
                    codes_.code_of(PictureCodes::Kind::stretch, item.activity)});
  const int64_t begin = std::max(item.begin, canvas_.begin), end = std::min(item.end, canvas_.end),
                length = end - begin;
  Block& block = rows_[row].block;
  if (block.end != begin) end_block(row);
  if (block.end == block.begin) block.begin = begin;
  block.end = end;
  const Activity::Kind kind = outline_[item.activity].kind;
  if (kind == Activity::Kind::call) {
    const int64_t blocked = std::clamp<int64_t>(item.begin + item.blocked - begin, 0, length);
    block.blocked += blocked;
    block.overhead += length - blocked;
  }
  if (kind == Activity::Kind::openmp) block.idle += length;
  if (kind == Activity::Kind::paused) block.paused += length;
  if (const std::pair merit(kind == Activity::Kind::call, length); merit > block.longest)
    std::tie(block.longest, block.activity) = std::tie(merit, item.activity);
  if (block.end - block.begin >= canvas_.grain) end_block(row);
}

void PictureRows::end_block(int32_t row) {
  if (rows_[row].block.end == rows_[row].block.begin) return;
  const Block block = std::exchange(rows_[row].block, {});
  append(row, block.begin, block.end, cell_of(block.activity, {}, true), block.blocked);
  PictureBlocks& blocks = picture_.rows[row].blocks;
  blocks.overhead.push_back(block.overhead);
  blocks.idle.push_back(block.idle);
  blocks.paused.push_back(block.paused);
}

void PictureRows::finish() {
  for (int32_t row = 0; row < std::ssize(rows_); ++row) end_block(row);
}

}  // namespace weft
