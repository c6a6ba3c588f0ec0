// The ledger's part that writes a checkpoint. docs/format.md says what it holds.
#include <cmath>

#include "tracer/ledger/ledger.hpp"

namespace weft::ledger {
namespace {

int64_t nanoseconds_of(int64_t ticks, const Ledger::Moment& now) {
  return std::llround(static_cast<double>(ticks) * now.nanoseconds_a_tick);
}

Records& enter_shown(Script& script, const Origin& call) {
  const uint64_t site = script.site_of(call.thread, call.path);
  return script.line(call).add(mpi::spec_of(call.function).entry,
                               std::as_bytes(std::span(&site, 1)));
}

// Among events with its clocks, it begins first and ends last.
void write_shown(Script& script, Origin call, Bytes facts = {}) {
  --call.serial;
  enter_shown(script, call).append(facts);
  script.line(call.thread, call.exit, call.entry == call.exit ? call.serial : Script::last - 2)
      .add(mpi::spec_of(call.function).exit, {});
}

void append(Vector<std::byte>& out, Bytes bytes) {
  out.insert(out.end(), bytes.begin(), bytes.end());
}

// Of items that are sorted by thread.
template <class Item>
std::span<const Item> part_of(Thread* thread, std::span<const Item> items, Thread* Item::*key) {
  return {std::ranges::lower_bound(items, thread, {}, key),
          std::ranges::upper_bound(items, thread, {}, key)};
}

}  // namespace

// The time before is a pause, in which only the carried calls are known.
void Ledger::write_process(Script& script, Thread& own, const Moment& now) {
  Thread& first = **std::ranges::find(threads_, 0, &Thread::ordinal);
  Records& names = script.line(&first, first.begin, Script::first + 1).add(event::Recording{0});
  for (const auto& [begin, module] : modules_) names.append(module.definition.bytes());
  for (const auto* kind : {&python_functions_, &file_names_}) {
    for (const auto& [key, definition] : *kind) names.append(definition.bytes());
  }
  for (const auto& [function, call] : life_cycle_) write_shown(script, call);
  for (const auto& [number, task] : tasks_) {
    if (task.balance > 0) script.line(task.created).add(event::OpenmpCreate{number, task.type});
  }
  traffic_.write_requests(script);
  objects_.write(script);
  traffic_.write_counts(script);
  objects_.sweep();
  const Origin at{&own, Script::last - 1, now.clock};
  totals_.write(script, at, now.nanoseconds_a_tick);
  if (!is_paused_) script.line(at).add(event::Recording{1});
}

void Ledger::write_last_calls(Script& script, Thread& thread, const Moment& now) {
  if (thread.last_call.is_shown) write_shown(script, thread.last_call);
  const auto& [last, total, since, count, ticks] = thread.polls;
  if (count == 0) return;
  Origin run = last;
  run.entry = since;
  const event::FailedPolls polls{static_cast<uint32_t>(run.function), count,
                                 nanoseconds_of(ticks, now), script.site_of(&thread, run.path),
                                 static_cast<uint32_t>(mpi::Gap::unknown)};
  write_shown(script, run, Records().add(polls).bytes());
}

// A reader will count all the time of such a call, and that of the calls inside it is counted here.
void Ledger::write_open_calls(Script& script, Thread& thread, const Moment& now) {
  Bytes facts = thread.open_facts.bytes();
  int64_t inner_ticks = 0;
  for (auto open = thread.calls.rbegin(); open != thread.calls.rend(); ++open) {
    Origin call = open->origin;
    call.serial = Script::last - 1;
    const auto function = static_cast<uint32_t>(call.function);
    inner_ticks += open->inner_ticks;
    if (call.is_shown && inner_ticks > 0)
      script.line(&thread, now.clock, Script::last - 1)
          .add(event::CallTotal{function, 0, script.site_of(&thread, call.path), 0,
                                -nanoseconds_of(std::exchange(inner_ticks, 0), now), 0});
    Records& entry = call.is_shown
                         ? enter_shown(script, call)
                         : script.line(call).add(event::HiddenEntry{function, open->is_paused});
    entry.append(facts.subspan(open->facts_begin));
    facts = facts.first(open->facts_begin);
  }
}

void Ledger::write_thread(Script& script, Thread& thread, const Moment& now) {
  const Origin start{&thread, Script::first, thread.begin, thread.begin, 0, Function::MPI_Waitany_};
  script.line(start).append(thread.first_event.bytes()).add(event::CarriedBegin{});
  for (const auto& [number, list] : thread.awaited_lists) {
    Origin call = start;
    call.serial += 2;
    Records& out = script.enter(call).add(event::AwaitList{number, 1});
    for (const auto& [request, count] : list) {
      for (int32_t i = 0; i < count; ++i) out.add(event::AwaitAlso{request});
    }
    script.leave(call);
  }
  write_last_calls(script, thread, now);
  write_open_calls(script, thread, now);
  thread.marks.write(script);
  Records& out = script.line(&thread, thread.end.value_or(now.clock), Script::last);
  if (!thread.end) Totals::write_definitions(thread.frames, out);
  out.add(event::CarriedEnd{}).append(thread.last_event.bytes());
}

std::optional<Ledger::Checkpoint> Ledger::make_checkpoint(Thread& own, const Moment& now,
                                                          format::Encoder& encoder,
                                                          size_t max_content) {
  if (threads_added_ != next_ordinal_) return std::nullopt;
  merge_mpi_threads(now.clock);
  for (Thread* thread : running_) merge({&thread, 1}, now.clock);
  if (!can_follow_) return std::nullopt;

  Script script;
  write_process(script, own, now);
  Checkpoint made;
  const Vector<Thread*> with_events = script.threads();
  std::erase_if(threads_, [&](const auto& thread) {
    if (!thread->end || thread->is_pinned || std::ranges::binary_search(with_events, thread.get()))
      return false;
    made.forgotten_threads.push_back(thread->ordinal);
    return true;
  });
  for (const auto& thread : threads_) write_thread(script, *thread, now);
  std::ranges::sort(script.used_paths);
  for (const auto& thread : threads_)
    totals_.write_paths(part_of<std::pair<Thread*, uint32_t>>(thread.get(), script.used_paths,
                                                              &std::pair<Thread*, uint32_t>::first),
                        script.line(thread.get(), thread->begin, Script::first + 1));
  kept_last_time_ = count_kept();

  made.chunk.resize(sizeof(format::ChunkHeader));
  const std::span<const Script::Line> lines = script.sort();
  Content content;
  Vector<std::byte> carried;
  const auto end_chunk = [&] {
    append(carried, content.encode(encoder, now.flags | format::chunk_flag::has_definitions, {}));
  };
  for (const auto& thread : threads_) {
    carried.clear();
    for (const Script::Line& line : part_of(thread.get(), lines, &Script::Line::thread)) {
      for_each_record(script.records_of(line), [&](const format::Record& record) {
        if (content.size() + record.payload.size() + 64 > max_content) end_chunk();
        content.add(line.clock, record);
      });
    }
    end_chunk();
    format::Resumption place = thread->place;
    if (const Thread::Cursor& cursor = thread->cursor; cursor.buffer != nullptr)
      place.passed_bytes = cursor.next - reinterpret_cast<const std::byte*>(cursor.buffer + 1);
    thread->is_cut = place.passed_bytes > 0;
    const std::span attributes(thread->attribute_offsets.begin(),
                               std::ranges::lower_bound(thread->attribute_offsets, place.offset));
    place.attribute_chunks = attributes.size();
    place.carried_bytes = carried.size();
    append(made.chunk, std::as_bytes(std::span(&place, 1)));
    append(made.chunk, std::as_bytes(attributes));
    append(made.chunk, carried);
  }
  format::seal_in_place({.kind = format::ChunkKind::checkpoint,
                         .flags = now.flags,
                         .record_bytes = static_cast<uint32_t>(threads_added_),
                         .first_clock = now.clock,
                         .last_clock = now.clock,
                         .anchor = now.anchor},
                        made.chunk);
  return made;
}

}  // namespace weft::ledger
