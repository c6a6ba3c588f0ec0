#include "emulator/write/export/otf2_rows.hpp"

namespace weft {

void Otf2Rows::add(ThreadId thread, Otf2Event event, const Otf2Event::Arguments& arguments) {
  Row& row = rows_[thread];
  // Scalasca wants one root for all of a thread's regions. A team brings its own.
  if (row.open.empty() && event.kind == Otf2Event::Kind::team_begin) row.is_in_team = true;
  if (row.open.empty() && !row.is_in_team) {
    row.open.push_back({root});
    add(thread, {event.time, Otf2Event::Kind::enter, root});
  }
  if (row.open.empty() && event.kind == Otf2Event::Kind::team_end) row.is_in_team = false;
  event.time = row.time = std::max(row.time, event.time);
  row.events.append(std::as_bytes(std::span(&event, 1)),
                    std::as_bytes(std::span(&arguments, event.has_arguments() ? 1 : 0)));
}

void Otf2Rows::enter(ThreadId thread, int64_t time, Otf2Region region, uint32_t context,
                     std::vector<Otf2Event> after) {
  const auto [id, is_new] =
      region_ids_.try_emplace({region.point.key(), region.label}, regions_.size());
  if (is_new) regions_.push_back(region);
  add(thread, {time, Otf2Event::Kind::enter, id->second, context});
  rows_[thread].open.push_back({id->second, std::move(after)});
}

void Otf2Rows::leave_innermost(ThreadId thread, int64_t time) {
  std::vector<OpenRegion>& open = rows_[thread].open;
  add(thread, {time, Otf2Event::Kind::leave, open.back().id});
  const std::vector<Otf2Event> after = std::move(open.back().after);
  open.pop_back();
  for (const Otf2Event& event : after) add(thread, {time, event.kind, event.subject});
}

void Otf2Rows::leave(ThreadId thread, int64_t time, bool is_construct) {
  std::vector<OpenRegion>& open = rows_[thread].open;
  const auto ending = std::find_if(open.rbegin(), open.rend(), [&](const OpenRegion& region) {
    return region.id != root && !region.has_ended &&
           regions_[region.id].is_construct() == is_construct;
  });
  if (ending != open.rend()) ending->has_ended = true;
  while (!open.empty() && open.back().has_ended) leave_innermost(thread, time);
}

void Otf2Rows::leave_all(int64_t time) {
  for (uint32_t thread = 0; thread < rows_.size(); ++thread) {
    while (!rows_[thread].open.empty()) leave_innermost(ThreadId{thread}, time);
  }
}

void Otf2Rows::for_each(ThreadId thread, const Take& take) const {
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
