#include "emulator/write/export/otf2_events.hpp"

namespace weft {

void Otf2Events::Row::add(const Otf2Event& event, const Otf2Event::Arguments& arguments) {
  events.append(std::as_bytes(std::span(&event, 1)),
                std::as_bytes(std::span(&arguments, event.has_arguments() ? 1 : 0)));
}

void Otf2Events::Row::leave_region(int64_t time) {
  add({time, Otf2Event::Kind::leave, open_regions.back()});
  open_regions.pop_back();
}

Otf2Events::Otf2Events(const mpi::Run& run, const fs::path& spill_folder)
    : groups_(run),
      rows_(run.trace.threads.size(), {SpilledBytes(std::make_shared<SpillFile>(spill_folder))}) {}

void Otf2Events::apply(const Step& step) {
  using enum Step::Kind;
  Row& row = rows_[step.thread];
  const bool is_shown = step.visibility == mpi::Visibility::shown;
  if (step.kind == enter) {
    row.waits = !mpi::semantics_of(step.function).returns_at_once &&
                step.function != mpi::Function::MPI_Mprobe_;
    if (is_shown) enter_region(row, step.time, {step.function, 0});
  } else if (step.kind == region_begins) {
    enter_region(row, step.time, {mpi::Function::none, step.id});
  } else if ((step.kind == leave && is_shown) || step.kind == region_ends) {
    if (!row.open_regions.empty()) row.leave_region(step.time);
  } else if (step.kind == join || step.kind == joined) {
    add_collective(row, step);
  } else if (step.kind >= send && step.kind <= received) {
    add_message(row, step);
  }
}

void Otf2Events::finish(int64_t time) {
  for (Row& row : rows_) {
    while (!row.open_regions.empty()) row.leave_region(time);
  }
}

void Otf2Events::enter_region(Row& row, int64_t time, const Region& region) {
  const auto [id, is_new] = region_ids_.try_emplace(region, regions_.size());
  if (is_new) regions_.push_back(region);
  row.open_regions.push_back(id->second);
  row.add({time, Otf2Event::Kind::enter, id->second});
}

void Otf2Events::add_message(Row& row, const Step& step) {
  using enum Otf2Event::Kind;
  // A message's two requests differ, since both may be one process's.
  const bool is_receive = step.kind == Step::Kind::post || step.kind == Step::Kind::received;
  const uint64_t request = 2 * step.id + (is_receive ? 1 : 0);
  if (step.kind == Step::Kind::sent) {
    if (message_requests_.erase(request) > 0) row.add({step.time, isend_complete}, {request});
    return;
  }
  const int32_t peer = groups_.of(step.comm, step.peer).rank;
  if (peer < 0) return;
  const auto add = [&](Otf2Event::Kind kind) {
    row.add({step.time, kind, static_cast<uint32_t>(peer)},
            {request, step.bytes, 0, step.comm, step.tag});
  };
  if (step.kind == Step::Kind::received) {
    add(message_requests_.erase(request) > 0 ? irecv : recv);
  } else if (step.id != 0 && !row.waits) {
    message_requests_.insert(request);
    add(is_receive ? irecv_request : isend);
  } else if (!is_receive) {
    add(send);
  }
}

void Otf2Events::add_collective(Row& row, const Step& step) {
  using enum Otf2Event::Kind;
  const mpi::Semantics& semantics = mpi::semantics_of(step.function);
  if (semantics.flow == mpi::Flow::neighbours) return;  // OTF2 has no such operation.
  const auto add = [&](Otf2Event::Kind kind, uint64_t request) {
    row.add({step.time, kind, static_cast<uint32_t>(step.function)},
            {request, step.bytes, step.bytes_in, step.comm, step.tag});
  };
  const bool begins = step.kind == Step::Kind::join;
  const std::tuple part(step.comm, step.id, step.peer);
  if (!semantics.returns_at_once) {
    add(begins ? collective_begin : collective_end, 0);
  } else if (begins) {
    collective_requests_[part] = next_collective_request_;
    add(collective_request, next_collective_request_++);
  } else if (const auto request = collective_requests_.extract(part)) {
    add(collective_complete, request.mapped());
  }
}

void Otf2Events::for_each(
    uint32_t thread,
    const std::function<void(const Otf2Event&, const Otf2Event::Arguments&)>& take) const {
  const SpilledBytes& events = rows_[thread].events;
  for (size_t number = 0; number < events.blocks(); ++number) {
    const std::vector<std::byte> block = events.block(number);
    for (Bytes rest = block; !rest.empty();) {
      const auto event = load<Otf2Event>(rest);
      rest = rest.subspan(sizeof event);
      Otf2Event::Arguments arguments;
      if (event.has_arguments()) {
        arguments = load<Otf2Event::Arguments>(rest);
        rest = rest.subspan(sizeof arguments);
      }
      take(event, arguments);
    }
  }
}

}  // namespace weft
