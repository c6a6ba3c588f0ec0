#include "tracer/ledger/objects.hpp"

#include "tracer/events/mpi_constants.hpp"

namespace weft::ledger {

Objects::Objects() {
  for (size_t id = 1; id < mpi::function_limit; ++id) {
    const auto function = static_cast<Function>(id);
    const mpi::Family family = mpi::spec_of(function).family;
    joins_its_handle_[id] = (family == mpi::Family::io || family == mpi::Family::one_sided) &&
                            mpi::joins_its_handle(function);
  }
}

template <class Object>
Object* Objects::make(const Origin& at) {
  auto* object = static_cast<Object*>(all_.emplace_back(std::make_unique<Object>()).get());
  object->origin = at;
  return object;
}

Comm* Objects::add_comm(const Origin& at, uint64_t handle) {
  Comm* comm = all_comms_.emplace_back(make<Comm>(at));
  comm->handle = handle;
  comm->needs.resize(2);
  if (handle != 0) comms_[handle] = comm;
  return comm;
}

void Objects::add_made(const Origin& at, const format::Record& record, Comm* parent,
                       Comm::Way* way) {
  Comm* comm = add_comm(at, load<uint64_t>(record.payload));
  comm->needs.push_back(parent);
  if (way != nullptr) {
    comm->records.add(event::CommOrdinal{way->count++});
    way->last = comm;
  }
  comm->records.add(record);
}

void Objects::define(const Origin& at, const format::Record& record) {
  const auto handle = load<uint64_t>(record.payload);
  const auto as_it_is = [&] {
    auto* carried = make<Carried>(at);
    carried->records.add(record);
    return carried;
  };
  Comm* parent = comm(load<event::CommCopy>(record.payload).parent);
  Comm::Way* as_child = parent != nullptr ? &parent->children : nullptr;
  switch (record.code) {
    case event::World::code:
      lasting_.push_back(as_it_is());
      add_comm(at, handle);
      add_comm(at, load<event::World>(record.payload).self);
      return;
    case event::CommCopy::code:
    case event::CommPart::code:
      return add_made(at, record, parent, as_child);
    case event::CommOfGroup::code: {
      const auto made = load<event::CommOfGroup>(record.payload);
      const uint64_t own = made.members, remote = made.remote_members;
      auto& ways = parent != nullptr ? parent->groups : groups_without_parent_;
      return add_made(at, record, parent,
                      &ways[{made.tag, std::min(own, remote), std::max(own, remote)}]);
    }
    // Only their leaders know how these are counted, so all stay.
    case event::CommBridge::code:
      add_made(at, record, parent, as_child);
      all_.back()->needs.push_back(comm(load<event::CommBridge>(record.payload).via));
      return lasting_.push_back(all_.back().get());
    case event::CommParent::code:
      add_made(at, record, nullptr, nullptr);
      return lasting_.push_back(all_.back().get());
    case event::CommName::code:
      if (Comm* named = comm(handle)) named->needs[Comm::name] = as_it_is();
      return;
    case event::CommFree::code:
      if (Comm* freed = comm(handle)) {
        const bool is_done = load<event::CommFree>(record.payload).done != 0;
        freed->is_freed = is_done && freed->is_going;
        freed->is_going = !is_done;
        Carried*& freeing = freed->needs[Comm::freeing];
        if (!freed->is_freed || freeing != nullptr) return;
        // It may still be carried, and MPI may give its handle to one that goes unrecorded.
        freeing = make<Carried>(at);
        freeing->records.add(event::CommFree{handle, 0}).add(record);
      }
      return;
    case event::TypeName::code:
      if (Type* named = type(handle)) named->needs[Type::name] = as_it_is();
      return;
    case event::NewType::code:
      return define_type(at, {}, record);
    default:
      return lasting_.push_back(as_it_is());
  }
}

void Objects::define_type(const Origin& call, const Facts& facts, const format::Record& record) {
  const auto made = load<event::NewType>(record.payload);
  const bool is_built = facts.has<event::TypeNumber, event::TypeBase, event::TypeList>();
  const bool has_name = !event::text_after<event::NewType>(record.payload).empty();
  Type* known = type(made.datatype);
  if (!is_built && !has_name && known != nullptr && known->references > 0 &&
      known->size == made.size) {
    if (known->is_predefined) return;
    auto* found = make<Carried>(call.at_entry());
    found->records.add(record);
    if (call.function == Function::MPI_Type_commit_) {
      known->needs[Type::commit] = found;
    } else {
      known->needs.push_back(found);
      ++known->references;
    }
    return;
  }
  auto* fresh = make<Type>(call.at_entry());
  fresh->size = made.size;
  fresh->is_predefined = has_name;
  fresh->needs.resize(2);
  facts.each<event::TypeBase>([&](auto base) { fresh->needs.push_back(type(base.datatype)); });
  facts.each<event::TypeRun>([&](auto run) { fresh->needs.push_back(type(run.datatype)); });
  if (is_built) {
    fresh->records.append(facts.records());
  } else {
    fresh->records.add(record);
  }
  types_[made.datatype] = fresh;
}

void Objects::take_datatypes(const Origin& call, const Facts& facts) {
  for_each_record(facts.records(), [&](const format::Record& record) {
    if (record.code == event::NewType::code) define_type(call, facts, record);
  });
}

void Objects::free(const event::Free& fact) {
  const auto kind = static_cast<mpi::Object>(fact.kind);
  if (kind == mpi::Object::window) windows_[fact.handle] = nullptr;
  if (kind == mpi::Object::file) files_[fact.handle] = nullptr;
  Type* freed = kind == mpi::Object::datatype ? type(fact.handle) : nullptr;
  if (freed != nullptr && !freed->is_predefined && freed->references > 0 && --freed->references > 0)
    freed->needs.pop_back();
}

void Objects::add_shared(const Origin& call, const Facts& facts, const Part& part) {
  for_each_record(facts.records(), [&](const format::Record& record) {
    if (record.code != event::NewWindow::code && record.code != event::NewFile::code) return;
    auto* shared = make<Shared>({call.thread});
    shared->handle = load<uint64_t>(record.payload);
    shared->made = part;
    shared->making = {call.at_entry(), Records(facts.records())};
    (record.code == event::NewWindow::code ? windows_ : files_)[shared->handle] = shared;
  });
}

Part Objects::use(Shared& shared, const Origin& call, const Facts& facts) {
  using enum Function;
  const auto keep = [&](KeptCall& kept) {
    kept.origin = call.at_entry();
    kept.facts.assign(facts.records());
    kept.start = shared.starts;
  };
  const auto end_epoch = [&](KeptCall& opened) {
    if (std::exchange(opened.origin.function, none) == none) return;
    for_each_record(opened.facts.bytes(), [&](const format::Record& record) {
      const auto partner = load<event::Partner>(record.payload);
      if (record.code == partner.code)
        ++shared.epochs[{int32_t{partner.peer}, uint32_t{partner.is_needed}}];
    });
  };
  const int32_t target =
      facts.has<event::UseWindow>() ? facts.get<event::UseWindow>().target : mpi::no_peer;
  const Function function = call.function;
  if (function == MPI_Win_lock_ || function == MPI_Win_lock_all_) keep(shared.locks[target]);
  if (function == MPI_Win_unlock_ || function == MPI_Win_unlock_all_)
    shared.locks[target].origin.function = none;
  if (function == MPI_Win_start_) keep(shared.access);
  if (function == MPI_Win_complete_) end_epoch(shared.access);
  if (function == MPI_Win_post_) keep(shared.exposure);
  if (function == MPI_Win_wait_ || function == MPI_Win_test_) end_epoch(shared.exposure);
  if (!joins_its_handle_[static_cast<size_t>(function)]) return {};
  ++shared.starts;
  // A request carries its own call.
  if (!facts.has<event::NewRequest>()) keep(shared.last_collective);
  return {shared.made.comm, shared.made.operation, shared.starts};
}

Part Objects::take(const Origin& call, const Facts& facts) {
  Part part;
  if (facts.has<event::Collective>()) {
    part.comm = comm(facts.get<event::Collective>().comm);
    if (part.comm != nullptr) part.operation = ++part.comm->collectives;
    const mpi::Family family = mpi::spec_of(call.function).family;
    if (family != mpi::Family::collectives && part.comm != nullptr) add_shared(call, facts, part);
  }
  Shared* shared = facts.has<event::UseWindow>()
                       ? windows_.find(facts.get<event::UseWindow>().window)
                   : facts.has<event::UseFile>() ? files_.find(facts.get<event::UseFile>().file)
                                                 : nullptr;
  if (shared != nullptr) part = use(*shared, call, facts);
  if (facts.has<event::Free>()) free(facts.get<event::Free>());
  return part;
}

void Objects::carry(Script& script, const Origin& call, const Part& part, Bytes facts,
                    bool owes_bytes) {
  for_each_record(facts, [&](const format::Record& record) {
    if (record.code == event::Amount::code || record.code == event::Shares::code)
      script.need(type(load<uint64_t>(record.payload)));
  });
  if (part.comm != nullptr) {
    script.need(part.comm);
    about(script, *part.comm)
        .add(event::CarriedCollective{part.comm->handle, part.operation, part.start});
  }
  Records& out = script.enter(call, owes_bytes);
  if (part.comm != nullptr) out.add(event::Numbered{part.operation, part.start});
  out.append(facts);
  script.leave(call);
}

Records& Objects::about(Script& script, const Comm& comm) {
  return script.line(comm.origin.thread, comm.origin.entry, comm.origin.serial + 1);
}

void Objects::write(Script& script, Shared& shared) {
  shared.is_needed = true;
  Records making(shared.making.facts.bytes());
  for (const auto& [partner, count] : shared.epochs)
    making.add(event::EpochCount{shared.handle, partner.first, partner.second, count});
  carry(script, shared.making.origin, shared.made, making.bytes(), false);
  about(script, *shared.made.comm)
      .add(event::CollectiveCount{shared.made.comm->handle, shared.made.operation, shared.starts});
  const auto carry_if_any = [&](const KeptCall& kept, const Part& part) {
    if (kept.origin.function != Function::none)
      carry(script, kept.origin, part, kept.facts.bytes(), false);
  };
  carry_if_any(shared.last_collective,
               {shared.made.comm, shared.made.operation, shared.last_collective.start});
  carry_if_any(shared.access, {});
  carry_if_any(shared.exposure, {});
  for (const auto& [target, lock] : shared.locks) carry_if_any(lock, {});
}

void Objects::write(Script& script) {
  for (auto* handles : {&windows_, &files_}) {
    handles->keep_if([&](Shared& shared) {
      write(script, shared);
      return true;
    });
  }
  for (Carried* carried : lasting_) script.need(carried);
  for (const auto& [group, way] : groups_without_parent_) script.need(way.last);
  comms_.keep_if([&](Comm& comm) {
    if (comm.is_freed) return false;
    script.need(&comm);
    script.need(comm.children.last);
    for (const auto& [group, way] : comm.groups) script.need(way.last);
    return true;
  });
  types_.keep_if([&](Type& type) {
    if (type.references > 0) script.need(&type);
    return type.references > 0;
  });
  for (const auto& carried : all_) {
    if (carried->is_needed && !carried->records.bytes().empty()) script.add(*carried);
  }
  for (const Comm* comm : all_comms_) {
    if (!comm->is_needed || comm->handle == 0) continue;
    Records& out = about(script, *comm);
    out.add(event::CollectiveCount{comm->handle, 0, comm->collectives});
    if (comm->is_uncounted)
      out.add(event::MessageCount{.comm = comm->handle, .count = mpi::uncounted});
    for (const auto& [route, first, last, count] : comm->past_messages)
      out.add(event::MessageCount{comm->handle, route.peer, route.lane, route.sends, first, last,
                                  count});
  }
}

void Objects::sweep() {
  std::erase_if(all_comms_, [](const Comm* comm) { return !comm->is_needed; });
  std::erase_if(all_, [](const auto& carried) { return !carried->is_needed; });
  for (const auto& carried : all_) carried->is_needed = false;
}

}  // namespace weft::ledger
