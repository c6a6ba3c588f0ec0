#include "emulator/mpi/datatypes.hpp"

#include "tracer/events/payloads.hpp"

namespace weft::mpi {

Datatypes::Datatypes(const Trace& trace) : trace_(trace), arguments_(trace.threads.size()) {
  intern({});
}

void Datatypes::Arguments::add(const std::string& item) {
  constexpr size_t longest = 2000;  // Nested layouts could otherwise grow exponentially.
  text += text.empty() || text.ends_with('[') ? "" : ", ";
  text += text.size() + item.size() <= longest ? item : "...";
  if (items_to_come > 0 && --items_to_come == 0) {
    text += items_left_out > 0 ? fmt::format(" and {} more]", items_left_out) : "]";
  }
}

void Datatypes::Arguments::open_list(int64_t length, int64_t recorded) {
  text += fmt::format("{}[{}", text.empty() ? "" : ", ", recorded > 0 ? "" : "]");
  items_to_come = recorded;
  items_left_out = length - recorded;
}

bool Datatypes::apply(ThreadId thread, Rule rule, Bytes payload, Function call) {
  const ProcessId process = trace_.owner_of(thread);
  const auto first_field = load<uint64_t>(payload);
  if (rule == Rule::TypeNumber) {
    arguments_[thread].add(std::to_string(static_cast<int64_t>(first_field)));
  } else if (rule == Rule::TypeBase) {
    arguments_[thread].add((*this)[find(process, first_field)].label());
    arguments_[thread].base = first_field;
  } else if (rule == Rule::TypeRun) {
    arguments_[thread].blocks.push_back(
        (*this)[find(process, first_field)].signature.times(load<event::TypeRun>(payload).count));
  } else if (rule == Rule::TypeBounds) {
    const auto bounds = load<event::TypeBounds>(payload);
    arguments_[thread].bounds.emplace(int64_t{bounds.begin}, bounds.begin + bounds.length);
  } else if (rule == Rule::TypeList) {
    const auto list = load<event::TypeList>(payload);
    arguments_[thread].open_list(list.length, list.recorded);
  } else if (rule == Rule::TypeName) {
    Datatype named = (*this)[find(process, first_field)];
    named.name = event::text_after<event::TypeName>(payload);
    handles_[{process, first_field}].id = intern(std::move(named));
  } else {
    return define(thread, payload, call);
  }
  return false;
}

// Any constructor but a struct's repeats one type.
Signature Datatypes::signature_of(const Arguments& arguments, ProcessId process, int64_t size,
                                  Function call) {
  if (base_name(call).ends_with("struct"))
    return arguments.blocks.empty() && size != 0 ? Signature{}
                                                 : signatures_.of_struct(arguments.blocks);
  const Datatype& base = (*this)[find(process, arguments.base)];
  return base.signature.times(base.size > 0 ? size / base.size : 0);
}

bool Datatypes::define(ThreadId thread, Bytes payload, Function call) {
  const ProcessId process = trace_.owner_of(thread);
  const auto made = load<event::NewType>(payload);
  const Arguments arguments = std::exchange(arguments_[thread], {});
  Datatype type{std::string(event::text_after<event::NewType>(payload)), "", made.size,
                made.extent};
  // The types of Fortran's kinds have no name, and are predefined all the same.
  const bool is_of_a_kind =
      call == Function::MPI_Type_match_size_ ||
      (call != Function::none && base_name(call).starts_with("Type_create_f90"));
  const bool is_built = !arguments.text.empty() && !is_of_a_kind && call != Function::none;
  const bool is_committed = !is_built || (call == Function::MPI_Type_dup_ &&
                                          standing_of(process, arguments.base) == Standing::usable);
  if (is_built) {
    type.signature = signature_of(arguments, process, type.size, call);
    type.bounds = arguments.bounds;
  } else if (!type.name.empty()) {
    type.signature = signatures_.of_predefined(type.name, type.size);
    type.bounds.emplace(0, type.size);
  }
  Entry& entry = handles_[{process, uint64_t{made.datatype}}];
  const Datatype& known = (*this)[entry.id];
  // A commit or a query gives a handle that is mostly known already, and then better.
  const bool is_found =
      (arguments.text.empty() && type.name.empty()) || call == Function::MPI_Type_match_size_;
  const bool is_commit = call == Function::MPI_Type_commit_;
  if (is_found && entry.references > 0 && known.size == type.size && known.extent == type.extent) {
    entry.is_committed = entry.is_committed || is_commit;
    if (is_commit || entry.is_predefined) return false;
    ++entry.references;
    return true;
  }
  const bool is_predefined = !type.name.empty() || is_of_a_kind;
  if (!arguments.text.empty())
    type.layout = fmt::format("{}({})", spec_of(call).name(), arguments.text);
  entry = {intern(std::move(type)), 1, is_committed, is_predefined};
  return !is_predefined && !is_commit;
}

void Datatypes::free(ProcessId process, uint64_t handle) {
  const auto found = handles_.find({process, handle});
  if (found != handles_.end() && !found->second.is_predefined && found->second.references > 0)
    --found->second.references;
}

Standing Datatypes::standing_of(ProcessId process, uint64_t handle) const {
  const auto found = handles_.find({process, handle});
  if (found == handles_.end()) return Standing::usable;
  return found->second.references == 0 ? Standing::freed
         : found->second.is_committed  ? Standing::usable
                                       : Standing::uncommitted;
}

TypeId Datatypes::intern(Datatype type) {
  const auto [found, is_new] = ids_.try_emplace(std::move(type), all_.size());
  if (is_new) all_.push_back(&found->first);
  return found->second;
}

}  // namespace weft::mpi
