#include "emulator/timeline/step_maker.hpp"

#include "emulator/clocks/alignment.hpp"
#include "emulator/timeline/members.hpp"

namespace weft {
namespace {

using mpi::no_token;

bool is_paused(const mpi::Call& call) { return call.visibility == mpi::Visibility::paused; }

}  // namespace

StepMaker::StepMaker(const mpi::Run& run, const ReadOptions& options, bool is_scout,
                     Anomalies& anomalies, Workers& workers)
    : rounds(run.trace, Rounds::Unit::process, options, anomalies, workers),
      queue(run.trace, rounds.share(), rounds.events_a_round(), is_scout),
      model(run, rounds.share(), *this, anomalies),
      marks(
          run, rounds.share(), [this](const Step& step) { queue.push(step); }, anomalies),
      run_(run),
      share_(rounds.share()),
      anomalies_(anomalies),
      partners_(run.trace, share_, [this](const mpi::Call& call) { return reserve(call); }),
      rows_(share_.threads) {}

// False for an event that is the model's.
bool StepMaker::take_mark(const EventSpec& spec, const Event& event) {
  if (spec.rule == Rule::CpusAllowed) {
    queue.push(thread_, now, load<event::CpusAllowed>(event.payload()));
    return true;
  }
  if (!MarkSteps::takes(spec.model)) return false;
  if (spec.rule == Rule::OpenmpSite) {
    const auto construct = load<event::OpenmpSite>(event.payload());
    queue.push(thread_, now, step::OpenmpSite{model.site_of(thread_, construct), construct.object});
  }
  marks.apply(thread_, spec, event);
  return true;
}

void StepMaker::advance(Workers& workers) {
  rounds.run(
      workers, [&](ThreadId thread, const Event& event) __attribute__((always_inline)) {
        now = event.time;
        thread_ = thread;
        const EventSpec& spec = catalog_.find(event.code);
        const bool is_of_call = spec.model == ModelId::mpi || spec.model == ModelId::facts;
        if (is_of_call || !take_mark(spec, event)) model.apply(thread_, spec, event);
      });
  Frontier frontier = rounds.frontier();
  now = frontier.latest;
  model.settle(rounds, workers);
  marks.agree_on_labels(workers);
  take_fillings(workers);
  for (Row& row : rows_) row.stays.shorten();
  // What never ends has its steps at the last instant.
  if (rounds.has_ended()) frontier.time = now;
  queue.seal(frontier);
  if (rounds.has_ended()) finish(workers);
}

void StepMaker::finish(Workers& workers) {
  if (rounds.frontier().events == 0)
    throw Refusal("{} holds no events", run_.trace.folder.string());
  model.finish(workers);
  take_fillings(workers);
  queue.seal(rounds.frontier());
  const uint64_t early = workers.sum(early_arrivals_);
  if (early == 0 || !workers.is_first()) return;
  anomalies_.add(
      mpi::cause_of_early_arrivals(run_.trace),
      fmt::format("{} of the messages arrive before they are sent, so waits for them are too short",
                  early));
}

void StepMaker::renumber(Step& step) const {
  const auto to_common = [&](const auto& numbering, auto& id) {
    id = numbering.common(share_.worker, id);
  };
  const auto& sites = model.sites().numbers;
  std::visit(
      [&]<class Kind>(Kind& what) {
        if constexpr (std::is_base_of_v<Transfer, Kind>) {
          for (Message::End* end : {&what.message.send, &what.message.receive}) {
            if (end->site != no_site)
              end->site = sites.common(share_.worker_of(end->thread), end->site);
          }
        }
        if constexpr (requires { what.point; }) to_common(sites, what.point.site);
        if constexpr (requires { what.site; }) to_common(sites, what.site);
        if constexpr (requires { what.stack; }) to_common(model.sites().stacks, what.stack);
        if constexpr (requires { what.file; }) to_common(model.files(), what.file);
        if constexpr (std::is_same_v<Kind, step::Leave>)
          to_common(model.windows(), what.target.window);
        if constexpr (requires { what.label; }) to_common(marks.labels, what.label);
        if constexpr (std::is_same_v<Kind, task::Event>) {
          if (auto* made = std::get_if<task::Created>(&what)) to_common(marks.labels, made->type);
        }
      },
      step.what);
}

void StepMaker::fill(ThreadId thread, Token token, const auto& what) {
  if (share_.owns(thread)) return fill(token, what);
  fillings_.post(share_.worker_of(thread), {token, what});
}

void StepMaker::take_fillings(Workers& workers) {
  partners_.settle(
      [&](ThreadId thread) -> const Stays& { return rows_[thread].stays; },
      [&](ThreadId thread, Token token, const Step::What& what) { fill(thread, token, what); },
      workers);
  for (const auto& [token, what] : fillings_.deliver(workers)) fill(token, what);
}

void StepMaker::thread_begins(ThreadId thread, int64_t time) {
  rows_[thread].stays.begin_thread(time);
  queue.push(thread, now, step::ThreadBegins{});
}

void StepMaker::thread_ends(ThreadId thread, int64_t /*time*/) {
  end_poll(rows_[thread], false);
  rows_[thread].stays.end_loop();
  queue.push(thread, now, step::ThreadEnds{});
}

void StepMaker::recording(ProcessId process, int64_t /*time*/, bool is_on) {
  for (const ThreadId thread : run_.trace.threads_of(process))
    queue.push(thread, now, step::Recording{is_on});
}

void StepMaker::flush(ThreadId thread, int64_t time, bool begins) {
  const int64_t began = std::exchange(rows_[thread].flush_begin, time);
  if (begins) return queue.push(thread, time, step::FlushBegins{});
  queue.push(thread, time, step::Flush{began});
}

void StepMaker::sample(ThreadId thread, int64_t time, const event::Sample& sample) {
  queue.push(thread, time,
             Sample{.stack = model.stack_of(thread, sample),
                    .cpu_time = int64_t{sample.microseconds} * 1000});
}

void StepMaker::file_call_begins(ThreadId thread, int64_t time, const event::FileCall& call) {
  const Point point{function_of(Construct::open, call.operation), model.site_of(thread, call)};
  queue.push(thread, time, step::FileCallBegins{{point, model.file_of(thread, call), time}});
}

void StepMaker::gives_signal(const mpi::Call& call, const mpi::Signal& signal) {
  partners_.give(call, signal);
  queue.push(call.thread, now, step::Gives{{signal}});
}

void StepMaker::caller(const mpi::Call& /*call*/, int64_t /*time*/, int level, SiteId /*site*/) {
  extra_frames = std::max(extra_frames, level - 1);
}

void StepMaker::end_poll(Row& row, bool goes_on) {
  if (row.last_poll == no_token) return;
  queue.close(std::exchange(row.last_poll, no_token), [&](Step& step) {
    if (auto* leave = std::get_if<step::Leave>(&step.what)) leave->keeps_polling = goes_on;
  });
}

[[gnu::flatten]] void StepMaker::call_begins(mpi::Call& call) {
  Row& row = rows_[call.thread];
  end_poll(row, row.stays.enter(call));
  queue.push(call.thread, call.entry,
             step::Enter{{call.function, call.site}, call.visibility, call.is_outermost});
}

void StepMaker::failed_polls(const mpi::Call& call, int64_t time, const mpi::Polls& polls) {
  rows_[call.thread].stays.note_polls(polls);
  queue.push(call.thread, time, polls);
}

[[gnu::flatten]] void StepMaker::call_settled(const mpi::Call& call, const mpi::Details& details) {
  // A collective's bytes come with the collective.
  const auto own = [&](int64_t bytes) {
    return details.comm == unknown_comm ? std::max<int64_t>(bytes, 0) : 0;
  };
  const step::Leave leave{
      call.function,
      details.file,
      {details.window, details.target, details.target_process, details.is_exclusive},
      own(details.sent),
      own(details.received),
      call.is_outermost,
      call.exit == never};
  Row& row = rows_[call.thread];
  end_poll(row, false);
  if (!row.stays.leave(call, now)) return queue.push(call.thread, now, leave);
  row.last_poll = queue.open(call.thread, now, leave);
}

// Only the first probe of a message can have waited for it.
void StepMaker::probed(const mpi::Call& call, const mpi::Envelope& envelope) {
  const auto [probe, is_new] = probes_.try_emplace(envelope);
  if (is_new) probe->second = {reserve(call), call.entry};
}

void StepMaker::send_ends(Token token, const mpi::Call* call) {
  queue.push(call != nullptr ? call->thread : thread_, now, step::Sent{token + 1, call == nullptr});
}

// A side may have been served by any call of the other. Only the other's worker knows those.
Transfer StepMaker::transfer_of(const Message& message, Transfer::Side side, const mpi::Half& own,
                                const mpi::Half& other, bool needs_progress) const {
  Transfer transfer{message, Arrival::of(other.posted), {}, side};
  // The call that completes a send may not be known yet, unless it ends first.
  const bool is_later_send = transfer.sends() && own.completed.exit > other.completed.exit;
  const int64_t since = (is_later_send ? own.posted : own.completed).arrival;
  if (needs_progress && since >= 0 && !other.is_detached) {
    transfer.back = rows_[transfer.peer()].stays.return_for(
        std::max(since, other.posted.arrival), std::min(own.completed.exit, other.completed.exit));
  }
  return transfer;
}

void StepMaker::message(const mpi::Envelope& envelope, const mpi::Half& send,
                        const mpi::Half& receive) {
  const ThreadId sender = send.posted.thread, receiver = receive.completed.thread;
  const Message message{
      send.token + 1,
      std::max<int64_t>(send.bytes >= 0 ? send.bytes : receive.bytes, 0),
      envelope.comm,
      envelope.tag,
      {sender, send.posted.site, send.posted.entry},
      {receiver, receive.completed.site, receive.completed.exit},
      receive.posted.entry,
      send.posted.function,
      receive.posted.function,
      send.mode,
      is_paused(send.posted) && is_paused(receive.posted) && is_paused(receive.completed)};
  const bool needs_progress =
      mpi::edges_of({mpi::Flow::in, message.bytes, send.mode}).needed.needs_progress;
  if (share_.owns(needs_progress ? receiver : sender))
    fill(sender, send.token,
         step::Starts{transfer_of(message, Transfer::Side::send, send, receive, needs_progress)});
  if (share_.owns(needs_progress ? sender : receiver))
    fill(receiver, receive.token,
         step::Ends{transfer_of(message, Transfer::Side::receive, receive, send, needs_progress)});
  if (!share_.owns(receiver)) return;

  if (!is_paused(receive.completed) && receive.completed.exit < send.posted.entry)
    ++early_arrivals_;
  fill(receive.post_token, step::Starts{{message, {}, {}, Transfer::Side::receive}});
  if (probes_.empty()) return;
  const auto found = probes_.find(envelope);
  if (found == probes_.end() || found->second.entry > receive.posted.entry) return;
  fill(found->second.token,
       step::Ends{{message, Arrival::of(send.posted), {}, Transfer::Side::probe}});
  probes_.erase(found);
}

void StepMaker::unmatched(const mpi::Envelope& envelope, const mpi::Half& half, bool is_send,
                          mpi::Mismatch why) {
  const ProcessId process = run_.definitions.communicators.process_in(
      envelope.comm, is_send ? envelope.destination : envelope.source);
  const Message::End own{half.posted.thread, half.posted.site, half.posted.entry},
      other{process != no_process ? run_.trace.threads_of(process).first : no_thread};
  Transfer transfer{.message = {0, std::max<int64_t>(half.bytes, 0), envelope.comm, envelope.tag,
                                is_send ? own : other, is_send ? other : own},
                    .side = is_send ? Transfer::Side::send : Transfer::Side::receive};
  transfer.message.is_partner_dropped = why == mpi::Mismatch::partner_dropped;
  transfer.message.is_paused = transfer.message.is_partner_dropped && is_paused(half.posted) &&
                               (is_send || is_paused(half.completed));
  if (is_send) return fill(half.token, step::Starts{transfer});
  fill(half.post_token, step::Starts{transfer});
  fill(half.token, step::Ends{transfer});
  if (const auto found = probes_.find(envelope); found != probes_.end()) {
    dropped(found->second.token);
    probes_.erase(found);
  }
}

mpi::Token StepMaker::collective_ends(Token token, uint64_t start, const mpi::Participant& member) {
  if (token == no_token) return no_token;
  fill(token, step::Joins{Collective::of(member, start)});
  return reserve(member.completed);
}

void StepMaker::operation(const mpi::Operation& operation) {
  describe_members(operation, run_.definitions.communicators,
                   [&](const mpi::Participant& member, const Collective& part) {
                     fill(member.completed.thread, member.token, step::Joined{part});
                   });
}

}  // namespace weft
