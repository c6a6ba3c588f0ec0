#include "emulator/mpi/model.hpp"

namespace weft::mpi {

Model::Model(const Trace& trace, const Definitions& definitions, Listener& listener,
             Anomalies& anomalies)
    : trace_(trace),
      definitions_(definitions),
      listener_(listener),
      sites_(definitions, anomalies),
      datatypes_(trace),
      matcher_(trace, listener),
      operations_(trace, definitions.communicators, listener, anomalies),
      calls_(trace.threads.size()),
      memberships_taken_(trace.threads.size()),
      handles_(trace.processes.size()) {}

void Model::apply(uint32_t thread, const Event& event) {
  const EventSpec& spec = catalog_.find(event.code);
  thread_ = thread;
  process_ = trace_.threads[thread].process;
  time_ = event.time;
  if (spec.model == ModelId::facts) {
    if (!calls_[thread].empty()) apply_fact(spec.rule, event.payload(), calls_[thread].back());
  } else if (spec.model == ModelId::mpi && spec.rule == Rule::begin) {
    enter(static_cast<Function>(spec.value), Visibility::shown, load<uint64_t>(event.payload()));
  } else if (spec.model == ModelId::mpi || spec.rule == Rule::HiddenExit) {
    if (!calls_[thread].empty()) leave(time_);
  } else if (spec.rule == Rule::HiddenEntry) {
    const auto hidden = load<event::HiddenEntry>(event.payload());
    const bool is_listed = hidden.function > 0 && hidden.function < function_limit;
    enter(is_listed ? static_cast<Function>(hidden.function) : Function::MPI_Unlisted_,
          hidden.paused != 0 ? Visibility::paused : Visibility::filtered, 0);
  } else if (spec.model == ModelId::definitions) {
    apply_definition(spec.rule, event);
  } else if (spec.rule == Rule::ThreadExecute) {
    listener_.thread_begins(thread, time_);
  } else if (spec.rule == Rule::ThreadEnd &&
             event.size > 0) {  // Not a runtime's, which calls may follow.
    // A call that the thread has gone on from without its exit was left by an error handler's jump.
    for (OpenCall& open : calls_[thread]) open.has_failed = open.has_failed || open.has_inner_calls;
    listener_.thread_ends(thread, time_);
  } else if (event.code == code_of("OF[") || event.code == code_of("OF]")) {
    listener_.flush(thread, time_, spec.rule == Rule::begin);
  }
}

void Model::enter(Function function, Visibility visibility, uint64_t address) {
  constexpr size_t deepest = 512;
  if (calls_[thread_].size() == deepest) leave(time_);
  if (!calls_[thread_].empty()) calls_[thread_].back().has_inner_calls = true;
  OpenCall& open = calls_[thread_].emplace_back();
  open.call = {thread_, function, visibility, site_at(address), time_};
  open.requests_before = request_count_;
  open.work.is_persistent = spec_of(function).kind == Kind::persistent;
  listener_.call_begins(open.call);
}

void Model::leave(int64_t time) {
  OpenCall& open = calls_[thread_].back();
  open.call.exit = time;
  listener_.call_ends(open.call, open.work.details);
  settle(open);
  listener_.call_settled(open.call, open.work.details);
  calls_[thread_].pop_back();
}

void Model::begin_details(OpenCall& open) {
  if (!std::exchange(open.has_details, true)) listener_.details_begin(open.call, time_);
}

void Model::apply_fact(Rule rule, Bytes payload, OpenCall& open) {
  Work& work = open.work;
  const auto first_field = load<uint64_t>(payload);
  switch (rule) {
    case Rule::Paired:
      work.number = load<event::Paired>(payload).number;
      return;
    case Rule::Send:
      work.send = side_of(load<event::Send>(payload));
      work.send.lane = std::exchange(work.number, 0);
      work.mode = semantics_of(open.call.function).send_mode;
      if (!work.is_persistent) start_send(work, open.call);
      return;
    case Rule::Receive:
      work.receive = side_of(load<event::Receive>(payload));
      work.receive.lane = std::exchange(work.number, 0);
      if (!work.is_persistent) start_receive(work, open.call);
      return;
    case Rule::Probe: {
      // A matched probe takes its message as a receive would. A plain one leaves it.
      const auto probe = load<event::Probe>(payload);
      open.probe = side_of(probe.comm, probe.peer, probe.tag);
      open.probe.lane = std::exchange(work.number, 0);
      if (open.call.function != Function::MPI_Mprobe_ &&
          open.call.function != Function::MPI_Improbe_)
        return;
      work.receive = open.probe;
      return start_receive(work, open.call);
    }
    case Rule::BlankStatus:
      work.has_blank_status = true;
      return;
    case Rule::Partitions:
      return partition(work, load<event::Partitions>(payload).partitions);
    case Rule::ReceiveMatched:
      return take_matched(open, load<event::ReceiveMatched>(payload));
    case Rule::Status:
      open.status = load<event::Status>(payload);
      return;
    case Rule::Matched:
      open.message = first_field;
      return;
    case Rule::NewRequest:
      open.request = first_field;
      return;
    case Rule::Failed:
      open.has_failed = true;
      return;
    case Rule::Start:
      return start_request(open, first_field);
    case Rule::Await:
      return open.awaited.push_back(first_field);
    case Rule::Completed:
    case Rule::Observed:
      return open.endings.push_back({rule, load<event::Completed>(payload)});
    case Rule::Cancel:
    case Rule::FreeRequest:
      return end_request(open, {rule, {first_field}});
    case Rule::Collective: {
      const auto fact = load<event::Collective>(payload);
      work.collective = membership(fact.comm);
      work.details.comm = work.collective.comm;
      work.details.root = fact.root;
      if (work.details.comm == unknown_comm) return begin_details(open);
      work.details.operation = operations_.next_number(work.collective);
      const bool is_inter = definitions_.communicators.all[work.details.comm].is_inter();
      work.details.slot = work.collective.slot;
      work.details.is_root = fact.root == (is_inter ? root_here : work.collective.slot);
      if (!work.is_persistent)
        work.collective_token = listener_.collective_begins(open.call, time_);
      return begin_details(open);
    }
    case Rule::UseWindow:
      work.details.window = handles().windows[first_field];
      work.details.target = load<event::UseWindow>(payload).target;
      return begin_details(open);
    case Rule::UseFile:
      work.details.file = handles().files[first_field];
      return begin_details(open);
    case Rule::Transfer:
      work.details.sent = load<event::Transfer>(payload).sent;
      work.details.received = load<event::Transfer>(payload).received;
      return;
    case Rule::Caller:
      return listener_.caller(open.call, time_, ++open.callers + 1,
                              sites_.find(process_, first_field));
    case Rule::FailedPolls: {
      const auto polls = load<event::FailedPolls>(payload);
      if (polls.function >= function_limit) return;
      return listener_.failed_polls(open.call, time_,
                                    {static_cast<Function>(polls.function), site_at(polls.site),
                                     polls.count, polls.nanoseconds});
    }
    case Rule::TypeNumber:
    case Rule::TypeBase:
    case Rule::TypeList:
      return datatypes_.apply(thread_, rule, payload, open.call.function);
    default:
      return;
  }
}

void Model::apply_definition(Rule rule, const Event& event) {
  const Bytes payload = event.payload();
  const auto handle = load<uint64_t>(payload);
  OpenCall* open = calls_[thread_].empty() ? nullptr : &calls_[thread_].back();
  if (defines_communicator(event.code)) {
    const std::vector<Membership>& resolved = definitions_.communicators.memberships[thread_];
    const auto next = [&] {
      const size_t index = memberships_taken_[thread_]++;
      return index < resolved.size() ? resolved[index] : Membership{};
    };
    handles().comms.bind(handle, next());
    if (rule == Rule::World) handles().comms.bind(load<event::World>(payload).self, next());
  } else if (rule == Rule::CommFree) {
    handles().comms.free(load<event::CommFree>(payload));
  } else if (rule == Rule::NewType || rule == Rule::TypeName) {
    datatypes_.apply(thread_, rule, payload,
                     open != nullptr ? open->call.function : Function::none);
  } else if (rule == Rule::Module) {
    sites_.load(process_, Module::of(payload));
  } else if (rule == Rule::Recording) {
    listener_.recording(process_, time_, load<event::Recording>(payload).on != 0);
  } else if (rule == Rule::NewWindow && open != nullptr) {
    Details& details = open->work.details;
    const auto [id, is_new] =
        window_ids_.try_emplace({details.comm, details.operation}, windows_.size());
    if (is_new)
      windows_.push_back(fmt::format("window {} on {}", windows_.size(),
                                     definitions_.communicators.label(details.comm)));
    handles().windows[handle] = details.window = id->second;
  } else if (rule == Rule::NewFile && open != nullptr) {
    const auto [id, is_new] = file_ids_.try_emplace(
        std::string(event::text_after<event::NewFile>(payload)), files_.size());
    if (is_new) files_.push_back(id->first);
    handles().files[handle] = open->work.details.file = id->second;
  }
}

void Model::finish() {
  for (thread_ = 0; thread_ < calls_.size(); ++thread_) {
    process_ = trace_.threads[thread_].process;
    while (!calls_[thread_].empty()) leave(never);
  }
  matcher_.finish();
  operations_.finish();
}

}  // namespace weft::mpi
