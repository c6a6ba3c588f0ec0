#include "emulator/analysis/replay/translator.hpp"

namespace weft::replay {
namespace {

Op op_of(Op::Kind kind, const Step& step) {
  return {kind,
          step.mode,
          step.is_root,
          true,
          {step.function, step.site},
          step.peer,
          step.comm,
          step.id,
          std::max(step.bytes, step.bytes_in),
          step.tag};
}

}  // namespace

Translator::Translator(const mpi::Run& run, const Steps& steps, const Bounds& bounds,
                       Options options)
    : run_(run),
      steps_(steps),
      bounds_(bounds),
      options_(std::move(options)),
      rows_(run.trace.threads.size()) {}

void Translator::mark(uint32_t thread, int64_t time, Mark::Kind kind, Point call) {
  if (options_.has_marks)
    emit(thread, {.kind = Op::Kind::mark,
                  .call = call,
                  .peer = thread,
                  .id = marks_++ << 2 | static_cast<uint64_t>(kind),
                  .amount = time});
}

// Another thread begins where the main one is at that time, since what starts it is not recorded.
void Translator::begin(uint32_t thread, int64_t time) {
  Row& row = rows_[thread];
  if (std::exchange(row.has_begun, true) || bounds_.is_main(thread)) return;
  const uint32_t main = bounds_.main_thread(run_.trace.threads[thread].process);
  row.since = time;
  if (row.is_worker) return;
  advance(main, time);
  emit(main, {.kind = Op::Kind::arrive, .id = thread});
  emit(thread, {.kind = Op::Kind::pass, .id = thread});
}

void Translator::advance(uint32_t thread, int64_t time) {
  Row& row = rows_[thread];
  if (row.is_in_call || time <= row.since || (!row.has_begun && !bounds_.is_main(thread))) return;
  const int64_t length = time - std::exchange(row.since, time);
  // With tasks, the runtime's waiting is what the replay works out anew.
  const bool is_idle =
      options_.tasks != nullptr && (row.openmp == OpenmpState::in_runtime ||
                                    (row.openmp == OpenmpState::outside && row.is_worker));
  const bool is_fixed = row.is_paused || !bounds_.has_started(thread) || row.has_stopped;
  if (!is_idle)
    emit(thread, {.kind = is_fixed ? Op::Kind::fixed : Op::Kind::compute,
                  .id = row.ratios.empty() ? 0 : row.ratios.back(),
                  .amount = length});
  mark(thread, time);
}

void Translator::stop(uint32_t thread, int64_t time) {
  advance(thread, time);
  if (rows_[thread].has_stopped || (!rows_[thread].has_begun && !bounds_.is_main(thread))) return;
  if (options_.tasks != nullptr) options_.tasks->end_thread(thread);
  mark(thread, time);
  if (run_.trace.rank_of(thread) >= 0 &&
      time >= std::min(bounds_.end_of(thread), bounds_.end() > 0 ? bounds_.end() : never))
    emit(thread, {.kind = Op::Kind::stop});
  for (const uint32_t sibling : bounds_.end_of(thread) <= time
                                    ? run_.trace.threads_of(run_.trace.threads[thread].process)
                                    : std::vector{thread})
    rows_[sibling].has_stopped = true;
}

void Translator::enter(const Step& step) {
  Row& row = rows_[step.thread];
  begin(step.thread, step.time);
  if (row.depth++ > 0 || row.is_in_call) return;
  advance(step.thread, step.time);
  if (step.function == mpi::Function::MPI_Finalize_) stop(step.thread, step.time);
  mark(step.thread, step.time, Mark::Kind::entry, {step.function});
  row.is_in_call = true;
  row.has_polled = false;
  row.ready = {};
}

void Translator::end_call(const Step& step, Row& row) {
  const int64_t length = step.time - row.since,
                unwaited = step.time - std::max(row.since, row.ready.time);
  const auto emit_time = [&](Op::Kind kind, int64_t time) {
    emit(step.thread, {.kind = kind, .amount = time});
  };
  if (row.ready.time < 0) {
    const mpi::Semantics& semantics = mpi::semantics_of(step.function);
    const bool communicates = semantics.communicates;
    const bool may_wait = (communicates && !semantics.returns_at_once) ||
                          mpi::spec_of(step.function).family == mpi::Family::one_sided;
    unmodelled_time += may_wait && !step.is_unfinished ? length : 0;
    return emit_time(
        communicates && (!may_wait || step.is_unfinished) ? Op::Kind::call_cost : Op::Kind::fixed,
        length);
  }
  if (row.has_polled) {
    // Polls in vain after a message has set out were not waiting for its sender, so they stay.
    for (Op op : row.ends) {
      if (std::exchange(op.kind, Op::Kind::probed) == Op::Kind::received) emit(step.thread, op);
    }
    return emit_time(Op::Kind::call_cost, unwaited);
  }
  emit_time(Op::Kind::overhead, 0);
  if (options_.fit == nullptr) return;
  const Readiness& ready = row.ready;
  // If it could start long before the call, the call says nothing of how long it took.
  if (row.since - ready.time > length) {
    options_.fit->add_overhead(length);
  } else if (ready.members > 0) {
    options_.fit->add_collective(ready.is_inside, ready.call, ready.members, ready.bytes,
                                 step.time - ready.time);
  } else {
    options_.fit->add_message(ready.is_inside, ready.bytes, step.time - ready.time);
  }
}

void Translator::leave(const Step& step) {
  Row& row = rows_[step.thread];
  if (--row.depth > 0 || step.keeps_polling) return;
  end_call(step, row);
  for (const Op& op : row.ends) emit(step.thread, op);
  row.ends.clear();
  row.is_in_call = false;
  row.since = row.last_exit = step.time;
  if (!step.is_unfinished) mark(step.thread, step.time, Mark::Kind::exit, {step.function});
}

void Translator::start_message(const Step& step) {
  if (step.id == 0) return;
  has_threaded_calls = has_threaded_calls || !bounds_.is_main(step.thread);
  emit(step.thread, op_of(step.kind == Step::Kind::send ? Op::Kind::send : Op::Kind::post, step));
  if (options_.fit == nullptr) return;
  Message& message = messages_[step.id];
  (step.kind == Step::Kind::send ? message.sent : message.posted) = step.time;
  message.bytes = step.bytes;
  message.is_inside = run_.trace.loom_of(step.thread).host == run_.trace.loom_of(step.peer).host;
  (step.kind == Step::Kind::send ? message.sender : message.receiver) = step.thread;
  if (step.kind == Step::Kind::send) message.is_standard = step.mode == mpi::SendMode::standard;
}

// Many MPIs move data only inside calls. The time until the partner is back in one is not the
// network's, and the fitted machine waits for that return too.
int64_t Translator::after_return(int64_t ready, int64_t back, uint32_t partner, const Step& step) {
  Row& row = rows_[step.thread];
  const int64_t waiting_since = std::max(ready, row.since);
  if (!row.is_in_call || partner == step.thread || back <= waiting_since || back > step.time ||
      step.time - back > back - waiting_since)
    return ready;
  const uint64_t gate = first_passing_gate + returns_++;
  emit(partner, {.kind = Op::Kind::arrive, .id = gate});
  row.ends.push_back({.kind = Op::Kind::pass, .id = gate});
  if (rows_[partner].is_in_call && rows_[partner].since == back && !row.has_polled)
    row.ends.push_back({.kind = Op::Kind::call_cost, .amount = step.time - back});
  return back;
}

void Translator::add_end(const Step& step, Op op, const Readiness& ready) {
  Row& row = rows_[step.thread];
  // The times of a pause are kept as they are, with its waiting in them.
  op.waits = op.waits && row.is_in_call && !step.is_unfinished &&
             step.visibility != mpi::Visibility::paused;
  if (!op.waits) return emit(step.thread, op);
  row.ends.push_back(op);
  if (ready.time > row.ready.time) row.ready = ready;
}

Translator::Readiness Translator::fit_message(const Step& step) {
  Message& message = messages_[step.id];
  NetworkFit& fit = *options_.fit;
  if (step.kind == Step::Kind::sent && message.posted < 0 && message.is_standard &&
      !step.is_detached)
    fit.add_eager(message.bytes);
  const bool is_eager = message.bytes <= fit.eager_limit() && message.is_standard;
  Readiness ready{is_eager || step.kind == Step::Kind::probed
                      ? message.sent
                      : std::max(message.sent, message.posted),
                  step.kind == Step::Kind::probed ? 0 : message.bytes, message.is_inside};
  const auto return_of = [&](const Row& row) {
    return row.is_in_call && row.since - row.last_exit > step.time - row.since ? row.since : -1;
  };
  if (step.kind == Step::Kind::sent && (is_eager || message.posted < 0))
    ready.time = message.posted > rows_[step.thread].since ? message.posted : 0;
  if (!is_eager && message.sent >= 0 && message.posted >= 0) {
    const uint32_t partner = step.kind == Step::Kind::sent ? message.receiver : message.sender;
    ready.time = after_return(
        ready.time, message.ends > 0 ? message.back : return_of(rows_[partner]), partner, step);
    message.back = return_of(rows_[step.thread]);
  }
  if (step.kind != Step::Kind::probed && ++message.ends == 2) messages_.erase(step.id);
  return ready;
}

void Translator::end_message(const Step& step) {
  if (step.id == 0 || step.peer == Step::no_thread) return;
  Readiness ready = options_.fit != nullptr ? fit_message(step) : Readiness{step.start.time};
  ready.time = std::max<int64_t>(ready.time, 0);
  Op op = op_of(step.kind == Step::Kind::sent     ? Op::Kind::sent
                : step.kind == Step::Kind::probed ? Op::Kind::probed
                                                  : Op::Kind::received,
                step);
  op.waits = !step.is_detached;
  add_end(step, op, ready);
}

void Translator::join(const Step& step) {
  const Op op = op_of(Op::Kind::join, step);
  has_threaded_calls = has_threaded_calls || !bounds_.is_main(step.thread);
  emit(step.thread, op);
  if (options_.fit == nullptr) return;
  Operation& operation = operations_[{step.comm, step.id}];
  operation.last = step.time;
  if (step.completion_entry > std::max(operation.back, step.time))
    std::tie(operation.back, operation.last_back) = std::pair(step.completion_entry, step.thread);
  operation.bytes = std::max(operation.bytes, op.amount);
}

Translator::Readiness Translator::fit_operation(const Step& step, bool only_sends) {
  Operation& operation = operations_[{step.comm, step.id}];
  const mpi::Communicator& comm = run_.definitions.communicators.all[step.comm];
  const auto host_of = [&](uint32_t process) {
    return process == mpi::unknown_process
               ? UINT32_MAX
               : run_.trace.looms[run_.trace.processes[process].loom].host;
  };
  const Readiness ready{
      after_return(only_sends && operation.last <= rows_[step.thread].since ? 0 : operation.last,
                   operation.back, operation.last_back, step),
      operation.bytes,
      host_of(comm.members.front()) == host_of(comm.members.back()),
      comm.members.size(),
      {step.function, step.site}};
  if (++operation.ended == comm.traced_members) operations_.erase({step.comm, step.id});
  return ready;
}

void Translator::end_operation(const Step& step) {
  const mpi::Semantics& semantics = mpi::semantics_of(step.function);
  const mpi::Flow flow = semantics.flow;
  const bool only_sends = semantics.only_sends(step.is_root);
  // What did not wait for the others in the trace, such as an empty operation, cannot have to.
  const bool has_its_partners = only_sends || flow == mpi::Flow::prefix ||
                                (flow == mpi::Flow::from_root ? step.has_root : step.has_all);
  Op op = op_of(Op::Kind::joined, step);
  if (step.has_all) op.mode = mpi::SendMode::synchronous;
  op.waits = has_its_partners && flow != mpi::Flow::neighbours && step.tag != mpi::null_peer;
  add_end(step, op,
          options_.fit != nullptr ? fit_operation(step, only_sends)
                                  : Readiness{std::max<int64_t>(step.last.time, 0)});
}

void Translator::begin_region(const Step& step) {
  if (options_.regions.empty()) return;
  advance(step.thread, step.time);
  while (ratio_of_region_.size() <= step.id) {
    const auto named =
        std::ranges::find(options_.regions, steps_.regions()[ratio_of_region_.size()]);
    ratio_of_region_.push_back(
        named != options_.regions.end() ? named - options_.regions.begin() + 1 : 0);
  }
  std::vector<uint32_t>& ratios = rows_[step.thread].ratios;
  ratios.push_back(ratio_of_region_[step.id] != 0 || ratios.empty() ? ratio_of_region_[step.id]
                                                                    : ratios.back());
}

void Translator::apply_to_tasks(const Step& step) {
  Row& row = rows_[step.thread];
  if (options_.tasks == nullptr || row.has_stopped) return;
  row.is_worker = row.is_worker || (step.kind == Step::Kind::team_member && !row.has_begun &&
                                    !bounds_.is_main(step.thread));
  begin(step.thread, step.time);
  advance(step.thread, step.time);
  options_.tasks->apply(step);
  mark(step.thread, step.time);
}

void Translator::apply(const Step& step) {
  Row& row = rows_[step.thread];
  if (step.visibility == mpi::Visibility::paused) {
    if (step.kind == Step::Kind::enter || step.kind == Step::Kind::leave) return;
    begin(step.thread, step.time);
    advance(step.thread, step.time);
  }
  switch (step.kind) {
    case Step::Kind::enter:
      return enter(step);
    case Step::Kind::leave:
      return leave(step);
    case Step::Kind::polls:
      row.has_polled = true;
      return;
    case Step::Kind::send:
    case Step::Kind::post:
      return start_message(step);
    case Step::Kind::sent:
    case Step::Kind::received:
    case Step::Kind::probed:
      return end_message(step);
    case Step::Kind::join:
      return join(step);
    case Step::Kind::joined:
      return end_operation(step);
    case Step::Kind::region_begins:
      return begin_region(step);
    case Step::Kind::region_ends:
      if (row.ratios.empty()) return;
      advance(step.thread, step.time);
      return row.ratios.pop_back();
    case Step::Kind::recording:
      advance(step.thread, step.time);
      row.is_paused = step.id == 0;
      return;
    case Step::Kind::openmp_state:
      if (options_.tasks != nullptr) advance(step.thread, step.time);
      row.openmp = static_cast<OpenmpState>(step.id);
      return;
    case Step::Kind::thread_ends:
      return stop(step.thread, step.time);
    case Step::Kind::nothing:
    case Step::Kind::thread_begins:
    case Step::Kind::instant:
    case Step::Kind::value:
    case Step::Kind::flush:
      return;
    default:
      return apply_to_tasks(step);
  }
}

void Translator::finish() {
  for (const uint32_t thread : run_.trace.own_threads) {
    if (bounds_.is_main(thread) && !rows_[thread].has_stopped) stop(thread, bounds_.end());
  }
  if (options_.tasks != nullptr) options_.tasks->finish();
}

void translate(Steps& steps, Bounds& bounds, Translator& translator) {
  steps.for_each([&](const Step& step) {
    bounds.apply(step);
    translator.apply(step);
  });
  bounds.finish(steps.duration());
  translator.finish();
}

}  // namespace weft::replay
