// The model's part that deals with a start from a checkpoint.
#include "emulator/mpi/model.hpp"

namespace weft::mpi {

void Model::apply_checkpoint_event(Rule rule, Bytes payload) {
  if (rule == Rule::CallTotal) {
    const auto total = load<event::CallTotal>(payload);
    if (total.function > 0 && total.function < function_limit)
      listener_.earlier_calls(thread_, static_cast<Function>(total.function), total);
  } else if (rule == Rule::SampleTotal) {
    listener_.earlier_samples(thread_, load<event::SampleTotal>(payload));
  } else {
    stack_->is_before_checkpoint = rule == Rule::CarriedBegin;
  }
}

void Model::apply_carried_fact(Rule rule, Bytes payload, OpenCall& open) {
  if (rule == Rule::Carried) {
    const auto carried = load<event::Carried>(payload);
    open.call.site = site_at(carried.site, open.call.function);
    listener_.carried(open.call, carried.owes_bytes != 0);
  } else if (rule == Rule::Numbered) {
    open.results.numbered = load<event::Numbered>(payload);
  } else if (rule == Rule::EpochCount) {
    const auto epochs = load<event::EpochCount>(payload);
    Shared& window = handles().windows[uint64_t{epochs.window}];
    window.epochs.count_earlier(
        definitions_.communicators.process_in(window.member.comm, epochs.peer),
        epochs.is_needed != 0, epochs.count);
  } else if (const Work* work = open.started.empty() ? open.work : open.started.back()) {
    const auto followers = load<event::Followers>(payload);
    const bool are_sends = followers.sends != 0;
    Side side = are_sends ? work->send : work->receive;
    side.peer = followers.peer;
    side.tag = followers.tag;
    matcher_.add_dropped(are_sends ? outgoing(side) : incoming(side), are_sends,
                         Half::for_dropped(thread_, time_, followers.count));
  }
}

size_t Model::checksum_of(ThreadId thread) const {
  const CallStack& stack = stacks_[thread];
  size_t sum = absl::HashOf(stack.is_before_checkpoint, stack.is_in_file_call);
  for (const OpenCall& open : std::span(stack.calls).first(stack.depth)) {
    const Call& call = open.call;
    sum = absl::HashOf(sum, call.function, call.visibility, call.entry,
                       sites_.numbers.own(call.site));
  }
  return sum;
}

// A send and a receive of one envelope cancel out, whether they have been paired yet or not.
size_t Model::checksum_of_unfinished() const {
  const auto of_comm = [&](CommId comm) {
    return comm == unknown_comm ? 0 : definitions_.communicators.checksums[comm];
  };
  size_t sum = 0;
  for (const PendingHalf& pending : matcher_.unpaired()) {
    const auto& [comm, source, destination, tag, lane] = pending.envelope;
    const size_t term = absl::HashOf(of_comm(comm), source, destination, tag, lane) *
                        pending.half.count_of_halves();
    sum += pending.is_send ? term : -term;
    const Half& half = pending.half;
    if (!pending.is_send && !half.is_dropped() && half.completed.function == Function::none)
      sum += absl::HashOf(half.posted.exit);
  }
  for (const auto& [key, operation] : operations_.open())
    sum += absl::HashOf(of_comm(operation.comm), operation.number, operation.start,
                        operation.participants.size());
  return sum;
}

}  // namespace weft::mpi
