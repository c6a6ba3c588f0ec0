#include "emulator/analysis/picture/rows.hpp"

namespace weft {

int32_t PictureRows::cell_of(int32_t code, CallEnvelope envelope, bool is_block) {
  const auto key_of = [&](const CallEnvelope& own) {
    const auto pair = [](auto high, auto low) {
      return static_cast<int64_t>(high) << 32 | static_cast<uint32_t>(low);
    };
    const int flags = static_cast<int>(own.kind) << 3 | (own.has_peer ? 4 : 0) |
                      (own.has_polled ? 2 : 0) | (is_block ? 1 : 0);
    return std::array{pair(code, flags), pair(own.hop, own.tag), pair(own.more, own.comm),
                      own.bytes};
  };
  // Where sizes never repeat, the envelopes alone would outgrow the page.
  constexpr size_t max_cells = 100'000;
  if (cells_.size() > max_cells && !cells_.contains(key_of(envelope))) envelope = {};
  const auto [cell, is_new] = cells_.try_emplace(key_of(envelope), cells_.size());
  if (!is_new) return cell->second;
  constexpr std::array kinds = {"", "send", "receive", "collective"};
  picture_.cells.push_back({code, is_block, kinds[static_cast<size_t>(envelope.kind)],
                            envelope.has_peer ? std::optional(envelope.hop) : std::nullopt,
                            envelope.tag, envelope.bytes,
                            envelope.kind != CallEnvelope::Kind::none
                                ? run_.definitions.communicators.label(envelope.comm)
                                : "",
                            envelope.more, envelope.has_polled});
  return cell->second;
}

void PictureRows::append(const SketchItem& item, PictureRow& row) {
  const auto code_of = [&](ActivityId id) { return codes_.code_of(Extras::Kind::stretch, id); };
  row.lengths.push_back(item.end - item.begin);
  row.cells.push_back(cell_of(code_of(item.activity), item.envelope, item.is_block));
  row.blocked.push_back(item.blocked);
  if (item.is_block) {
    row.blocks.overhead.push_back(item.overhead);
    row.blocks.idle.push_back(item.idle);
    row.blocks.paused.push_back(item.paused);
  } else if (item.blocked > 0) {
    row.waits.kinds.push_back(item.has_wait ? static_cast<int32_t>(item.wait_kind) : -1);
    row.waits.partner_hops.push_back(item.partner_hop);
    row.waits.cause_hops.push_back(item.cause_hop);
    row.waits.cause_codes.push_back(item.has_cause ? code_of(item.cause) : -1);
    row.waits.other_causes.push_back(item.blocked - item.cause_time);
  }
}

void PictureRows::add(int32_t row, const SketchRow& items, const Sketch::UnendedCall& unended) {
  PictureRow& own = picture_.rows[row];
  int64_t end = 0;
  items.visit([&](const SketchItem& item) {
    if (item.begin >= canvas_.end) return;
    if (own.lengths.empty()) {
      own.begin = item.begin - canvas_.begin;
    } else if (end < item.begin) {
      own.lengths.push_back(item.begin - end);
      own.cells.push_back(-1);
      own.blocked.push_back(0);
    }
    append(item, own);
    end = item.end;
  });
  if (unended.point.function != mpi::Function::none)
    own.last_cell = cell_of(codes_.code_of_call(unended.point), unended.envelope, false);
}

}  // namespace weft
