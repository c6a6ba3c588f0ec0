#include "tracer/ledger/ledger.hpp"

#include "tracer/ledger/calls.hpp"

namespace weft::ledger {

Thread& Ledger::add_thread(int ordinal, uint64_t stream_id) {
  Thread& thread = *threads_.emplace_back(std::make_unique<Thread>());
  running_.push_back(&thread);
  thread.ordinal = ordinal;
  thread.place.stream_id = stream_id;
  ++threads_added_;
  next_ordinal_ = std::max(next_ordinal_, ordinal + 1);
  return thread;
}

void Ledger::start_buffer(Thread& thread, const format::BufferHeader* buffer) {
  thread.cursor = {buffer};
  thread.is_cut = thread.has_marks = false;
  if (buffer == nullptr) return;
  const auto* bytes = reinterpret_cast<const std::byte*>(buffer);
  thread.cursor.next = thread.cursor.end = bytes + sizeof *buffer;
  thread.cursor.clock = reinterpret_cast<const uint32_t*>(bytes + (size_t{buffer->size_kib} << 10));
}

// The program may have written over the buffer, and must not crash here for that.
void Ledger::look_at(Thread& thread) {
  Thread::Cursor& cursor = thread.cursor;
  if (cursor.buffer == nullptr) return;
  const uint64_t end = __atomic_load_n(&cursor.buffer->records_end, __ATOMIC_ACQUIRE),
                 known = reinterpret_cast<uint64_t>(cursor.end);
  if (end > known && end <= reinterpret_cast<uint64_t>(cursor.clock)) cursor.end += end - known;
}

size_t Ledger::read(Thread& thread, uint64_t now) {
  look_at(thread);
  if (can_follow_ && thread.calls_mpi) merge_mpi_threads(now);
  if (can_follow_) scan(thread, never, never);
  traffic_.settle();
  return thread.cursor.end - reinterpret_cast<const std::byte*>(thread.cursor.buffer + 1);
}

void Ledger::merge_mpi_threads(uint64_t horizon) {
  merging_.clear();
  std::ranges::copy_if(running_, std::back_inserter(merging_),
                       [](const Thread* thread) { return thread->calls_mpi.load(); });
  if (!merging_.empty()) merge(merging_, horizon);
}

// What an event depends on was published before that event's clock was read.
void Ledger::merge(std::span<Thread* const> threads, uint64_t horizon) {
  for (Thread* thread : threads) {
    look_at(*thread);
    thread->cursor.next_time = 0;
  }
  while (true) {
    Thread* first = threads[0];
    uint64_t second = horizon;
    for (Thread* thread : threads.subspan(1)) {
      if (thread->cursor.next_time < first->cursor.next_time) std::swap(thread, first);
      second = std::min(second, thread->cursor.next_time);
    }
    if (first->cursor.next_time > horizon) return;
    first->cursor.next_time = scan(*first, second, horizon);
  }
}

[[gnu::always_inline]] inline void Ledger::end_call(Origin& call, Total& total,
                                                    int64_t inner_ticks) {
  Thread& thread = *call.thread;
  const auto ticks = static_cast<int64_t>(call.exit - call.entry);
  call.serial = next_serial();
  ++total.calls;
  total.ticks += ticks - inner_ticks;
  if (!thread.calls.empty()) [[unlikely]]
    thread.calls.back().inner_ticks += call.is_shown ? ticks : inner_ticks;
  Thread::Polls& polls = thread.polls;
  if (!facts_.records().empty()) {
    take_facts(call, total);
  } else if (mpi::spec_of(call.function).kind == mpi::Kind::poll && call.is_shown) {
    if (polls.count++ == 0) polls = {.since = call.entry, .count = 1};
    polls.last = call;
    polls.total = &total;
    polls.ticks += ticks;
    return;
  } else if (mpi::starts_mpi(call.function) || call.function == Function::MPI_Finalize_) {
    if (life_cycle_.try_emplace(call.function, call).second) call.is_shown = false;  // Not twice.
  }
  if (polls.count != 0) [[unlikely]] {
    polls.total->gave_up = polls.total->gave_up || polls.total != &total;
    polls.count = 0;
  }
  thread.last_call = call;
}

void Ledger::take_facts(const Origin& call, Total& total) {
  if (facts_.has<event::AwaitList>()) [[unlikely]]
    change_awaited_list(*call.thread);
  traffic_.take(call, facts_, total, serial_);
}

// A whole call, whose facts have been taken.
[[gnu::always_inline]] inline Total& Ledger::take_call(Thread& thread, const format::Record& entry,
                                                       Position& at, Bytes after) {
  const Function function = entered_by(entry.code);
  const uint64_t high_clock = thread.cursor.high_clock;
  Origin call{&thread, 0, high_clock | at.clock[-1], high_clock | at.clock[-2], 0, function, true};
  Total& total = totals_.find(thread.frames, load<uint64_t>(entry.payload), call);
  at = {after, at.clock - 2};
  end_call(call, total, 0);
  return total;
}

// Follows the next lap, and passes over as many more as it can.
void Ledger::take_laps(Thread& thread, const Lap& lap, Position& at, uint64_t until) {
  const uint64_t polls_before = thread.polls.count;
  traffic_.begin_lap(next_serial());
  totals_of_lap_.clear();
  for (size_t i = 0; i < lap.calls; ++i) {
    Bytes after = at.rest;
    format::Record entry{};
    format::take_record(after, entry);
    take_to_exit(after, entered_by(entry.code), facts_);
    totals_of_lap_.push_back(&take_call(thread, entry, at, after));
  }
  if (!traffic_.end_lap()) return;
  const size_t times =
      std::max(lap.count(at, until), Lap::followed_at_the_end) - Lap::followed_at_the_end;
  traffic_.repeat_lap(times);
  const bool only_polls = thread.polls.count == polls_before + lap.calls;
  for (size_t i = 0; i < lap.calls; ++i) {
    const int64_t ticks = lap.ticks_of(i, times, at);
    totals_of_lap_[i]->calls += static_cast<int64_t>(times);
    totals_of_lap_[i]->ticks += ticks;
    thread.polls.count += only_polls ? times : 0;
    thread.polls.ticks += only_polls ? ticks : 0;
  }
  lap.pass(times, at);
}

// Takes what has ended by `until`, and returns the time of what comes next. A call is one piece,
// unless it lasts beyond the horizon or has other events inside.
uint64_t Ledger::scan(Thread& thread, uint64_t until, uint64_t horizon) {
  Thread::Cursor& cursor = thread.cursor;
  Position at{{cursor.next, cursor.end}, cursor.clock};
  LapFinder laps;
  uint64_t next_time = never;
  format::Record record{};
  for (Bytes after = at.rest; format::take_record(after, record); after = at.rest) {
    const Function function = entered_by(record.code);
    if (Bytes inside = after; function != Function::none &&
                              take_to_exit(inside, function, facts_) &&
                              (cursor.high_clock | at.clock[-2]) <= horizon) [[likely]] {
      if (const uint64_t exit = cursor.high_clock | at.clock[-2]; exit > until) {
        next_time = exit;
        break;
      }
      if (!may_be_in_a_lap(facts_) || !thread.calls.empty()) {
        laps.restart();
      } else if (const Lap lap = laps.look(at, until - cursor.high_clock); lap.calls > 0) {
        take_laps(thread, lap, at, until - cursor.high_clock);
        laps.restart();
        continue;
      }
      take_call(thread, record, at, inside);
      continue;
    }
    laps.restart();
    if (record.code == format::high_clock_code) {
      cursor.high_clock = uint64_t{load<uint32_t>(record.payload)} << 32;
    } else if (!format::has_clock(record.code)) {
      if (!thread.calls.empty()) thread.open_facts.add(record);
    } else if (const uint64_t time = cursor.high_clock | at.clock[-1]; time <= until) {
      --at.clock;
      take(thread, time, record);
    } else {
      next_time = time;
      break;
    }
    at.rest = after;
  }
  bytes_read_ += at.rest.data() - cursor.next;
  cursor.next = at.rest.data();
  cursor.clock = at.clock;
  return next_time;
}

void Ledger::enter(Thread& thread, uint64_t clock, Function function,
                   const format::Record& record) {
  constexpr size_t deepest = 512;
  if (thread.calls.size() == deepest) leave(thread, clock);
  const bool is_shown = record.code != event::HiddenEntry::code;
  Origin call{&thread, next_serial(), clock, clock, 0, function, is_shown};
  Total& total = is_shown ? totals_.find(thread.frames, load<uint64_t>(record.payload), call)
                          : of_hidden_calls_;
  thread.calls.push_back({call, &total,
                          !is_shown && load<event::HiddenEntry>(record.payload).paused != 0, 0,
                          thread.open_facts.bytes().size()});
}

void Ledger::leave(Thread& thread, uint64_t clock) {
  if (thread.calls.empty()) return;
  auto [call, total, is_paused, inner_ticks, facts_begin] = thread.calls.back();
  thread.calls.pop_back();
  call.exit = clock;
  facts_.start(thread.open_facts.bytes().subspan(facts_begin));
  for_each_record(facts_.records(), [&](const format::Record& record) {
    if (!format::has_clock(record.code)) facts_.note(record);
  });
  objects_.take_datatypes(call, facts_);
  end_call(call, *total, inner_ticks);
  thread.open_facts.shorten(facts_begin);
}

void Ledger::change_awaited_list(Thread& thread) {
  const auto named = facts_.get<event::AwaitList>();
  Map<uint64_t, int32_t>& list = thread.awaited_lists[uint32_t{named.list}];
  if (named.fresh != 0) list.clear();
  for_each_record(facts_.records(), [&](const format::Record& fact) {
    const auto request = load<uint64_t>(fact.payload);
    if (fact.code == event::AwaitAlso::code) ++list[request];
    if (fact.code == event::AwaitNoMore::code && --list[request] <= 0) list.erase(request);
  });
}

// Threads are read in turn, so a module can come after the one that has taken its place.
void Ledger::define_module(uint64_t clock, const format::Record& record) {
  const auto fresh = load<event::Module>(record.payload);
  const auto overlaps = [&](const auto& entry) {
    return entry.first < fresh.end && fresh.begin < entry.second.end;
  };
  if (std::ranges::any_of(modules_, [&](const auto& entry) {
        return overlaps(entry) && entry.second.clock > clock;
      }))
    return;
  Module module{fresh.end, clock};
  module.definition.add(record);
  std::erase_if(modules_, [&](const auto& entry) {
    const auto& [begin, old] = entry;
    if (!overlaps(entry)) return false;
    if (!std::ranges::equal(old.definition.bytes(), module.definition.bytes()))
      totals_.forget_addresses(begin, old.end);
    return true;
  });
  modules_[uint64_t{fresh.begin}] = std::move(module);
}

void Ledger::define(const Origin& at, const format::Record& record) {
  Thread& thread = *at.thread;
  // These mean something only with the facts of their call.
  const bool is_of_its_call = record.code == event::NewWindow::code ||
                              record.code == event::NewFile::code ||
                              (record.code == event::NewType::code &&
                               event::text_after<event::NewType>(record.payload).empty());
  if (record.code == event::Module::code) {
    define_module(at.entry, record);
  } else if (record.code == event::Recording::code) {
    is_paused_ = load<event::Recording>(record.payload).on == 0;
  } else if (is_of_its_call && !thread.calls.empty()) {
    thread.open_facts.add(record);
  } else {
    objects_.define(at, record);
  }
}

void Ledger::take(Thread& thread, uint64_t clock, const format::Record& record) {
  const Code code = record.code;
  const auto first_field = load<uint64_t>(record.payload);
  if (const Function function = entered_by(code); function != Function::none)
    return enter(thread, clock, function, record);
  if (model_of(code) == format::call_model) return leave(thread, clock);
  Origin at{&thread, next_serial(), clock, clock};
  if (model_of(code) == format::definition_model) return define(at, record);
  thread.has_marks = thread.has_marks || model_of(code) == model_of(event::Instant::code) ||
                     model_of(code) == model_of(event::OpenmpType::code);
  switch (code) {
    case event::HiddenEntry::code: {
      const uint32_t id = load<event::HiddenEntry>(record.payload).function;
      const bool is_listed = id > 0 && id < mpi::function_limit;
      return enter(thread, clock, is_listed ? static_cast<Function>(id) : Function::MPI_Unlisted_,
                   record);
    }
    case event::HiddenExit::code:
      return leave(thread, clock);
    case event::Sample::code:
      return totals_.add(load<event::Sample>(record.payload));
    case event::Frames::code:
      return Totals::define(thread.frames, record.payload);
    case event::PythonFunction::code:
      python_functions_.try_emplace(first_field, Records().add(record));
      return;
    case event::FileName::code:
      if (name_bytes_ < max_name_bytes_ &&
          file_names_.try_emplace(first_field, Records().add(record)).second)
        name_bytes_ += record.payload.size();
      return;
    case event::FileCall::code: {
      auto call = load<event::FileCall>(record.payload);
      at.path = totals_.path_of(thread.frames, call.site);
      call.site = at.path != 0 ? format::path_bit | at.path : 0;
      thread.marks.take(at, {code, std::as_bytes(std::span(&call, 1))});
      return;
    }
    case event::ThreadExecute::code:
      thread.begin = clock;
      thread.first_event.add(record);
      return;
    case event::ThreadEnd::code:
      thread.end = clock;
      thread.last_event.add(record);
      std::erase(running_, &thread);
      return;
    case event::OpenmpType::code:
      return objects_.define(at, record);
    case event::OpenmpCreate::code:
    case event::OpenmpEnd::code: {
      const auto fact = load<event::OpenmpCreate>(record.payload);
      Task& task = tasks_[uint32_t{fact.task}];
      task = code == fact.code ? Task{at, fact.type, task.balance + 1}
                               : Task{task.created, task.type, task.balance - 1};
      if (task.balance == 0) tasks_.erase(uint32_t{fact.task});
      break;
    }
    default:
      break;
  }
  if (!thread.marks.take(at, record)) give_up();
}

bool Ledger::has_much_to_forget() const {
  constexpr size_t always_allowed = 1 << 15;
  return count_kept() > 2 * kept_last_time_ + always_allowed;
}

}  // namespace weft::ledger
