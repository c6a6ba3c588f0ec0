#include "emulator/write/export/otf2_events.hpp"

namespace weft {
namespace {

bool has_request(const Transfer& transfer) {
  const mpi::Function starter =
      transfer.sends() ? transfer.message.sent_by : transfer.message.posted_by;
  return transfer.message.id != 0 &&
         (mpi::semantics_of(starter).returns_at_once || starter == mpi::Function::MPI_Mprobe_);
}

bool is_of_window_or_file(mpi::Function function) {
  const mpi::Family family = mpi::spec_of(function).family;
  return family == mpi::Family::one_sided || family == mpi::Family::io;
}

}  // namespace

bool is_otf2_collective(mpi::Function function) {
  return mpi::spec_of(function).family == mpi::Family::collectives &&
         mpi::semantics_of(function).flow < mpi::Flow::neighbours;
}

Otf2Events::Otf2Events(const mpi::Run& run, const Outline& outline, Otf2Rows& rows)
    : trace_(run.trace),
      outline_(outline),
      groups_(run),
      rows_(rows),
      counts_(run.trace.threads.size()),
      counters_(run.trace.models.contains(ModelId::nosv)
                    ? 0
                    : std::min(run.trace.counters.size(), max_counters)) {}

// As Score-P writes them: the totals so far.
void Otf2Events::add_counts(At at, int64_t time) {
  for (uint32_t i = 0; i < counters_; ++i)
    rows_.add(at.thread, {time, Otf2Event::Kind::metric, i},
              {.bytes = counts_[at.thread].values[i]});
}

void Otf2Events::value(At at, int64_t time, LabelId label, int64_t value) {
  const size_t index = std::ranges::find(values_, label) - values_.begin();
  if (index == values_.size()) values_.push_back(label);
  rows_.add(at.thread, {time, Otf2Event::Kind::metric, static_cast<uint32_t>(counters_ + index)},
            {.bytes = value});
}

uint32_t Otf2Events::context_of(const Site* frame) {
  if (frame == nullptr) return Otf2Event::no_context;
  const uint32_t caller = context_of(frame->caller.get());
  const auto [id, is_new] =
      context_ids_.try_emplace({caller, frame->function, frame->place}, contexts_.size());
  if (is_new)
    contexts_.push_back({sampled_function(*frame),
                         frame->line > 0 && !frame->path.empty() ? frame->path : frame->place,
                         frame->line, caller});
  return id->second;
}

void Otf2Events::add_message(At at, int64_t time, Otf2Event::Kind kind, const Transfer& transfer) {
  const Message& message = transfer.message;
  const int32_t peer = groups_.of(message.comm, transfer.peer()).rank;
  // A message's two requests differ, since both may be one process's.
  const uint64_t request = 2 * message.id + (transfer.sends() ? 0 : 1);
  if (peer >= 0)
    rows_.add(at.thread, {time, kind, static_cast<uint32_t>(peer)},
              {request, message.bytes, 0, message.comm, message.tag});
}

void Otf2Events::transfer_starts(At at, int64_t time, const Transfer& transfer) {
  using enum Otf2Event::Kind;
  if (has_request(transfer))
    return add_message(at, time, transfer.sends() ? isend : irecv_request, transfer);
  if (transfer.sends()) add_message(at, time, send, transfer);
}

void Otf2Events::transfer_ends(At at, int64_t time, const Transfer& transfer) {
  using enum Otf2Event::Kind;
  if (transfer.side == Transfer::Side::receive)
    add_message(at, time, has_request(transfer) ? irecv : recv, transfer);
  if (transfer.sends() && has_request(transfer)) add_message(at, time, isend_complete, transfer);
}

void Otf2Events::add_parameter(At at, int64_t time, otf2::Parameter parameter, int64_t value,
                               uint32_t context) {
  rows_.add(at.thread,
            {time, Otf2Event::Kind::parameter, static_cast<uint32_t>(parameter), context},
            {.bytes = value});
}

void Otf2Events::add_bytes(At at, int64_t time, int64_t sent, int64_t received) {
  if (sent > 0) add_parameter(at, time, otf2::Parameter::sent, sent);
  if (received > 0) add_parameter(at, time, otf2::Parameter::received, received);
}

// An epoch's partners are those of the calls that begin it.
void Otf2Events::add_partner(At at, int64_t time, otf2::Parameter parameter, const Signal& signal) {
  const mpi::Function function = at.calls.back().point.function;
  if (signal.flow == mpi::Flow::neighbour || function == mpi::Function::MPI_Win_post_ ||
      function == mpi::Function::MPI_Win_start_)
    add_parameter(at, time, parameter, trace_.processes[signal.partner].world_rank);
}

void Otf2Events::describe_access(At at, const Call& call) {
  using enum otf2::Parameter;
  if (!is_of_window_or_file(call.point.function)) return;
  add_bytes(at, call.exit, call.sent, call.received);
  if (call.target.window == 0) return;
  add_parameter(at, call.exit, window, call.target.window);
  if (call.target.slot != mpi::no_peer) add_parameter(at, call.exit, target, call.target.slot);
  if (call.target.is_exclusive) add_parameter(at, call.exit, exclusive, 1);
}

void Otf2Events::add_other_collective(At at, int64_t time, const Collective& part, bool begins) {
  using enum otf2::Parameter;
  const std::tuple member(part.comm, part.id, part.slot);
  if (!begins) {
    if (const auto known = collective_requests_.extract(member))
      add_parameter(at, time, completes, static_cast<int64_t>(known.mapped()));
    return;
  }
  const Call& call = at.calls.back();
  // A window has its communicator already, and MPI_Start does not say what it starts.
  if (!call.is_shown() || call.point.function != part.function ||
      (part.is_of_handle() && mpi::spec_of(part.function).family == mpi::Family::one_sided))
    return;
  add_parameter(at, time, communicator, part.comm);
  if (!is_of_window_or_file(part.function)) add_bytes(at, time, part.sent, part.received);
  if (!mpi::semantics_of(part.function).returns_at_once) return;
  collective_requests_[member] = next_collective_request_;
  add_parameter(at, time, request, static_cast<int64_t>(next_collective_request_++));
}

void Otf2Events::add_collective(At at, int64_t time, const Collective& part, bool begins) {
  using enum Otf2Event::Kind;
  const mpi::Semantics& semantics = mpi::semantics_of(part.function);
  if (!is_otf2_collective(part.function)) return add_other_collective(at, time, part, begins);
  const auto add = [&](Otf2Event::Kind kind, uint64_t request) {
    rows_.add(at.thread, {time, kind, static_cast<uint32_t>(part.function)},
              {request, part.sent, part.received, part.comm, part.root});
  };
  const std::tuple member(part.comm, part.id, part.slot);
  if (!semantics.returns_at_once) {
    add(begins ? collective_begin : collective_end, 0);
  } else if (begins) {
    collective_requests_[member] = next_collective_request_;
    add(collective_request, next_collective_request_++);
  } else if (const auto request = collective_requests_.extract(member)) {
    add(collective_complete, request.mapped());
  }
}

}  // namespace weft
