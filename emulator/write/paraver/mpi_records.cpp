#include "emulator/write/paraver/mpi_records.hpp"

#include <algorithm>
#include <cmath>

#include "emulator/timeline/row_state.hpp"

namespace weft {
namespace {

using mpi::Function;
using mpi::Visibility;
using Kind = MpiRecord::Kind;
using Values = MpiRecord::Values;

}  // namespace

void MpiUsage::merge(const MpiUsage& more) {
  types.insert(more.types.begin(), more.types.end());
  std::ranges::transform(calls.functions, more.calls.functions, calls.functions.begin(),
                         std::logical_or());
  calls.deepest_caller = std::max(calls.deepest_caller, more.calls.deepest_caller);
  calls.bent_arrows += more.calls.bent_arrows;
}

void MpiUsage::pool(Workers& workers) {
  const std::vector<int64_t> own_types(types.begin(), types.end());
  for (const int64_t type : workers.join<int64_t>(own_types)) types.insert(type);
  for (const Calls& theirs : workers.all(std::exchange(calls, {}))) merge({.calls = theirs});
}

// Up to six types and values. A size holds in Paraver until the next, so a barrier has them too.
[[gnu::noinline]] std::array<int64_t, 12> MpiRecords::pairs_of(Function function,
                                                               mpi::Details details) const {
  const bool is_collective =
      details.comm != unknown_comm && !mpi::semantics_of(function).joins_its_handle;
  if (details.sent < 0 && extrae::type_of(mpi::spec_of(function)) == extrae::collective)
    details.sent = details.received = 0;
  if (is_collective && details.sent > 0 && extrae::counts_one_piece(function)) {
    const mpi::Groups& groups = communicators_.groups_of(details.comm);
    details.sent /=
        std::max(groups.sizes[groups.is_inter() && details.slot < groups.sizes[0] ? 1 : 0], 1);
  }
  std::array<int64_t, 12> pairs{};
  size_t count = 0;
  const auto add = [&](bool applies, int64_t type, int64_t value) {
    if (!applies || count == pairs.size()) return;
    pairs[count++] = type;
    pairs[count++] = value;
  };
  const bool has_bytes = details.sent >= 0;
  add(is_collective && has_bytes, extrae::send_size, details.sent);
  add(is_collective && has_bytes, extrae::receive_size, details.received);
  add(is_collective, extrae::communicator, details.comm + int64_t{1});
  add(details.is_root, extrae::root, 1);
  add(is_collective, extrae::operation, static_cast<int64_t>(details.operation));
  add(details.window != 0, extrae::window, details.window);
  add(details.window != 0 && has_bytes, extrae::one_sided_size, details.sent + details.received);
  add(details.target >= 0, extrae::one_sided_target, details.target);
  add(details.file != 0, extrae::file, details.file);
  add(details.file != 0 && has_bytes, extrae::io_size, details.sent + details.received);
  return pairs;
}

MpiRecords::MpiRecords(const mpi::Run& run, const MarkNames& names, const ReadOptions& options,
                       bool is_scout, Anomalies& of_reading, Anomalies& anomalies, Workers& workers)
    : rounds(run.trace, Rounds::Unit::process, options, of_reading, workers),
      queue(run.trace, rounds.share(), rounds.events_a_round(), is_scout),
      model(run, rounds.share(), *this, anomalies),
      marks(run, rounds.share(), names, *this),
      trace_(run.trace),
      communicators_(run.definitions.communicators),
      share_(rounds.share()),
      rows_(share_.threads) {
  for (const ThreadId thread : share_.threads)
    rows_[thread].segment =
        queue.open(Kind::segment, thread, int64_t{0}, Values{0, extrae::not_created});
  queue.seal({.latest = 0});
}

void MpiRecords::advance(Workers& workers) {
  rounds.run(
      workers, [&](ThreadId thread, const Event& event) __attribute__((always_inline)) {
        const EventSpec& spec = catalog_.find(event.code);
        const bool is_mark = spec.model != ModelId::mpi && spec.model != ModelId::facts;
        model.apply(thread, spec, event);
        if (is_mark) marks.apply(thread, spec, event);
      });
  model.settle(rounds, workers);
  if (rounds.has_ended()) {
    model.finish(workers);
    for (Row& row : rows_) end_segment(row, rounds.frontier().latest);
  }
  queue.seal(rounds.frontier());
}

void MpiRecords::skip_to(int64_t time) {
  has_skipped_ = true;
  for (rounds.pause_at(time); rounds.frontier().time < time; queue.discard()) {
    advance(Workers::alone());
    needs_all_past = needs_all_past && rounds.has_ended();  // The end tells of all that is left.
  }
  usage = {};
}

size_t MpiRecords::checksum() const {
  size_t sum =
      absl::HashOf(rounds.origin(), rounds.frontier().time, model.checksum_of_unfinished());
  for (const ThreadId thread : share_.threads) {
    const Row& row = rows_[thread];
    if (!row.is_alive) continue;
    sum = absl::HashOf(sum, thread, row.state, row.openmp, row.is_flushing, row.is_paused,
                       row.weight == mpi::no_token, row.has_weight, row.is_in_file_call,
                       model.checksum_of(thread), marks.checksum_of(thread));
  }
  return sum;
}

void MpiRecords::end_segment(Row& row, int64_t time) {
  if (row.segment == mpi::no_token) return;
  queue.close(std::exchange(row.segment, mpi::no_token),
              [&](MpiRecord& record) { record.values[segment_field::end] = time; });
}

// The state follows from the row. Nothing is written if neither it nor the function changes.
void MpiRecords::begin_segment(ThreadId thread, int64_t time, Function left,
                               const mpi::Call* entered) {
  Row& row = rows_[thread];
  const mpi::Call *call = model.innermost_shown(thread), *outermost = model.outermost(thread);
  const bool is_hidden =
      row.is_paused || (outermost != nullptr && outermost->visibility == Visibility::paused);
  const int64_t state = state_of(Doing{call != nullptr ? call->function : Function::none, is_hidden,
                                       row.is_flushing || row.is_in_file_call, row.openmp});
  if (!row.is_alive || (state == row.state && left == Function::none && entered == nullptr)) return;
  end_segment(row, time);
  row.state = state;
  row.segment = queue.open(Kind::segment, thread, time,
                           Values{0, state, static_cast<int64_t>(left),
                                  entered != nullptr ? static_cast<int64_t>(entered->function) : 0,
                                  entered != nullptr ? entered->site : no_site});
}

[[gnu::noinline]] void MpiRecords::put_pair(ThreadId thread, int64_t time, int64_t type,
                                            int64_t value) {
  usage.types.insert(type);
  queue.push(Kind::pairs, thread, time, Values{type, value});
}

[[gnu::noinline]] void MpiRecords::thread_begins(ThreadId thread, int64_t time) {
  if (std::exchange(rows_[thread].is_alive, true)) return;
  begin_segment(thread, time, Function::none, nullptr);
  const int64_t run_id = std::max<int64_t>(std::stoll(trace_.id, nullptr, 16), 1);
  queue.push(Kind::pairs, thread, time,
             Values{extrae::application, 1, extrae::run_identity, run_id});
  // Paraver asks before it loads a configuration with a type that the trace lacks.
  queue.push(Kind::pairs, thread, time, Values{extrae::more_calls, 0, extrae::poll_gaps, 0});
}

void MpiRecords::openmp_changes(ThreadId thread, int64_t time, OpenmpState state) {
  rows_[thread].openmp = state;
  begin_segment(thread, time, Function::none, nullptr);
}

void MpiRecords::thread_ends(ThreadId thread, int64_t time) {
  rows_[thread].is_alive = false;
  rows_[thread].state = extrae::not_created;
  marks.thread_ends(thread, time);
  end_segment(rows_[thread], time);
  queue.push(Kind::pairs, thread, time, Values{extrae::application, 0, extrae::run_identity, 0});
}

void MpiRecords::flush(ThreadId thread, int64_t time, bool begins) {
  rows_[thread].is_flushing = begins;
  begin_segment(thread, time, Function::none, nullptr);
  put_pair(thread, time, extrae::flushing, begins ? 1 : 0);
}

void MpiRecords::note_file_call(ThreadId thread, int64_t time, bool begins) {
  Row& row = rows_[thread];
  row.is_in_file_call = begins && !is_in_runtime(row.openmp);
  begin_segment(thread, time, Function::none, nullptr);
}

void MpiRecords::recording(ProcessId process, int64_t time, bool is_on) {
  needs_all_past = true;
  for (const ThreadId thread : trace_.threads_of(process)) {
    rows_[thread].is_paused = !is_on;
    begin_segment(thread, time, Function::none, nullptr);
    if (rows_[thread].is_alive) put_pair(thread, time, extrae::tracing, is_on ? 1 : 0);
  }
}

void MpiRecords::sample(ThreadId thread, int64_t time, const event::Sample& sample) {
  const StackId stack = model.stack_of(thread, sample);
  if (rows_[thread].is_alive && !rows_[thread].is_paused && stack != no_stack)
    put_pair(thread, time, extrae::sampled_function, stack);
}

[[gnu::flatten]] void MpiRecords::call_begins(mpi::Call& call) {
  if (!rows_[call.thread].is_alive) thread_begins(call.thread, call.entry);
  if (call.visibility != Visibility::shown) return;
  usage.calls.functions[static_cast<size_t>(call.function)] = true;
  begin_segment(call.thread, call.entry, Function::none, &call);
  end_weight(call.thread, call.entry);
  if (mpi::spec_of(call.function).kind == mpi::Kind::poll)
    rows_[call.thread].weight = queue.open(Kind::nothing, call.thread, call.entry);
}

// Most calls count once and for their whole time, which takes no event.
void MpiRecords::end_weight(ThreadId thread, int64_t time) {
  Row& row = rows_[thread];
  dropped(std::exchange(row.weight, mpi::no_token));
  if (std::exchange(row.has_weight, false))
    queue.push(Kind::pairs, thread, time, Values{extrae::more_calls, 0, extrae::poll_gaps, 0});
}

void MpiRecords::caller(const mpi::Call& call, int64_t time, int level, SiteId site) {
  if (level > 99 || site == 0) return;
  needs_all_past = true;  // Its two numbers cannot be filled in later.
  usage.calls.deepest_caller = std::max(usage.calls.deepest_caller, level);
  queue.push(Kind::pairs, call.thread, time,
             Values{extrae::caller_function + level, site, extrae::caller_line + level, site});
}

void MpiRecords::failed_polls(const mpi::Call& call, int64_t time, const mpi::Polls& polls) {
  const int64_t type = extrae::misses_type(polls.function);
  queue.push(Kind::pairs, call.thread, time,
             Values{type, static_cast<int64_t>(polls.count), type + 1, polls.nanoseconds});
  Row& row = rows_[call.thread];
  if (row.weight == mpi::no_token || polls.count < 2 || polls.function != call.function) return;
  row.has_weight = true;
  const double gaps = 1 - std::min(ratio(polls.nanoseconds, time - call.entry), 1.0);
  queue.close(std::exchange(row.weight, mpi::no_token), [&](MpiRecord& record) {
    record.kind = Kind::pairs;
    record.values = {extrae::more_calls, static_cast<int64_t>(polls.count - 1), extrae::poll_gaps,
                     std::llround(1e9 * gaps)};
    record.values[polls_end_field] = time;
  });
}

// They take two records.
mpi::Token MpiRecords::details_begin(const mpi::Call& call, int64_t time) {
  if (call.visibility != Visibility::shown) return mpi::no_token;
  const mpi::Token first = queue.open(Kind::pairs, call.thread, time);
  queue.open(Kind::pairs, call.thread, time);
  return first;
}

[[gnu::flatten]] void MpiRecords::call_ends(const mpi::Call& call, const mpi::Details& details,
                                            mpi::Token token) {
  if (token != mpi::no_token) {
    if (details.comm != unknown_comm) usage.types.insert(extrae::communicator);
    const auto pairs = pairs_of(call.function, details);
    for (const size_t i : {0, 1})
      queue.close(token + i,
                  [&](MpiRecord& record) { std::copy_n(&pairs[6 * i], 6, record.values.begin()); });
  }
  Row& row = rows_[call.thread];
  if (call.exit == never) return dropped(std::exchange(row.weight, mpi::no_token));
  if (call.visibility != Visibility::shown)
    return begin_segment(call.thread, call.exit, Function::none, nullptr);
  const mpi::Call* outer = model.innermost_shown(call.thread);
  begin_segment(call.thread, call.exit, call.function, outer);
  end_weight(call.thread, call.exit);
  marks.call_ends(call.thread, call.exit);
  // The call that goes on has been counted.
  row.has_weight = outer != nullptr;
  if (row.has_weight) put_pair(call.thread, call.exit, extrae::more_calls, -1);
}

mpi::Token MpiRecords::send_begins(const mpi::Call& call, int64_t time) {
  return call.visibility == Visibility::paused ? mpi::no_token
                                               : queue.open(Kind::nothing, call.thread, time);
}

mpi::Token MpiRecords::receive_ends(const mpi::Call& call) {
  return call.exit == never ? mpi::no_token : send_begins(call, call.exit);
}

void MpiRecords::note(mpi::Token token, extrae::MessageNote note) {
  if (token == mpi::no_token) return;
  needs_all_past = true;
  usage.types.insert(extrae::message_note);
  queue.close(token, [&](MpiRecord& record) {
    record.kind = Kind::pairs;
    record.values = {extrae::message_note, note};
  });
}

void MpiRecords::dropped(mpi::Token token) {
  if (token != mpi::no_token) queue.close(token, [](MpiRecord&) {});
}

void MpiRecords::message(const mpi::Envelope& envelope, const mpi::Half& send,
                         const mpi::Half& receive) {
  const bool has_send = share_.owns(send.posted.thread),
             has_receive = share_.owns(receive.posted.thread);
  // Which messages race depends on where the rounds end.
  if (send.is_threaded || receive.is_threaded) needs_all_past = true;
  if (send.token == mpi::no_token && has_skipped_) return dropped(receive.token);
  if (send.token == mpi::no_token || receive.token == mpi::no_token) {
    if (has_send) note(send.token, extrae::received_in_pause);
    if (has_receive) note(receive.token, extrae::sent_in_pause);
    return;
  }
  const bool is_carried = has_skipped_ && receive.posted.visibility == Visibility::paused;
  const bool posted_in_pause = receive.posted.visibility == Visibility::paused && !is_carried;
  // A checkpoint lacks the exit of MPI_Start.
  if (is_carried && receive.posted.exit == receive.posted.entry) needs_all_past = true;
  if (has_receive && posted_in_pause) note(receive.token, extrae::posted_in_pause);
  if (has_receive && !posted_in_pause) dropped(receive.token);
  if (!has_send) return;
  // As in Extrae, a receive that does not wait is posted when its call returns.
  const bool waits = receive.posted.entry == receive.completed.entry;
  const int64_t posted = posted_in_pause || waits ? receive.completed.entry : receive.posted.exit;
  usage.calls.bent_arrows += receive.completed.exit < send.posted.entry ? 1 : 0;
  queue.close(send.token, [&](MpiRecord& record) {
    record.kind = Kind::arrow;
    record.values = {send.posted.entry,
                     receive.completed.thread,
                     posted,
                     std::max(receive.completed.exit, record.time),
                     std::max<int64_t>(send.bytes >= 0 ? send.bytes : receive.bytes, 0),
                     envelope.tag};
  });
}

void MpiRecords::unmatched(const mpi::Envelope& envelope, const mpi::Half& half, bool is_send,
                           mpi::Mismatch why) {
  const bool is_partner_dropped = why == mpi::Mismatch::partner_dropped;
  // An arrow is the record of its send, and that lies before the checkpoint.
  if (is_partner_dropped && has_skipped_ && (!is_send || half.token == mpi::no_token))
    return dropped(half.token);
  needs_all_past = true;
  if (is_partner_dropped) return note(half.token, extrae::partner_dropped);
  note(half.token, is_send ? extrae::unmatched_send : extrae::unmatched_receive);
  on_unmatched({envelope, half, is_send, why});
}

void MpiRecords::operation(const mpi::Operation& operation) {
  if (operation.participants.size() != communicators_.groups_of(operation.comm).members.size())
    needs_all_past = true;
}

}  // namespace weft
