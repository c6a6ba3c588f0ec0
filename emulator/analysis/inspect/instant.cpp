#include "emulator/analysis/inspect/instant.hpp"

#include <deque>

#include "emulator/order/merge.hpp"
#include "emulator/order/poll_folding.hpp"

namespace weft {

bool accepts(const mpi::Envelope& pattern, const mpi::Envelope& envelope) {
  return pattern.comm == envelope.comm && pattern.destination == envelope.destination &&
         pattern.lane == envelope.lane &&
         (pattern.source == mpi::any_peer || pattern.source == envelope.source) &&
         (pattern.tag == mpi::any_tag || pattern.tag == envelope.tag);
}

Instant::Instant(const mpi::Run& run, std::optional<int64_t> at, Anomalies& anomalies)
    : run(run),
      share(run.trace),
      model(run, share, *this, anomalies),
      threads(run.trace.threads.size()) {
  Merge merge(run.trace, anomalies, {.poll_gap = gaps_by_evidence});
  origin = merge.origin();
  bool has_more = merge.next();
  if (!has_more) throw Refusal("{} holds no events", run.trace.folder.string());
  for (; has_more && merge.event().time <= at.value_or(never); has_more = merge.next()) {
    threads[merge.thread()].last_event = time = merge.event().time;
    model.apply_and_settle(merge.thread(), merge.event());
  }
  is_last = !has_more;
  if (has_more) time = at.value_or(time);
  pending = model.pending();
  pair_virtually();
  site_names = tell_apart(model.sites().all());

  // What the rest of the trace shows to end is no deadlock.
  for (auto waiting =
           std::ranges::count_if(pending.calls, &std::optional<mpi::PendingCall>::has_value);
       has_more && waiting > 0; has_more = merge.next()) {
    const EventSpec& spec = Catalog::get().find(merge.event().code);
    const bool is_exit =
        spec.rule == Rule::HiddenExit || (spec.model == ModelId::mpi && spec.rule == Rule::end);
    if (is_exit && pending.calls[merge.thread()] &&
        !std::exchange(threads[merge.thread()].goes_on, true))
      --waiting;
  }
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
  }
  for (const mpi::PendingHalf& half : pending.halves) {
    if (half.is_send) continue;
    const bool is_exact =
        half.envelope.source != mpi::any_peer && half.envelope.tag != mpi::any_tag;
    std::deque<const mpi::PendingHalf*>* first = nullptr;
    for (const mpi::Envelope& envelope :
         is_exact ? std::span(&half.envelope, 1)
                  : envelopes_to[{half.envelope.comm, half.envelope.destination}]) {
      const auto queue = sends.find(envelope);
      if (queue == sends.end() || queue->second.empty() || !accepts(half.envelope, envelope))
        continue;
      if (first == nullptr || queue->second.front()->serial < first->front()->serial)
        first = &queue->second;
    }
    const bool has_completed = half.half.completed.function != mpi::Function::none;
    if (first == nullptr) {
      if (!half.is_cancelling && !has_completed) unmet_.insert(half.serial);
      continue;
    }
    unmet_.erase(first->front()->serial);
    if (has_completed) delivered_.insert(first->front()->serial);
    first->pop_front();
  }
  for (const mpi::PendingHalf& half : pending.halves) {
    if (half.is_send && !is_met(half.serial))
      unmet_sends_[{half.envelope.comm, half.envelope.destination}].push_back(&half);
  }
}

std::span<const mpi::PendingHalf* const> Instant::unmet_sends_to(CommId comm, int32_t slot) const {
  const auto found = unmet_sends_.find({comm, slot});
  if (found == unmet_sends_.end()) return {};
  return found->second;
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
  threads[call.thread].failed_polls += polls.count;
  in_failed_poll_.insert(call.thread);
}

void Instant::call_ends(const mpi::Call& call, const mpi::Details& details, mpi::Token /*token*/) {
  const ProcessId process = run.trace.owner_of(call.thread);
  if (call.function == mpi::Function::MPI_Abort_ &&
      run.trace.processes[process].ending != Ending::in_order)
    returned_aborts.try_emplace(process, call);
  ThreadNow& thread = threads[call.thread];
  thread.last_call = call;
  const bool has_failed = in_failed_poll_.erase(call.thread) > 0;
  if (!has_failed || thread.polling_since < 0) thread.polling_since = has_failed ? call.entry : -1;
  if (!has_failed) thread.failed_polls = 0;
  if (details.operation != 0) thread.collectives_left.insert(call.site);
}

void Instant::message(const mpi::Envelope& /*envelope*/, const mpi::Half& send,
                      const mpi::Half& receive) {
  if (send.completed.exit < receive.posted.entry) eager_limit.raise(send.mode, send.bytes);
}

void Instant::operation(const mpi::Operation& operation) {
  if (first_disagreement) return;
  const bool is_inter = run.definitions.communicators.groups_of(operation.comm).is_inter();
  const auto other =
      std::ranges::find_if(operation.participants, [&](const mpi::Participant& member) {
        return !mpi::agree(operation.participants[0], member, is_inter);
      });
  if (other != operation.participants.end())
    first_disagreement.emplace(operation.participants[0], *other);
}

}  // namespace weft
