#include "emulator/analysis/sketch/row.hpp"

#include "emulator/files/varint.hpp"

namespace weft {
namespace {

// The most common come first, for a short head.
auto stored_fields_of(SketchItem& item) {
  CallEnvelope& envelope = item.envelope;
  return std::tie(item.end, item.activity, item.kind, item.blocked, item.is_block, item.overhead,
                  item.longest, envelope.kind, envelope.has_peer, envelope.hop, envelope.bytes,
                  envelope.tag, envelope.more, envelope.comm, item.has_wait, item.has_cause,
                  item.wait_kind, item.partner_hop, item.cause_hop, item.cause, item.cause_time,
                  envelope.has_polled, item.idle, item.paused, item.begin);
}

// A block has only what lies in the window.
SketchItem block_of(const SketchItem& item, const Selection& window) {
  const int64_t begin = std::max(item.begin, window.from), end = std::min(item.end, window.to),
                length = end - begin;
  SketchItem block{begin, end, 0, item.activity, item.kind, true};
  block.longest = length;
  if (item.kind == Activity::Kind::call) {
    block.blocked = std::clamp<int64_t>(item.begin + item.blocked - begin, 0, length);
    block.overhead = length - block.blocked;
  }
  if (item.kind == Activity::Kind::openmp) block.idle = length;
  if (item.kind == Activity::Kind::paused) block.paused = length;
  return block;
}

}  // namespace

// A head says which fields are not zero. The times are stored as a gap and a length.
void SketchRow::append(SketchItem item) {
  const int64_t end = item.end;
  item.end -= item.begin;
  item.begin -= std::exchange(end_, end);
  const auto fields = stored_fields_of(item);
  char head[max_varint_bytes], body[std::tuple_size_v<decltype(fields)> * max_varint_bytes];
  char* out = body;
  uint64_t present = 0, bit = 1;
  const auto put = [&](auto field) {
    if (const auto number = static_cast<int64_t>(field); number != 0) {
      present |= bit;
      out = put_varint(out, zigzag(number));
    }
    bit <<= 1;
  };
  std::apply([&](auto... field) { (put(field), ...); }, fields);
  bytes_.append(head, put_varint(head, present) - head).append(body, out - body);
  ++count_;
}

void SketchRow::visit(const std::function<void(const SketchItem&)>& take) const {
  int64_t end = 0;
  for (const char* in = bytes_.data(); in != bytes_.data() + bytes_.size();) {
    SketchItem item;
    uint64_t present = take_varint(in);
    const auto get = [&]<class Field>(Field& field) {
      if ((present & 1) != 0) field = static_cast<Field>(unzigzag(take_varint(in)));
      present >>= 1;
    };
    std::apply([&](auto&... field) { (get(field), ...); }, stored_fields_of(item));
    item.begin += end;
    end = item.end += item.begin;
    take(item);
  }
  if (block_.is_block) take(block_);
}

void SketchRow::end_block() {
  if (block_.is_block) append(block_);
  block_.is_block = false;
}

void SketchRow::add_to_block(const SketchItem& block, int64_t grain) {
  if (block_.end != block.begin) end_block();
  if (!block_.is_block) {
    block_ = block;
  } else {
    block_.end = block.end;
    block_.blocked += block.blocked;
    block_.overhead += block.overhead;
    block_.idle += block.idle;
    block_.paused += block.paused;
    const auto merit = [](const SketchItem& own) {
      return std::pair(own.kind == Activity::Kind::call, own.longest);
    };
    if (merit(block) > merit(block_))
      std::tie(block_.activity, block_.kind, block_.longest) =
          std::tie(block.activity, block.kind, block.longest);
  }
  if (block_.end - block_.begin >= grain) end_block();
}

void SketchRow::add(ThreadId thread, const SketchItem& item, const Coarsening& how) {
  if (item.end - item.begin >= how.grain) {
    end_block();
    return append(item);
  }
  if (item.is_block) return add_to_block(item, how.grain);
  how.extras.add(Extras::Kind::stretch, item.activity,
                 {item.begin, item.end - item.begin, item.blocked, thread});
  add_to_block(block_of(item, how.window), how.grain);
}

SketchRow SketchRow::coarsened(ThreadId thread, const Coarsening& how) const {
  SketchRow row;
  visit([&](const SketchItem& item) { row.add(thread, item, how); });
  return row;
}

}  // namespace weft
