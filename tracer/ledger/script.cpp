#include "tracer/ledger/script.hpp"

#include <tuple>

namespace weft::ledger {

Records& Script::line(Thread* thread, uint64_t clock, uint64_t serial) {
  if (!lines_.empty()) lines_.back().end = records_.bytes().size();
  lines_.push_back({thread, clock, serial, records_.bytes().size()});
  return records_;
}

Records& Script::enter(const Origin& call, bool owes_bytes) {
  const event::Carried carried{site_of(call.thread, call.path), owes_bytes && call.is_shown};
  return line(call).add(event::HiddenEntry{static_cast<uint32_t>(call.function), 1}).add(carried);
}

void Script::leave(const Origin& call) {
  (call.exit == call.entry ? records_ : line(call.thread, call.exit, call.serial))
      .add(event::HiddenExit{});
}

uint64_t Script::site_of(Thread* thread, uint32_t path) {
  if (path == 0) return 0;
  used_paths.emplace_back(thread, path);
  return format::path_bit | path;
}

void Script::need(Carried* carried) {
  for (to_visit_.push_back(carried); !to_visit_.empty();) {
    Carried* next = to_visit_.back();
    to_visit_.pop_back();
    if (next == nullptr || std::exchange(next->is_needed, true)) continue;
    to_visit_.insert(to_visit_.end(), next->needs.begin(), next->needs.end());
  }
}

void Script::add(const Carried& carried) {
  if (carried.origin.function == Function::none) {
    line(carried.origin).append(carried.records.bytes());
    return;
  }
  enter(carried.origin).append(carried.records.bytes());
  leave(carried.origin);
}

Vector<Thread*> Script::threads() const {
  Vector<Thread*> threads;
  for (const Line& line : lines_) {
    if (threads.empty() || threads.back() != line.thread) threads.push_back(line.thread);
  }
  std::ranges::sort(threads);
  return threads;
}

std::span<const Script::Line> Script::sort() {
  if (!lines_.empty()) lines_.back().end = records_.bytes().size();
  std::ranges::sort(lines_, {}, [](const Line& line) {
    return std::tie(line.thread, line.clock, line.serial, line.begin);
  });
  return lines_;
}

}  // namespace weft::ledger
