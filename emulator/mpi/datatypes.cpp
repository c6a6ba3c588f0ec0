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

void Datatypes::apply(ThreadId thread, Rule rule, Bytes payload, Function call) {
  const ProcessId process = trace_.owner_of(thread);
  const auto first_field = load<uint64_t>(payload);
  if (rule == Rule::TypeNumber) {
    arguments_[thread].add(std::to_string(static_cast<int64_t>(first_field)));
  } else if (rule == Rule::TypeBase) {
    arguments_[thread].add((*this)[find(process, first_field)].label());
  } else if (rule == Rule::TypeList) {
    const auto list = load<event::TypeList>(payload);
    arguments_[thread].open_list(list.length, list.recorded);
  } else if (rule == Rule::TypeName) {
    Datatype named = (*this)[find(process, first_field)];
    named.name = event::text_after<event::TypeName>(payload);
    handles_[{process, first_field}] = intern(std::move(named));
  } else {
    define(thread, payload, call);
  }
}

void Datatypes::define(ThreadId thread, Bytes payload, Function call) {
  const auto made = load<event::NewType>(payload);
  const std::string arguments = std::exchange(arguments_[thread], {}).text;
  Datatype type{std::string(event::text_after<event::NewType>(payload)), "", made.size,
                made.extent};
  TypeId& id = handles_[{trace_.owner_of(thread), uint64_t{made.datatype}}];
  const Datatype& known = (*this)[id];
  // A commit or a query gives a handle that is mostly known already, and then better.
  const bool is_found =
      (arguments.empty() && type.name.empty()) || call == Function::MPI_Type_match_size_;
  if (is_found && known.size == type.size && known.extent == type.extent) return;
  if (!arguments.empty()) type.layout = fmt::format("{}({})", spec_of(call).name(), arguments);
  id = intern(std::move(type));
}

TypeId Datatypes::intern(Datatype type) {
  const auto [found, is_new] = ids_.try_emplace(std::move(type), all_.size());
  if (is_new) all_.push_back(&found->first);
  return found->second;
}

}  // namespace weft::mpi
