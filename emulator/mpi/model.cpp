#include "emulator/mpi/model.hpp"

#include "emulator/workers/numbering_exchange.hpp"
#include "tracer/events/mpi_errors.hpp"

namespace weft::mpi {

Model::Model(const Run& run, const Share& share, Listener& listener, Anomalies& anomalies)
    : trace_(run.trace),
      share_(share),
      definitions_(run.definitions),
      has_definitions_(trace_.format == Format::weft),
      listener_(listener),
      sites_(trace_, definitions_.modules, anomalies),
      datatypes_(trace_),
      matcher_(trace_, share, definitions_.communicators, listener),
      operations_(trace_, share, definitions_.communicators, listener, anomalies),
      stacks_(share.threads),
      handles_(share.processes) {}

void Model::apply_rare(const EventSpec& spec, const Event& event) {
  const ThreadId thread = thread_;
  CallStack& stack = *stack_;
  if (spec.rule == Rule::HiddenExit) {
    if (stack.innermost == nullptr) has_seen_faults_ = true;
    if (stack.innermost != nullptr) leave(time_);
  } else if (spec.rule == Rule::HiddenEntry) {
    const auto hidden = load<event::HiddenEntry>(event.payload());
    const bool is_listed = hidden.function > 0 && hidden.function < function_limit;
    enter(is_listed ? static_cast<Function>(hidden.function) : Function::MPI_Unlisted_,
          hidden.paused != 0 ? Visibility::paused : Visibility::filtered, 0);
  } else if (spec.model == ModelId::definitions) {
    if (has_definitions_) apply_definition(spec.rule, event);
  } else if (spec.rule == Rule::Sample) {
    if (has_definitions_ && stack.depth == 0)
      listener_.sample(thread, time_, load<event::Sample>(event.payload()));
  } else if (spec.rule == Rule::OffCpu) {
    if (const int64_t ready = load<event::OffCpu>(event.payload()).ready; ready > 0)
      listener_.waits_for_cpu(thread, time_, ready * 1000);
  } else if (spec.model == ModelId::files) {
    if (has_definitions_) apply_file_event(spec.rule, event.payload());
  } else if (spec.model == ModelId::paths) {
    if (has_definitions_) sites_.define(thread, spec.rule, event.payload());
  } else if (spec.model == ModelId::checkpoint) {
    if (has_definitions_) apply_checkpoint_event(spec.rule, event.payload());
  } else if (spec.rule == Rule::ThreadExecute) {
    listener_.thread_begins(thread, time_);
  } else if (spec.rule == Rule::ThreadEnd && event.size > 0) {
    // Without a payload it is a runtime's, which calls may follow.
    // A call that the thread has gone on from without its exit was left by an error handler's jump.
    for (OpenCall& open : std::span(stack.calls).first(stack.depth))
      open.results.has_failed = open.results.has_failed || open.results.has_inner_calls;
    end_file_call({1, 0});
    listener_.thread_ends(thread, time_);
  } else if (event.code == format::flush_begin || event.code == format::flush_end) {
    listener_.flush(thread, time_, spec.rule == Rule::begin);
  } else if (spec.rule == Rule::unknown) {
    has_seen_faults_ = true;
  }
}

void Model::enter(Function function, Visibility visibility, uint64_t address) {
  constexpr size_t deepest = 512;
  CallStack& stack = *stack_;
  if (stack.is_in_file_call) [[unlikely]]
    end_file_call({1, 0});
  if (stack.depth == deepest) leave(time_);
  if (stack.innermost != nullptr) stack.innermost->results.has_inner_calls = true;
  if (stack.depth == stack.calls.size()) stack.calls.emplace_back();
  OpenCall& open = stack.calls[stack.depth++];
  stack.innermost = &open;
  open.call = {.thread = thread_,
               .function = function,
               .visibility = visibility,
               .is_outermost = visibility != Visibility::paused && stack.exact_depth++ == 0,
               .site = site_at(address, function),
               .entry = time_};
  open.requests_before = request_count_;
  listener_.call_begins(open.call);
}

[[gnu::flatten, gnu::noinline]] void Model::leave(int64_t time) {
  static constexpr Details none;
  CallStack& stack = *stack_;
  OpenCall& open = *stack.innermost;
  const Details& details = open.work != nullptr ? open.work->details : none;
  open.call.exit = time;
  if (open.call.visibility != Visibility::paused) --stack.exact_depth;
  listener_.call_ends(open.call, details, open.results.details.value_or(no_token));
  const bool keeps_work = take_results(open);
  listener_.call_settled(open.call, details);
  if (keeps_arguments_) tell_arguments(open);
  if (open.work != nullptr && !keeps_work) spare_works_.push_back(open.work);
  open.work = nullptr;
  open.results = {};
  open.awaited.clear();
  open.started.clear();
  open.endings.clear();
  stack.innermost = --stack.depth > 0 ? &open - 1 : nullptr;
}

Model::Work& Model::work_of(OpenCall& open) {
  if (open.work != nullptr) return *open.work;
  if (spare_works_.empty()) spare_works_.push_back(&works_.emplace_back());
  open.work = spare_works_.back();
  spare_works_.pop_back();
  // Copied, since compilers clear a large object with an instruction that is slow to start.
  *open.work = blank_work_;
  open.work->is_persistent = spec_of(open.call.function).kind == Kind::persistent;
  return *open.work;
}

void Model::begin_details(OpenCall& open) {
  if (!open.results.details) open.results.details = listener_.details_begin(open.call, time_);
}

// The common facts have a function of their own, which is small enough to be quick to enter.
void Model::apply_fact(Rule rule, Bytes payload, OpenCall& open) {
  switch (rule) {
    case Rule::Status:
      open.results.status = load<event::Status>(payload);
      return;
    case Rule::NewRequest:
      open.results.request = load<uint64_t>(payload);
      work_of(open);
      return;
    case Rule::Await:
      return open.awaited.push_back(load<uint64_t>(payload));
    case Rule::Completed:
    case Rule::Observed: {
      Ending& ending = open.endings.emplace_back();
      ending.rule = rule;
      ending.status = load<event::Completed>(payload);
      return;
    }
    case Rule::Send:
      return apply_send(load<event::Send>(payload), open);
    case Rule::Receive:
      return apply_receive(load<event::Receive>(payload), open);
    default:
      return apply_rare_fact(rule, payload, open);
  }
}

[[gnu::flatten, gnu::noinline]] void Model::apply_send(const event::Send& fact, OpenCall& open) {
  Work& work = work_of(open);
  work.send = side_of(fact);
  work.send.lane = std::exchange(work.number, 0);
  work.mode = semantics_of(open.call.function).send_mode;
  if (!work.is_persistent) start_send(work, open.call);
}

[[gnu::flatten, gnu::noinline]] void Model::apply_receive(const event::Receive& fact,
                                                          OpenCall& open) {
  Work& work = work_of(open);
  work.receive = side_of(fact);
  work.receive.lane = std::exchange(work.number, 0);
  if (!work.is_persistent) start_receive(work, open.call);
}

[[gnu::noinline]] void Model::apply_rare_fact(Rule rule, Bytes payload, OpenCall& open) {
  const auto first_field = load<uint64_t>(payload);
  switch (rule) {
    case Rule::Matched:
      open.results.message = first_field;
      return;
    case Rule::Failed:
      open.results.has_failed = true;
      return;
    case Rule::ErrorClass:
      open.results.failed_under_way =
          arises_under_way(find_error(load<event::ErrorClass>(payload).number));
      return;
    case Rule::Ready:
      if (Work* work = find_request(first_field, open))
        work->ready_partitions += load<event::Ready>(payload).partitions;
      return;
    case Rule::Free:
      if (kind_in(load<event::Free>(payload)) == Object::datatype)
        datatypes_.free(process_, first_field);
      return;
    case Rule::Start:
      return start_request(open, first_field);
    case Rule::AwaitList:
    case Rule::AwaitAlso:
    case Rule::AwaitNoMore:
      return change_awaited_list(rule, payload, open);
    case Rule::NewHandle:
      return move_request(open, load<event::NewHandle>(payload));
    case Rule::Cancel:
    case Rule::FreeRequest:
      return end_request(open, {rule, {first_field}});
    case Rule::Caller:
      return listener_.caller(open.call, time_, ++open.results.callers + 1,
                              sites_.find(process_, first_field));
    case Rule::FailedPolls: {
      const auto polls = load<event::FailedPolls>(payload);
      if (polls.function >= function_limit) return;
      const auto function = static_cast<Function>(polls.function);
      return listener_.failed_polls(open.call, time_,
                                    {function, site_at(polls.site, function), polls.count,
                                     polls.nanoseconds, static_cast<Gap>(polls.next_gap)});
    }
    case Rule::TypeNumber:
    case Rule::TypeBase:
    case Rule::TypeList:
    case Rule::TypeRun:
    case Rule::TypeBounds:
      datatypes_.apply(thread_, rule, payload, open.call.function);
      return;
    case Rule::Carried:
    case Rule::Numbered:
    case Rule::Followers:
    case Rule::EpochCount:
      return apply_carried_fact(rule, payload, open);
    case Rule::Succeeded:
    case Rule::Made:
      return;
    default:
      return apply_work(rule, payload, open);
  }
}

// The facts that say what the call sets going.
void Model::apply_work(Rule rule, Bytes payload, OpenCall& open) {
  Work& work = work_of(open);
  switch (rule) {
    case Rule::Paired:
      work.number = load<event::Paired>(payload).number;
      return;
    case Rule::Probe: {
      // A matched probe takes its message as a receive would. A plain one leaves it.
      const auto probe = load<event::Probe>(payload);
      work.probe = side_of(probe.comm, probe.peer, probe.tag);
      work.probe.lane = std::exchange(work.number, 0);
      if (open.call.function != Function::MPI_Mprobe_ &&
          open.call.function != Function::MPI_Improbe_)
        return;
      work.receive = work.probe;
      return start_receive(work, open.call);
    }
    case Rule::BlankStatus:
      work.has_blank_status = true;
      return;
    case Rule::Partitions:
      return partition(work, load<event::Partitions>(payload).partitions);
    case Rule::ReceiveMatched:
      return take_matched(work, load<event::ReceiveMatched>(payload));
    case Rule::Collective: {
      const auto fact = load<event::Collective>(payload);
      work.collective = membership(fact.comm);
      work.details.comm = work.collective.comm;
      work.details.root = fact.root;
      if (work.details.comm == unknown_comm) {
        has_met_unknown_comm_ = true;
        return begin_details(open);
      }
      work.details.operation = open.results.numbered ? uint64_t{open.results.numbered->operation}
                                                     : operations_.next_number(work.collective);
      const bool is_inter = definitions_.communicators.groups_of(work.details.comm).is_inter();
      work.details.slot = work.collective.slot;
      work.details.is_root = fact.root == (is_inter ? root_here : work.collective.slot);
      if (!work.is_persistent) {
        work.collective_token = listener_.collective_begins(open.call, time_);
      } else {
        work.starts = definitions_.communicators.dropped.count_of(
            work.details.comm, work.details.operation, work.details.slot);
      }
      return begin_details(open);
    }
    case Rule::UseWindow:
    case Rule::UseFile:
      return use_shared(rule, payload, open);
    case Rule::Partner:
      return add_partner(load<event::Partner>(payload), open);
    case Rule::ExclusiveLock:
      work.details.is_exclusive = true;
      return;
    case Rule::LastFence:
      work.details.is_last_fence = true;
      return;
    case Rule::Transfer:
      work.details.sent = load<event::Transfer>(payload).sent;
      work.details.received = load<event::Transfer>(payload).received;
      return;
    default:
      return;
  }
}

void Model::apply_definition(Rule rule, const Event& event) {
  const Bytes payload = event.payload();
  const auto handle = load<uint64_t>(payload);
  OpenCall* open = stack_->innermost;
  if (keeps_arguments_ && open != nullptr) note_definition(rule, event, *open);
  if (defines_communicator(event.code)) {
    const std::vector<Seat>& seats = definitions_.communicators.seats[thread_];
    const auto next = [&] {
      const size_t index = stack_->seats_taken++;
      return definitions_.communicators.membership_of(index < seats.size() ? seats[index] : Seat{});
    };
    handles().comms.bind(handle, next());
    if (rule == Rule::World) handles().comms.bind(load<event::World>(payload).self, next());
  } else if (rule == Rule::CommFree) {
    if (const auto left = handles().comms.free(load<event::CommFree>(payload)))
      operations_.forget(*left);
  } else if (rule == Rule::NewType || rule == Rule::TypeName) {
    const bool is_owned = datatypes_.apply(thread_, rule, payload,
                                           open != nullptr ? open->call.function : Function::none);
    if (is_owned && keeps_arguments_ && open != nullptr)
      open->arguments.made.push_back({Object::datatype, handle});
  } else if (rule == Rule::Predefined) {
    has_all_arguments_ = true;
    if (keeps_arguments_)
      handles().predefined[{kind_in(load<event::Predefined>(payload)), handle}] =
          &*predefined_names_.emplace(event::text_after<event::Predefined>(payload)).first;
  } else if (rule == Rule::ThreadLevel) {
    listener_.starts_mpi(thread_,
                         static_cast<ThreadLevel>(load<event::ThreadLevel>(payload).level));
  } else if (rule == Rule::Death) {
    listener_.dies(thread_, time_, load<event::Death>(payload));
  } else if (rule == Rule::Module) {
    sites_.load(process_, Module::of(payload));
  } else if (rule == Rule::Recording) {
    listener_.recording(process_, time_, load<event::Recording>(payload).on != 0);
  } else if ((rule == Rule::NewWindow || rule == Rule::NewFile) && open != nullptr) {
    define_shared(rule, payload, *open);
  }
}

void Model::settle(const Rounds& rounds, Workers& workers) {
  for (const ProcessId process : rounds.gone()) {
    matcher_.lose(process);
    operations_.lose(process);
  }
  matcher_.settle(rounds.frontier().time, workers);
  operations_.settle(workers);
  sites_.numbers.agree(workers);
  sites_.stacks.agree(workers);
  windows_.agree(workers);
  files_.agree(workers);
}

void Model::finish(Workers& workers) {
  for (const ThreadId thread : share_.threads) {
    turn_to(thread);
    has_seen_faults_ = has_seen_faults_ || stacks_[thread].depth > 0;
    while (stacks_[thread].depth > 0) leave(never);
  }
  matcher_.finish(workers);
  operations_.finish(workers);
}

}  // namespace weft::mpi
