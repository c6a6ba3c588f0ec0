// The model's part that follows windows, files and the neighbours of a topology.
#include "emulator/mpi/model.hpp"

namespace weft::mpi {

void Model::define_shared(Rule rule, Bytes payload, OpenCall& open) {
  Work& work = work_of(open);
  Details& details = work.details;
  const bool is_window = rule == Rule::NewWindow;
  if (is_window) {
    details.window = windows_.add(std::pair(details.comm, details.operation));
  } else {
    details.file = files_.add(std::string(event::text_after<event::NewFile>(payload)));
  }
  (is_window ? handles().windows : handles().files)[load<uint64_t>(payload)] = {
      is_window ? details.window : uint32_t{details.file}, work.collective, details.operation,
      definitions_.communicators.dropped.count_of(details.comm, details.operation, details.slot),
      Epochs(id_of_operation(details.comm, details.operation), process_)};
}

void Model::use_shared(Rule rule, Bytes payload, OpenCall& open) {
  Work& work = work_of(open);
  Details& details = work.details;
  const bool is_window = rule == Rule::UseWindow;
  Shared& shared = (is_window ? handles().windows : handles().files)[load<uint64_t>(payload)];
  if (is_window) {
    details.window = shared.number;
    details.target = load<event::UseWindow>(payload).target;
    details.target_process =
        definitions_.communicators.process_in(shared.member.comm, details.target);
  } else {
    details.file = FileId{shared.number};
  }
  if (shared.member.comm != unknown_comm) {
    open.results.shared = &shared;
    if (is_window) shared.epochs.begin(open.call, details, listener_);
    if (semantics_of(open.call.function).joins_its_handle) {
      work.collective = shared.member;
      work.starts =
          open.results.numbered ? uint64_t{open.results.numbered->start} : ++shared.starts;
      shared.last_collective = open.call;
      details.comm = shared.member.comm;
      details.slot = shared.member.slot;
      details.operation = shared.operation;
      work.collective_token = listener_.collective_begins(open.call, time_);
    }
  }
  begin_details(open);
}

void Model::add_partner(const event::Partner& fact, OpenCall& open) {
  Work& work = work_of(open);
  Shared* window = open.results.shared;
  const ProcessId partner = definitions_.communicators.process_in(
      window != nullptr ? window->member.comm : work.details.comm, fact.peer);
  if (partner == no_process || partner == process_) return;
  const bool is_needed = fact.is_needed != 0;
  if (window != nullptr)
    return window->epochs.add_partner(open.call, partner, is_needed, listener_);
  if (!std::exchange(work.has_neighbours, true)) neighbours_[&work].clear();
  if (!neighbours_[&work].emplace(is_needed, partner).second || is_needed || work.is_persistent)
    return;
  listener_.gives_signal(open.call, neighbours_signal(work, partner, false));
}

Signal Model::neighbours_signal(const Work& work, ProcessId neighbour, bool is_needed) const {
  return {
      signal_id(Flow::neighbour, id_of_operation(work.details.comm, work.details.operation),
                work.starts, is_needed ? neighbour : process_, is_needed ? process_ : neighbour),
      Flow::neighbour, neighbour};
}

[[gnu::noinline]] void Model::tell_of_neighbours(const Work& work, const Call& call,
                                                 bool are_needed) {
  for (const auto& [is_source, neighbour] : neighbours_[&work]) {
    if (is_source && are_needed)
      listener_.needs_signal(call, neighbours_signal(work, neighbour, true));
    if (!is_source && !are_needed)
      listener_.gives_signal(call, neighbours_signal(work, neighbour, false));
  }
}

// A program may make files without end.
void Model::apply_file_event(Rule rule, Bytes payload) {
  constexpr size_t max_names = 10'000;
  if (rule == Rule::FileName) {
    if (handles().file_names.size() < max_names)
      handles().file_names.try_emplace(
          load<uint64_t>(payload),
          NamedFile{std::string(event::text_after<event::FileName>(payload))});
    return;
  }
  end_file_call(rule == Rule::FileCallEnds ? load<event::FileCallEnds>(payload)
                                           : event::FileCallEnds{1, 0});
  const auto call = load<event::FileCall>(payload);
  if (rule != Rule::FileCall || stack_->depth > 0 ||
      call.operation > static_cast<uint32_t>(event::FileOperation::rename))
    return;
  stack_->is_in_file_call = true;
  listener_.file_call_begins(thread_, time_, call);
}

// A call that a signal handler or a cancellation has left ends with the thread's next.
void Model::end_file_call(const event::FileCallEnds& calls) {
  if (std::exchange(stack_->is_in_file_call, false))
    listener_.file_call_ends(thread_, time_, calls);
}

FileId Model::file_of(ThreadId thread, const event::FileCall& call) {
  auto& names = handles_[trace_.owner_of(thread)].file_names;
  const auto named = names.find(uint64_t{call.file});
  if (named == names.end()) return files_.add(std::string("(other files)"));
  if (named->second.id == no_file) named->second.id = files_.add(named->second.name);
  return named->second.id;
}

}  // namespace weft::mpi
