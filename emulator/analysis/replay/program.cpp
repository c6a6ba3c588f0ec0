#include "emulator/analysis/replay/program.hpp"

#include <algorithm>

namespace weft::replay {
namespace {

// Where an op's members are in a record. Times, gates and messages each have their own fields,
// because a field is stored as its change. The most common come first, for a short head.
namespace field {
enum : uint8_t { kind, time, id, peer, function, site, message, bytes, comm, tag, mode, flags };
}
constexpr uint64_t root_flag = 1, no_wait_flag = 2;

bool is_of_network(Op::Kind kind) { return kind >= Op::Kind::send && kind <= Op::Kind::joined; }

SpilledLists::Fields fields_of(const Op& op) {
  SpilledLists::Fields fields{};
  fields[field::kind] = static_cast<uint64_t>(op.kind);
  fields[is_of_network(op.kind) ? field::bytes : field::time] = op.amount;
  fields[is_of_network(op.kind) ? field::message : field::id] = op.id;
  fields[field::peer] = op.peer;
  fields[field::function] = static_cast<uint64_t>(op.call.function);
  fields[field::site] = op.call.site;
  fields[field::comm] = op.comm;
  fields[field::tag] = static_cast<uint32_t>(op.tag);
  fields[field::mode] = static_cast<uint64_t>(op.mode);
  fields[field::flags] = (op.is_root ? root_flag : 0) | (op.waits ? 0 : no_wait_flag);
  return fields;
}

Op op_in(const SpilledLists::Fields& fields) {
  return {static_cast<Op::Kind>(fields[field::kind]),
          static_cast<mpi::SendMode>(fields[field::mode]),
          (fields[field::flags] & root_flag) != 0,
          (fields[field::flags] & no_wait_flag) == 0,
          {static_cast<mpi::Function>(fields[field::function]),
           static_cast<SiteId>(fields[field::site])},
          static_cast<uint32_t>(fields[field::peer]),
          static_cast<CommId>(fields[field::comm]),
          fields[field::message] | fields[field::id],
          static_cast<int64_t>(fields[field::bytes] | fields[field::time]),
          static_cast<int32_t>(fields[field::tag])};
}

void make_set(auto& items) {
  std::ranges::sort(items);
  items.erase(std::unique(items.begin(), items.end()), items.end());
}

}  // namespace

void Program::add(ActorId actor, const Op& op) { ops_.add(actor, fields_of(op)); }

ActorId Program::add_task(const Task& task) {
  tasks_.push_back(task);
  return actors() - 1;
}

void Program::flush() {
  ops_.flush();
  needs_.flush();
}

Program::Needs Program::needs_of(ActorId task) const {
  Needs needs;
  for (SpilledLists::Reader reader(needs_, task); !reader.is_at_end();) {
    const SpilledLists::Fields need = reader.next();
    if (need[0] == 0) {
      needs.locks.push_back(need[1]);
    } else if (need[0] != task) {
      needs.predecessors.push_back(need[0]);
    }
  }
  make_set(needs.predecessors);
  make_set(needs.locks);
  return needs;
}

// Around a task's own code are the ops by which it waits for others, and they for it.
OpQueue::OpQueue(const Program& program, ActorId actor)
    : rest_(std::make_unique<Rest>(Rest{{program.ops_, actor}})) {
  if (actor < program.threads) {
    refill();
    return;
  }
  const Task task = program.task(actor);
  const Program::Needs needs = program.needs_of(actor);
  ops_.reserve(needs.predecessors.size() + 4);
  ops_.push_back({.kind = Op::Kind::pass, .id = task.made});
  for (const ActorId earlier : needs.predecessors)
    ops_.push_back({.kind = Op::Kind::pass, .id = program.task(earlier).done()});
  for (const uint64_t lock : needs.locks) {
    ops_.push_back({.kind = Op::Kind::lock, .id = lock});
    rest_->last_ops.push_back({.kind = Op::Kind::unlock, .id = lock});
  }
  rest_->last_ops.push_back({.kind = Op::Kind::arrive, .id = task.done()});
  if (task.barrier != 0) rest_->last_ops.push_back({.kind = Op::Kind::arrive, .id = task.barrier});
}

void OpQueue::refill() {
  ops_.clear();
  next_ = 0;
  if (rest_ == nullptr) return;
  constexpr size_t batch = 16;
  while (ops_.size() < batch && !rest_->reader.is_at_end())
    ops_.push_back(op_in(rest_->reader.next()));
  if (!rest_->reader.is_at_end()) return;
  ops_.insert(ops_.end(), rest_->last_ops.begin(), rest_->last_ops.end());
  rest_.reset();
}

void OpQueue::push(const Op& op, double lead) {
  // What has been done is dropped once it is the larger part.
  if (2 * next_ > ops_.size()) {
    ops_.erase(ops_.begin(), ops_.begin() + static_cast<ptrdiff_t>(next_));
    next_ = 0;
  }
  ops_.emplace_back(op).lead = lead;
}

}  // namespace weft::replay
