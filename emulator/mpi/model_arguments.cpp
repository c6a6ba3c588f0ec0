// The model's part that keeps each call's arguments, for a listener that has asked for them.
#include "emulator/mpi/model.hpp"

namespace weft::mpi {

std::optional<std::string_view> Model::predefined_name(Object kind, uint64_t handle) {
  const auto found = handles().predefined.find({kind, handle});
  if (found == handles().predefined.end()) return std::nullopt;
  return *found->second;
}

bool Model::is_null(Object kind, uint64_t handle) {
  return handle == 0 || predefined_name(kind, handle).value_or("").ends_with("_NULL");
}

Amount Model::amount_of(uint64_t datatype, int64_t count) {
  return {datatypes_.find(process_, datatype), count,
          is_null(Object::datatype, datatype) ? Standing::null
                                              : datatypes_.standing_of(process_, datatype)};
}

void Model::note_object(Object kind, uint64_t handle, Arguments& arguments) {
  arguments.object = kind;
  arguments.is_null = is_null(kind, handle);
  if (kind == Object::communicator) {
    arguments.member = membership(handle);
    return;
  }
  const auto& all = kind == Object::window ? handles().windows : handles().files;
  if (const auto found = all.find(handle); found != all.end())
    arguments.member = found->second.member;
}

// After the fact has had its other effects.
void Model::note_argument(Rule rule, Bytes payload, OpenCall& open) {
  Arguments& arguments = open.arguments;
  const auto first_field = load<uint64_t>(payload);
  const auto end_of = [&](const auto& fact) {
    note_object(Object::communicator, fact.comm, arguments);
    return End{fact.peer, fact.tag, amount_of(fact.datatype, fact.count)};
  };
  switch (rule) {
    case Rule::Send:
      arguments.send = end_of(load<event::Send>(payload));
      return;
    case Rule::Receive:
      arguments.receive = end_of(load<event::Receive>(payload));
      return;
    case Rule::Probe:
      arguments.receive = End{load<event::Probe>(payload).peer, load<event::Probe>(payload).tag};
      return note_object(Object::communicator, first_field, arguments);
    case Rule::Collective:
      return note_object(Object::communicator, first_field, arguments);
    case Rule::UseFile:
    case Rule::UseWindow:
      note_object(rule == Rule::UseFile ? Object::file : Object::window, first_field, arguments);
      arguments.start = open.work->starts;
      if (rule == Rule::UseWindow && open.results.shared != nullptr)
        open.results.shared->epochs.judge(open.call, open.work->details, arguments);
      return;
    case Rule::Amount: {
      const auto fact = load<event::Amount>(payload);
      if (fact.direction < arguments.amounts.size())
        arguments.amounts[fact.direction] = amount_of(fact.datatype, fact.count);
      return;
    }
    case Rule::Shares: {
      const auto fact = load<event::Shares>(payload);
      return arguments.shares.push_back(
          {fact.count != 0 ? amount_of(fact.datatype, fact.count) : Amount{},
           fact.direction == 0 ? Direction::out : Direction::in, fact.by_rank, fact.by_weight});
    }
    case Rule::Partner:
      return arguments.partners.push_back(load<event::Partner>(payload));
    case Rule::Operator:
      arguments.reduction = first_field == 0
                                ? "MPI_OP_NULL"
                                : predefined_name(Object::reduction, first_field).value_or("");
      return;
    case Rule::NullOrigin: {
      const auto& bounds = datatypes_[datatypes_.find(process_, first_field)].bounds;
      arguments.has_null_origin =
          arguments.has_null_origin || (bounds && bounds->first == 0 && bounds->second > 0);
      return;
    }
    case Rule::Negative:
      arguments.negative = load<event::Negative>(payload);
      return;
    case Rule::Leaders: {
      const auto fact = load<event::Leaders>(payload);
      arguments.leaders = Leaders{membership(fact.via), fact.leader, fact.remote_leader, fact.tag};
      return;
    }
    case Rule::Members:
      if (first_field != 0) note_object(Object::communicator, first_field, arguments);
      return arguments.members.push_back(load<event::Members>(payload));
    case Rule::WindowMemory: {
      const Details& made = open.work->details;
      arguments.memory = memories_[{made.comm, made.operation, made.slot}] =
          load<event::WindowMemory>(payload);
      return;
    }
    case Rule::Displacement:
      arguments.displacement = int64_t{load<event::Displacement>(payload).units};
      return;
    case Rule::Made:
      return arguments.made.push_back({kind_in(load<event::Made>(payload)), first_field});
    case Rule::Free:
      arguments.freed = Handle{kind_in(load<event::Free>(payload)), first_field};
      if (arguments.freed->kind == Object::communicator)
        note_object(Object::communicator, first_field, arguments);
      return;
    case Rule::Failed:
      arguments.error_class = 0;
      arguments.is_abandoned = load<event::Failed>(payload).error == abandoned;
      return;
    case Rule::ErrorClass:
      arguments.error_class = uint32_t{load<event::ErrorClass>(payload).number};
      return;
    default:
      return;
  }
}

std::optional<event::WindowMemory> Model::memory_at(const Details& access) const {
  const auto& [comm, operation] = windows_.own(access.window);
  const auto found = memories_.find({comm, operation, access.target});
  return found != memories_.end() ? std::optional(found->second) : std::nullopt;
}

void Model::note_definition(Rule rule, const Event& event, OpenCall& open) {
  const auto handle = load<uint64_t>(event.payload());
  const bool is_given = rule == Rule::World || rule == Rule::CommParent;
  if (defines_communicator(event.code) && !is_given && handle != 0)
    open.arguments.made.push_back({Object::communicator, handle});
  if (rule == Rule::NewWindow) open.arguments.made.push_back({Object::window, handle});
  if (rule == Rule::NewFile) open.arguments.made.push_back({Object::file, handle});
}

DescribedCall Model::describe(const OpenCall& open) {
  DescribedCall described{open.call, open.work != nullptr ? open.work->details : Details{},
                          open.arguments};
  described.arguments.has_inner_calls = open.results.has_inner_calls;
  return described;
}

std::optional<DescribedCall> Model::describe_innermost(ThreadId thread) const {
  const OpenCall* open = stacks_[thread].innermost;
  return open != nullptr ? std::optional(describe(*open)) : std::nullopt;
}

[[gnu::noinline]] void Model::tell_arguments(OpenCall& open) {
  open.arguments.has_inner_calls = open.results.has_inner_calls;
  listener_.described({open.call, open.work != nullptr ? open.work->details : Details{},
                       std::move(open.arguments)});
  std::destroy_at(&open.arguments);  // An assignment would go through each list.
  std::construct_at(&open.arguments);
}

}  // namespace weft::mpi
