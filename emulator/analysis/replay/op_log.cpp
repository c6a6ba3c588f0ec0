#include "emulator/analysis/replay/op_log.hpp"

namespace weft::replay {
namespace {

// In an op's head, above its kind. A field that is zero is left out.
enum Flag : uint64_t {
  has_call = 1 << 5,
  has_until = 1 << 6,
  has_id = 1 << 7,
  has_comm = 1 << 8,
  has_tag = 1 << 9,
  is_root = 1 << 10,
  does_not_wait = 1 << 11,
};
constexpr int mode_shift = 12;

}  // namespace

// By value, since writing bytes would make the compiler load each field again.
void OpLog::add(ActorId actor, const Op op) {
  const auto flag = [](bool applies, Flag own) { return applies ? uint64_t{own} : 0; };
  const uint64_t head = static_cast<uint64_t>(op.kind) | flag(op.call != Point{}, has_call) |
                        flag(op.until != 0, has_until) | flag(op.id != 0 || op.peer != 0, has_id) |
                        flag(op.comm != CommId{}, has_comm) | flag(op.tag != 0, has_tag) |
                        flag(op.is_root, is_root) | flag(!op.waits, does_not_wait) |
                        static_cast<uint64_t>(op.mode) << mode_shift;
  char* end = put_varint(put_varint(log_.room(), head), ActorId{actor + 1});
  end = put_varint(end, op.amount);
  if ((head & has_call) != 0)
    end = put_varint(put_varint(end, static_cast<uint16_t>(op.call.function)), op.call.site);
  if ((head & has_until) != 0)
    end = put_varint(end, zigzag(op.until - std::exchange(bases_.until, op.until)));
  if ((head & has_id) != 0)
    end = put_varint(put_varint(end, zigzag(op.id - std::exchange(bases_.id, op.id))), op.peer);
  if ((head & has_comm) != 0) end = put_varint(end, op.comm);
  if ((head & has_tag) != 0) end = put_varint(end, zigzag(op.tag));
  if (log_.add_until(end)) bases_ = {};
}

[[gnu::flatten]] void OpLog::read(size_t block, std::vector<Entry>& entries) const {
  std::vector<char> bytes;
  log_.read(block, bytes);
  entries.clear();
  Bases bases;
  for (const char* in = bytes.data(); in != bytes.data() + bytes.size();) {
    const uint64_t head = take_varint(in);
    auto& [actor, op] = entries.emplace_back();
    actor = static_cast<ActorId>(take_varint(in) - 1);
    op.kind = static_cast<Op::Kind>(head % has_call);
    op.mode = static_cast<mpi::SendMode>(head >> mode_shift);
    op.is_root = (head & is_root) != 0;
    op.waits = (head & does_not_wait) == 0;
    op.amount = static_cast<int64_t>(take_varint(in));
    if ((head & has_call) != 0) {
      op.call.function = static_cast<mpi::Function>(take_varint(in));
      op.call.site = static_cast<SiteId>(take_varint(in));
    }
    if ((head & has_until) != 0) op.until = bases.until += unzigzag(take_varint(in));
    if ((head & has_id) != 0) {
      op.id = bases.id += unzigzag(take_varint(in));
      op.peer = static_cast<uint32_t>(take_varint(in));
    }
    if ((head & has_comm) != 0) op.comm = static_cast<CommId>(take_varint(in));
    if ((head & has_tag) != 0) op.tag = static_cast<int32_t>(unzigzag(take_varint(in)));
  }
}

}  // namespace weft::replay
