#include "emulator/analysis/inspect/instant.hpp"

#include <deque>

#include "emulator/order/poll_folding.hpp"

namespace weft {

bool accepts(const mpi::Envelope& pattern, const mpi::Envelope& envelope) {
  return pattern.comm == envelope.comm && pattern.destination == envelope.destination &&
         pattern.lane == envelope.lane &&
         (pattern.source == mpi::any_peer || pattern.source == envelope.source) &&
         (pattern.tag == mpi::any_tag || pattern.tag == envelope.tag);
}

Instant::Instant(const mpi::Run& run, Anomalies& anomalies)
    : run(run),
      share(run.trace),
      model(run, share, *this, anomalies),
      threads(run.trace.threads.size()),
      anomalies_(anomalies) {
  model.keep_arguments();
}

void Instant::follow(std::optional<int64_t> at) {
  Workers& alone = Workers::alone();
  Rounds rounds(run.trace, Rounds::Unit::process, {.poll_gap = gaps_by_evidence}, anomalies_, alone,
                200);
  origin = rounds.origin();
  const int64_t end = at.value_or(never);
  const auto take = [&](const Merge& merge) {
    ThreadNow& thread = threads[merge.thread()];
    if (merge.time() <= end) {
      thread.last_event = merge.time();
      return model.apply(merge.thread(), merge.event());
    }
    is_last = false;
    const EventSpec& spec = Catalog::get().find(merge.event().code);
    if (spec.rule == Rule::HiddenExit || (spec.model == ModelId::mpi && spec.rule == Rule::end))
      thread.goes_on = true;
  };
  while (!rounds.has_ended() && rounds.frontier().time <= end) {
    rounds.run(alone, take);
    model.pair_messages(rounds.frontier().time);
    failures.settle(rounds.frontier().time);
  }
  if (rounds.has_ended() && rounds.frontier().events == 0)
    throw Refusal("{} holds no events", run.trace.folder.string());
  model.pair_messages(never);
  is_last = is_last && rounds.has_ended();
  time = is_last ? rounds.frontier().latest : end;
  is_live = is_last && run.trace.is_running();
  pending = model.pending();
  pair_virtually();
  judge_pending();
  wording.name_sites();

  // What the rest of the trace shows to end is no deadlock.
  const auto is_undecided = [&](ThreadId thread) {
    return pending.calls[thread] && !threads[thread].goes_on;
  };
  while (!rounds.has_ended() && std::ranges::any_of(run.trace.threads.ids(), is_undecided))
    rounds.run(alone, take);
}

// Each receive, in the order of posting, takes the first send that it accepts.
void Instant::pair_virtually() {
  absl::flat_hash_map<mpi::Envelope, std::deque<const mpi::PendingHalf*>> sends;
  absl::flat_hash_map<std::pair<CommId, int32_t>, std::vector<mpi::Envelope>> envelopes_to;
  for (const mpi::PendingHalf& half : pending.halves) {
    if (!half.is_send) continue;
    auto& queue = sends[half.envelope];
    if (queue.empty())
      envelopes_to[{half.envelope.comm, half.envelope.destination}].push_back(half.envelope);
    queue.push_back(&half);
    if (!half.is_cancelling) unmet_.insert(half.serial);
    left_of_[half.serial] = half.half.count_of_halves();
  }
  const auto first_for = [&](const mpi::Envelope& pattern) {
    std::deque<const mpi::PendingHalf*>* first = nullptr;
    for (const mpi::Envelope& envelope : pattern.has_wildcard()
                                             ? envelopes_to[{pattern.comm, pattern.destination}]
                                             : std::span(&pattern, 1)) {
      const auto queue = sends.find(envelope);
      if (queue == sends.end() || queue->second.empty() || !accepts(pattern, envelope)) continue;
      if (first == nullptr || queue->second.front()->serial < first->front()->serial)
        first = &queue->second;
    }
    return first;
  };
  for (const mpi::PendingHalf& half : pending.halves) {
    const bool has_completed =
        half.half.completed.function != mpi::Function::none || half.half.is_dropped();
    for (int64_t wanted = half.is_send ? 0 : half.half.count_of_halves(); wanted > 0;) {
      std::deque<const mpi::PendingHalf*>* first = first_for(half.envelope);
      if (first == nullptr) {
        if (!half.is_cancelling && !has_completed) unmet_.insert(half.serial);
        break;
      }
      const mpi::PendingHalf* send = partners_[half.serial] = first->front();
      const int64_t taken = std::min(wanted, left_of_[send->serial]);
      wanted -= taken;
      if ((left_of_[send->serial] -= taken) > 0) break;
      unmet_.erase(send->serial);
      partners_[send->serial] = &half;
      if (has_completed) delivered_.insert(send->serial);
      first->pop_front();
    }
  }
  for (const mpi::PendingHalf& half : pending.halves) {
    if (half.is_send && !is_met(half.serial))
      unmet_sends_[{half.envelope.comm, half.envelope.destination}].push_back(&half);
  }
}

const mpi::PendingHalf* Instant::partner_of(uint64_t serial) const {
  const auto found = partners_.find(serial);
  return found != partners_.end() ? found->second : nullptr;
}

void Instant::judge_pending() {
  const auto judge_receive = [&](const mpi::PendingPart& part, const mpi::Call& waiting) {
    const mpi::PendingHalf* send = partner_of(part.serial);
    if (part.kind != mpi::PendingPart::Kind::receive || send == nullptr || send->half.is_dropped())
      return;
    // Which message a wildcard takes is a guess, unless MPI has objected to it.
    if ((part.envelope.source == mpi::any_peer || send->half.is_threaded) &&
        !failures.deaths().contains(run.trace.owner_of(waiting.thread)))
      return;
    judge_message(send->half, {.posted = part.posted,
                               .completed = waiting,
                               .datatype = part.datatype,
                               .count = part.count});
  };
  for (const auto& requests : pending.requests) {
    for (const mpi::PendingPart& part : requests) judge_receive(part, part.posted);
  }
  for (const auto& call : pending.calls) {
    if (!call) continue;
    for (const mpi::PendingPart& part : call->parts) {
      if (part.posted.exit == never) judge_receive(part, call->call);
    }
    agreement.take(*call);
    rendezvous.take(*call);
    failures.take_pending(*call, is_last && !is_live);
  }
  agreement.finish();
  failures.finish();
}

void Instant::judge_message(const mpi::Half& send, const mpi::Half& receive) {
  const mpi::Amount sent{send.datatype, send.count}, room{receive.datatype, receive.count};
  if ((sent.datatype == room.datatype && sent.count <= room.count) || !run.trace.importer.empty())
    return;
  const auto misfit = find_misfit(model.datatypes(), sent, room, Fit::within);
  if (!misfit) return;
  if (misfit->sizes_differ)
    failures.note_misfit(receive.completed, send.posted, Failures::Clash::message);
  problems.add({misfit->kind,
                misfit->is_error,
                {send.posted, receive.posted},
                {},
                misfit->is_error ? 1U : 0U,
                1,
                misfit->sizes_differ},
               [this, from = send.posted, to = receive.posted, sent, room, misfit = *misfit] {
                 const bool is_of_size = misfit.kind == ProblemKind::size_mismatch;
                 return fmt::format("{}: {} sends {}, but {} {} {}. That is {}.",
                                    is_of_size ? "A message is longer than its receive"
                                               : "The datatypes of a message differ",
                                    wording.by(from), wording.amount(sent), wording.by(to),
                                    is_of_size ? "has room for" : "expects", wording.amount(room),
                                    misfit.how);
               });
}

bool Instant::is_polling(ThreadId thread) const {
  const ThreadNow& now = threads[thread];
  const auto& call = pending.calls[thread];
  if (call) return mpi::spec_of(call->call.function).kind == mpi::Kind::poll;
  return now.failed_polls > 1 &&
         time - now.last_call.exit <= now.last_call.exit - now.polling_since;
}

std::span<const mpi::PendingHalf* const> Instant::unmet_sends_to(CommId comm, int32_t slot) const {
  const auto found = unmet_sends_.find({comm, slot});
  if (found == unmet_sends_.end()) return {};
  return found->second;
}

void Instant::earlier_calls(ThreadId thread, mpi::Function function,
                            const event::CallTotal& total) {
  const bool is_collective =
      total.calls > 0 && (mpi::spec_of(function).family == mpi::Family::collectives ||
                          mpi::joins_its_handle(function));
  if (total.gave_up == 0 && !is_collective) return;
  const SiteId site = model.site_of(thread, total);
  for (const ThreadId each : run.trace.threads_of(run.trace.owner_of(thread)))
    (is_collective ? threads[each].collectives_left : threads[each].polls_given_up).insert(site);
}

void Instant::thread_begins(ThreadId thread, int64_t /*time*/) {
  threads[thread].is_alive = !threads[thread].has_ended;
}

void Instant::thread_ends(ThreadId thread, int64_t /*time*/) {
  threads[thread].is_alive = false;
  threads[thread].has_ended = true;
}

void Instant::sample(ThreadId thread, int64_t time, const event::Sample& sample) {
  threads[thread].sampled_at = time;
  threads[thread].stack = model.stack_of(thread, sample);
}

void Instant::failed_polls(const mpi::Call& call, int64_t /*time*/, const mpi::Polls& polls) {
  using enum mpi::Function;
  ThreadNow& thread = threads[call.thread];
  thread.failed_polls += polls.count;
  thread.works_between_polls = polls.next_gap == mpi::Gap::work;
  (polls.function == MPI_Iprobe_ || polls.function == MPI_Improbe_ ? thread.polls_messages
   : polls.function == MPI_Win_test_                               ? thread.polls_windows
                                                                   : thread.polls_requests) = true;
  in_failed_poll_.insert(call.thread);
}

void Instant::call_ends(const mpi::Call& call, const mpi::Details& details, mpi::Token /*token*/) {
  const ProcessId process = run.trace.owner_of(call.thread);
  if (call.function == mpi::Function::MPI_Abort_ &&
      run.trace.processes[process].ending != Ending::in_order)
    returned_aborts.try_emplace(process, call);
  ThreadNow& thread = threads[call.thread];
  const bool has_failed = in_failed_poll_.erase(call.thread) > 0;
  const mpi::Call& last = thread.last_call;
  if (!has_failed && thread.failed_polls > 0 &&
      (last.site != call.site || last.function != call.function))
    thread.polls_given_up.insert(last.site);
  thread.last_call = call;
  if (!has_failed || thread.polling_since < 0) thread.polling_since = has_failed ? call.entry : -1;
  if (!has_failed) {
    thread.failed_polls = 0;
    thread.polls_requests = thread.polls_messages = thread.polls_windows = false;
    last_progress = std::max(last_progress, call.exit);
  }
  if (details.operation != 0) thread.collectives_left.insert(call.site);
}

void Instant::message(const mpi::Envelope& /*envelope*/, const mpi::Half& send,
                      const mpi::Half& receive) {
  if (send.completed.exit < receive.posted.entry) eager_limit.raise(send.mode, send.bytes);
  judge_message(send, receive);
}

void Instant::call_begins(mpi::Call& call) {
  if (mpi::spec_of(call.function).kind != mpi::Kind::poll)
    last_progress = std::max(last_progress, call.entry);
}

void Instant::described(const mpi::DescribedCall& call) {
  agreement.take(call);
  rendezvous.take(call);
  failures.take(call);
}

// What follows an MPI_Abort that has returned is no death of its own.
void Instant::dies(ThreadId thread, int64_t time, const event::Death& death) {
  if (!returned_aborts.contains(run.trace.owner_of(thread)))
    failures.take_death(thread, {time, death, model.describe_innermost(thread)});
}

}  // namespace weft
