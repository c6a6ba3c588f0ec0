#include "emulator/analysis/replay/simulator.hpp"

#include <fmt/ranges.h>

#include "emulator/timeline/code_names.hpp"

namespace weft::replay {

using Kind = Op::Kind;

namespace {

bool needs_core(const Op& op) { return op.kind != Kind::pass && op.kind != Kind::lock; }

}  // namespace

Simulator::Simulator(const mpi::Run& run, const Share& share, Machine machine, Observer observer)
    : trace_(run.trace),
      machine_(std::move(machine)),
      observer_(std::move(observer)),
      network_(run, share, machine_, [this](ActorId actor) { wake(actor); }),
      ratios_{machine_.cpu_ratio} {
  for (const ThreadId thread : trace_.threads.ids()) threads_.push_back({thread, thread});
  for (const auto& [region, ratio] : machine_.region_ratios)
    ratios_.push_back(machine_.cpu_ratio * ratio);
}

[[gnu::noinline]] void Simulator::feed(Actor& actor, const Op& op) {
  if (actor.is_blocked || !perform_timeless(actor, op))
    actor.ops.push(op, std::exchange(actor.unqueued, 0));
  if (!woken_.empty()) run_woken();
}

void Simulator::exchange(Workers& workers) {
  while (network_.exchange(workers)) run_woken();
}

void Simulator::run_woken() {
  while (!woken_.empty()) {
    Actor& actor = threads_[woken_.back()];
    woken_.pop_back();
    for (; !actor.ops.empty(); actor.ops.pop()) {
      actor.now.time += std::exchange(actor.ops.front().lead, 0);
      if (!perform_timeless(actor, actor.ops.front())) break;
    }
    if (actor.ops.empty()) actor.now.time += std::exchange(actor.unqueued, 0);
  }
}

void Simulator::run(const Program& program, int64_t cores) {
  program_ = &program;
  max_cores_ = cores;
  cores_.resize(trace_.processes.size());
  was_open_.resize(program.gates);
  for (Actor& actor : threads_) {
    actor.ops = OpQueue(program, actor.id);
    go_on(actor);
  }
  while (!events_.empty()) {
    const Event event = events_.top();
    events_.pop();
    if (event.time > time_) advance_to(event.time);
    if (event.hands_out) {
      hand_out_cores(ProcessId{event.subject});
    } else {
      go_on(actor_of(event.subject));
    }
  }
}

void Simulator::advance_to(double time) {
  time_ = time;
  for (const uint64_t gate : just_opened_) {
    was_open_[gate] = true;
    gates_.erase(gate);
  }
  just_opened_.clear();
}

// A task that has no state is at its first op.
Simulator::Actor& Simulator::actor_of(ActorId id) {
  if (id < threads_.size()) return threads_[id];
  const auto [task, is_new] = tasks_.try_emplace(id);
  if (is_new) task->second = {id, program_->thread_of(id), OpQueue(*program_, id)};
  return task->second;
}

void Simulator::wake(ActorId id) {
  Actor& actor = actor_of(id);
  if (!actor.is_blocked) return;
  actor.is_blocked = false;
  if (program_ != nullptr) {
    events_.push({time_, false, id});
  } else {
    woken_.push_back(id);
  }
}

void Simulator::go_on(Actor& actor) {
  for (; !actor.ops.empty() && actor.now.time <= time_; actor.ops.pop()) {
    if (!actor.has_core && needs_core(actor.ops.front())) return ask_for_core(actor);
    if (!perform(actor, actor.ops.front())) return;
  }
  if (actor.now.time > time_) return events_.push({actor.now.time, false, actor.id});
  release_core(actor);
  if (observer_.life) observer_.life(actor.id, actor.start, actor.now.time);
  if (const ActorId id = actor.id; id >= threads_.size()) tasks_.erase(id);
}

void Simulator::ask_for_core(Actor& actor) {
  const ActorId id = actor.id;
  const ProcessId process = trace_.owner_of(actor.thread);
  Cores& cores = cores_[process];
  cores.ready.push(id);
  events_.push({time_, true, process});
  // On few cores, all of a run's tasks may queue at once.
  if (id >= threads_.size() && actor.start < 0 && cores.busy + std::ssize(cores.ready) > max_cores_)
    tasks_.erase(id);
}

void Simulator::release_core(Actor& actor) {
  if (!actor.has_core) return;
  actor.has_core = false;
  const ProcessId process = trace_.owner_of(actor.thread);
  --cores_[process].busy;
  cores_[process].freed = {time_, actor.now.after};
  events_.push({time_, true, process});
}

void Simulator::hand_out_cores(ProcessId process) {
  Cores& cores = cores_[process];
  for (; cores.busy < max_cores_ && !cores.ready.empty(); cores.ready.pop()) {
    Actor& actor = actor_of(cores.ready.top());
    // A task that queued without its state has done these already.
    while (!needs_core(actor.ops.front())) actor.ops.pop();
    max_busy_cores_ = std::max(max_busy_cores_, ++cores.busy);
    actor.has_core = true;
    if (actor.now.time < time_) actor.now = {time_, cores.freed.after};
    if (actor.start < 0) actor.start = time_;
    events_.push({time_, false, actor.id});
  }
}

// False if the moment is not known yet.
bool Simulator::wait_until(Actor& actor, Moment moment) {
  actor.is_blocked = !moment.is_known();
  if (actor.has_core && (actor.is_blocked || actor.now < moment)) release_core(actor);
  actor.now = std::max(actor.now, moment);
  return !actor.is_blocked;
}

void Simulator::spend(Actor& actor, double time, bool is_work) {
  Moment& now = actor.now;
  if (observer_.piece && time > 0)
    now.after = observer_.piece({actor.id, now.after, now.time, now.time + time, is_work});
  now.time += time;
}

// Unknown while it is shut.
Moment Simulator::opening_of(uint64_t gate) {
  uint32_t arrivals = 1;
  const bool is_of_program = gate < was_open_.size();
  if (is_of_program) {
    if (was_open_[gate]) return Moment{0};
    if (const auto barrier = program_->arrivals.find(gate); barrier != program_->arrivals.end())
      arrivals = barrier->second;
  }
  const Gate& state = gates_[gate];
  if (state.arrived < arrivals) return {};
  if (is_of_program) just_opened_.push_back(gate);
  return state.last;
}

void Simulator::arrive(const Op& op, Moment now) {
  Gate& gate = gates_[op.id];
  ++gate.arrived;
  gate.last = std::max(gate.last, now);
  if (op.peer != 0) events_.push({time_, false, op.peer});
  if (!opening_of(op.id).is_known()) return;
  for (const ActorId waiter : std::exchange(gate.waiters, {})) wake(waiter);
}

// These three return false if it has to wait, and must be tried again.
bool Simulator::perform(Actor& actor, const Op& op) {
  if (op.kind > Kind::overhead) return perform_timeless(actor, op);
  spend(actor, length_of(op),
        op.kind == Kind::compute || op.kind == Kind::io || op.kind == Kind::no_cpu);
  return true;
}

bool Simulator::perform_timeless(Actor& actor, const Op& op) {
  if (op.kind > Kind::joined) return perform_locally(actor, op);
  if (op.kind >= Kind::sent) return wait_until(actor, network_.end(actor.id, op, actor.now));
  network_.start(actor.thread, op, actor.now);
  return true;
}

bool Simulator::perform_locally(Actor& actor, const Op& op) {
  const ActorId id = actor.id;
  switch (op.kind) {
    case Kind::arrive:
      arrive(op, actor.now);
      break;
    case Kind::pass: {
      if (!op.waits) {
        gates_.erase(op.id);
        break;
      }
      const Moment opened = opening_of(op.id);
      if (!opened.is_known()) gates_[op.id].waiters.push_back(id);
      if (opened.is_known() && op.id >= first_passing_gate) gates_.erase(op.id);
      return wait_until(actor, opened);
    }
    case Kind::lock: {
      Lock& lock = locks_[op.id];
      if (lock.holder == no_actor) lock.holder = id;
      if (lock.holder != id) lock.waiters.push_back(id);
      return wait_until(actor, lock.holder == id ? lock.freed : Moment{});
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
      if (observer_.mark) observer_.mark(id, op, std::llround(actor.now.time));
      break;
    case Kind::stop:
      end_ = std::max(end_, actor.now);
      break;
    default:
      break;
  }
  return true;
}

std::string Simulator::name_of(ActorId actor) const {
  const size_t threads = trace_.threads.size();
  return actor < threads
             ? trace_.thread_name(ThreadId{actor})
             : fmt::format("task {} of {}", actor - threads + 1,
                           trace_.process_name(trace_.owner_of(program_->thread_of(actor))));
}

std::string Simulator::describe_deadlock(const Outline& outline) {
  // Each stuck actor's next op, and who has yet to do each thing that can be waited for.
  std::map<ActorId, Op> stuck;
  std::map<std::tuple<Kind, CommId, uint64_t>, ActorId> doers;
  std::set<ActorId> unmade;
  for (ActorId id = 0; id < (program_ != nullptr ? program_->actors() : threads_.size()); ++id) {
    if (id >= threads_.size() && !tasks_.contains(id) && unmade.erase(id) == 0) continue;
    for (OpQueue ops = std::move(actor_of(id).ops); !ops.empty(); ops.pop()) {
      const Op& op = ops.front();
      stuck.try_emplace(id, op);
      if (op.kind == Kind::arrive && op.peer != 0) unmade.insert(op.peer);
      doers.try_emplace({op.kind, op.kind == Kind::join ? op.comm : CommId{}, op.id}, id);
    }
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
  ActorId at = stuck.begin()->first;
  while (stuck.contains(at) && places.try_emplace(at, links.size()).second) {
    const Op& op = stuck[at];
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
  if (constexpr size_t max_told = 6; links.size() > max_told) {
    links[max_told - 1] = fmt::format("and so on, {} in all", links.size());
    links.resize(max_told);
  }
  return fmt::format("{}", fmt::join(links, "; "));
}

}  // namespace weft::replay
