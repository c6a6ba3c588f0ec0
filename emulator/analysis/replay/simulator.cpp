#include "emulator/analysis/replay/simulator.hpp"

#include <fmt/ranges.h>

#include "emulator/timeline/code_names.hpp"

namespace weft::replay {

using Kind = Op::Kind;

Simulator::Simulator(const mpi::Run& run, const Share& share, Machine machine)
    : marks(run.trace.threads.size()),
      trace_(run.trace),
      machine_(std::move(machine)),
      network_(run, share, machine_, [this](ActorId actor) { wake(actor); }),
      ratios_{machine_.cpu_ratio},
      actors_(run.trace.threads.size()) {
  for (const auto& [region, ratio] : machine_.region_ratios)
    ratios_.push_back(machine_.cpu_ratio * ratio);
}

void Simulator::feed(ActorId id, const Op& op) {
  Actor& actor = actors_[id];
  if (actor.is_blocked || !perform(id, op)) {
    // What has been done is dropped once it is the larger part.
    if (const size_t done = actor.fed.size() - actor.ops.size(); done >= actor.ops.size())
      actor.fed.erase(actor.fed.begin(), actor.fed.begin() + static_cast<ptrdiff_t>(done));
    actor.fed.push_back(op);
    actor.ops = std::span(actor.fed).last(actor.ops.size() + 1);
  }
  run_woken();
}

void Simulator::exchange(Workers& workers) {
  while (network_.exchange(workers)) run_woken();
}

void Simulator::run_woken() {
  while (!woken_.empty()) {
    const ActorId woken = woken_.back();
    woken_.pop_back();
    go_on(woken);
  }
}

Simulator::Simulator(const mpi::Run& run, const Share& share, Machine machine,
                     const Program& program, int64_t cores)
    : Simulator(run, share, std::move(machine)) {
  program_ = &program;
  actors_.resize(program.ops.size());
  cores_.resize(trace_.processes.size(), {cores});
  for (ActorId id = 0; id < actors_.size(); ++id) {
    actors_[id].ops = program.ops[id];
    go_on(id);
  }
  while (!events_.empty()) {
    const Event event = events_.top();
    events_.pop();
    time_ = event.time;
    event.hands_out ? hand_out_cores(ProcessId{event.subject}) : go_on(event.subject);
  }
}

void Simulator::wake(ActorId id) {
  if (!std::exchange(actors_[id].is_blocked, false)) return;
  program_ != nullptr ? events_.push({time_, false, id}) : woken_.push_back(id);
}

void Simulator::release_core(ActorId id) {
  if (!std::exchange(actors_[id].has_core, false)) return;
  Cores& cores = cores_[process_of(id)];
  ++cores.free;
  cores.freed = {time_, actors_[id].now.after};
  events_.push({time_, true, process_of(id)});
}

void Simulator::hand_out_cores(ProcessId process) {
  for (Cores& cores = cores_[process]; cores.free > 0 && !cores.ready.empty(); cores.ready.pop()) {
    Actor& actor = actors_[cores.ready.top()];
    --cores.free;
    actor.has_core = true;
    if (actor.now.time < time_) actor.now = {time_, cores.freed.after};
    if (actor.start < 0) actor.start = time_;
    events_.push({time_, false, cores.ready.top()});
  }
}

void Simulator::go_on(ActorId id) {
  Actor& actor = actors_[id];
  for (; !actor.ops.empty(); actor.ops = actor.ops.subspan(1)) {
    const Op& op = actor.ops.front();
    if (program_ != nullptr && actor.now.time > time_) break;
    if (program_ != nullptr && !actor.has_core && op.kind != Kind::pass && op.kind != Kind::lock) {
      cores_[process_of(id)].ready.push(id);
      return events_.push({time_, true, process_of(id)});
    }
    if (!perform(id, op)) return;
  }
  if (program_ != nullptr)
    actor.now.time > time_ ? events_.push({actor.now.time, false, id}) : release_core(id);
}

// False if the moment is not known yet.
bool Simulator::wait_until(ActorId id, Moment moment) {
  Actor& actor = actors_[id];
  actor.is_blocked = !moment.is_known();
  if (actor.is_blocked || actor.now < moment) release_core(id);
  actor.now = std::max(actor.now, moment);
  return !actor.is_blocked;
}

void Simulator::spend(ActorId id, double time, bool is_work) {
  Moment& now = actors_[id].now;
  if (program_ != nullptr && program_->is_of_tasks && time > 0) {
    pieces.push_back({id, now.after, now.time, now.time + time, is_work});
    now.after = static_cast<uint32_t>(pieces.size() - 1);
  }
  now.time += time;
}

bool Simulator::is_open(uint64_t gate) {
  return gates_[gate].arrived >=
         (program_ != nullptr && gate < program_->arrivals.size() ? program_->arrivals[gate] : 1);
}

// False if it has to wait, and must be tried again.
bool Simulator::perform(ActorId id, const Op& op) {
  Actor& actor = actors_[id];
  const auto amount = static_cast<double>(op.amount);
  switch (op.kind) {
    case Kind::compute:
      spend(id, amount / ratios_[op.id], true);
      break;
    case Kind::fixed:
    case Kind::call_cost:
      spend(id, op.kind == Kind::fixed || machine_.keeps_call_costs ? amount : 0, false);
      break;
    case Kind::overhead:
      spend(id, machine_.overhead, false);
      break;
    case Kind::send:
    case Kind::post:
    case Kind::join:
      network_.start(thread_of(id), op, actor.now);
      break;
    case Kind::sent:
    case Kind::received:
    case Kind::probed:
    case Kind::joined:
      return wait_until(id, network_.end(id, op, actor.now));
    case Kind::arrive:
      ++gates_[op.id].arrived;
      gates_[op.id].last = std::max(gates_[op.id].last, actor.now);
      if (is_open(op.id))
        std::ranges::for_each(std::exchange(gates_[op.id].waiters, {}),
                              [this](ActorId waiter) { wake(waiter); });
      break;
    case Kind::pass: {
      const Moment opened = is_open(op.id) ? gates_[op.id].last : Moment{};
      if (!opened.is_known()) gates_[op.id].waiters.push_back(id);
      if (opened.is_known() && op.id >= first_passing_gate) gates_.erase(op.id);
      return wait_until(id, opened);
    }
    case Kind::lock: {
      Lock& lock = locks_[op.id];
      if (lock.holder == no_actor) lock.holder = id;
      if (lock.holder != id) lock.waiters.push_back(id);
      return wait_until(id, lock.holder == id ? lock.freed : Moment{});
    }
    case Kind::unlock:
      if (Lock& lock = locks_[op.id]; lock.holder == id) {
        lock.freed = actor.now;
        lock.holder = lock.waiters.empty() ? no_actor : lock.waiters.front();
        if (lock.holder == no_actor) break;
        lock.waiters.pop_front();
        wake(lock.holder);
      }
      break;
    case Kind::mark:
      marks[op.peer].push_back({op.amount, std::llround(actor.now.time), id,
                                static_cast<Mark::Kind>(op.id & 3), op.id >> 2});
      break;
    case Kind::stop:
      end_ = std::max(end_, actor.now);
      break;
  }
  return true;
}

std::string Simulator::name_of(ActorId actor) const {
  const size_t threads = trace_.threads.size();
  return actor < threads ? trace_.thread_name(ThreadId{actor})
                         : fmt::format("task {} of {}", actor - threads + 1,
                                       trace_.process_name(process_of(actor)));
}

std::string Simulator::describe_deadlock(const Outline& outline) const {
  // Who has yet to do each thing that can be waited for.
  std::map<std::tuple<Kind, CommId, uint64_t>, ActorId> doers;
  ActorId at = no_actor;
  for (ActorId id = 0; id < actors_.size(); ++id) {
    if (at == no_actor && !actors_[id].ops.empty()) at = id;
    for (const Op& op : actors_[id].ops)
      doers.try_emplace({op.kind, op.kind == Kind::join ? op.comm : CommId{}, op.id}, id);
  }
  const auto awaited_by = [&](const Op& op) {
    if (op.kind == Kind::lock) return locks_.at(op.id).holder;
    for (const Kind kind : op.kind == Kind::pass     ? std::vector{Kind::arrive}
                           : op.kind == Kind::joined ? std::vector{Kind::join}
                                                     : std::vector{Kind::send, Kind::post}) {
      if (const auto doer = doers.find({kind, kind == Kind::join ? op.comm : CommId{}, op.id});
          doer != doers.end())
        return doer->second;
    }
    return no_actor;
  };
  std::vector<std::string> links;
  std::map<ActorId, size_t> places;
  while (at != no_actor && !actors_[at].ops.empty() &&
         places.try_emplace(at, links.size()).second) {
    const Op& op = actors_[at].ops.front();
    const ActorId next = awaited_by(op);
    const std::string where =
        op.kind == Kind::lock ? " at a critical section"
        : op.kind == Kind::pass
            ? ""
            : " in " + weft::name_of({Activity::Kind::call, {}, op.call}, outline);
    links.push_back(fmt::format("{} waits{} for {}", name_of(at), where,
                                next != no_actor ? name_of(next) : "what never happens"));
    at = next;
  }
  if (places.contains(at))
    links.erase(links.begin(), links.begin() + static_cast<ptrdiff_t>(places[at]));
  if (constexpr size_t most_told = 6; links.size() > most_told) {
    links[most_told - 1] = fmt::format("and so on, {} in all", links.size());
    links.resize(most_told);
  }
  return fmt::format("{}", fmt::join(links, "; "));
}

}  // namespace weft::replay
