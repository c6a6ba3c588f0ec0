#include "tracer/ledger/totals.hpp"

#include <cmath>

namespace weft::ledger {

void Totals::define(Vector<Frame>& frames, Bytes payload) {
  const auto head = load<event::Frames>(payload);
  if (head.first == 0 || head.first >= format::max_frames) return;
  frames.resize(head.first);
  auto caller = static_cast<uint16_t>(head.caller < head.first ? head.caller : 0);
  for (size_t at = sizeof head; at < payload.size() && frames.size() < format::max_frames;
       at += sizeof(uint64_t)) {
    frames.push_back({.address = load<uint64_t>(payload.subspan(at)), .caller = caller});
    caller = static_cast<uint16_t>(frames.size() - 1);
  }
}

void Totals::write_definitions(const Vector<Frame>& frames, Records& out) {
  Vector<uint64_t> addresses;
  for (uint32_t first = 1; first < frames.size(); first += addresses.size()) {
    addresses.assign({frames[first].address});
    for (size_t next = first + 1;
         next < frames.size() && frames[next].caller == next - 1 && addresses.size() < 128; ++next)
      addresses.push_back(frames[next].address);
    out.add(event::Frames{first, frames[first].caller}, std::as_bytes(std::span(addresses)));
  }
}

uint32_t Totals::number_of(Step step) {
  if (const auto found = numbers_.find(step); found != numbers_.end()) return found->second;
  if (paths_.size() == format::max_frames) return 0;
  paths_.push_back(step);
  return numbers_[step] = paths_.size() - 1;
}

// Recursion can give each call a path of its own. The last numbers are kept for lone frames.
uint32_t Totals::path_of(Vector<Frame>& frames, uint64_t site) {
  constexpr size_t max_whole_paths = format::max_frames * 3 / 4;
  if ((site & format::path_bit) == 0) return site != 0 ? number_of({site, 0}) : 0;
  const uint64_t innermost = site ^ format::path_bit;
  if (innermost >= frames.size()) return 0;
  Vector<uint16_t> unnumbered;
  for (auto number = static_cast<uint16_t>(innermost); number != 0 && frames[number].path == 0;
       number = frames[number].caller)
    unnumbered.push_back(number);
  for (auto number = unnumbered.rbegin(); number != unnumbered.rend(); ++number) {
    Frame& frame = frames[*number];
    const Step step{frame.address, frames[frame.caller].path};
    if (paths_.size() >= max_whole_paths && !numbers_.contains(step))
      return number_of({frames[innermost].address, 0});
    frame.path = static_cast<uint16_t>(number_of(step));
  }
  return frames[innermost].path;
}

Total& Totals::find_anew(Vector<Frame>& frames, uint64_t site, Origin& call) {
  call.path = path_of(frames, site);
  Total& total = totals_[{call.path, call.function}];
  if (const uint64_t number = site ^ format::path_bit;
      number < frames.size() && frames[number].path == call.path) {
    frames[number].function = call.function;
    frames[number].total = &total;
  }
  return total;
}

void Totals::add(const event::Sample& sample) {
  constexpr size_t max_addresses = 8192;
  const uint64_t address = sample.address;
  samples_[samples_.size() < max_addresses || samples_.contains(address) ? address : 0] +=
      sample.microseconds;
}

void Totals::forget_addresses(uint64_t begin, uint64_t end) {
  for (Step& step : paths_) {
    if (step.first <= begin || step.first > end) continue;
    numbers_.erase(step);
    step.first = 0;
  }
  for (auto sample = samples_.upper_bound(begin); sample != samples_.end() && sample->first <= end;
       sample = samples_.erase(sample))
    samples_[0] += sample->second;
}

void Totals::write(Script& script, const Origin& at, double nanoseconds_a_tick) const {
  Records& out = script.line(at);
  for (const auto& [place, total] : totals_)
    out.add(event::CallTotal{static_cast<uint32_t>(place.second), total.gave_up,
                             script.site_of(at.thread, place.first), total.calls,
                             std::llround(static_cast<double>(total.ticks) * nanoseconds_a_tick),
                             total.bytes});
  for (const auto& [address, microseconds] : samples_)
    out.add(event::SampleTotal{address, microseconds});
}

// A caller has a lower number than its callees.
void Totals::write_paths(std::span<const std::pair<Thread*, uint32_t>> used, Records& out) const {
  Vector<uint8_t> is_used(paths_.size());
  for (const auto& [thread, innermost] : used) {
    for (uint32_t path = innermost; path != 0 && is_used[path] == 0; path = paths_[path].second)
      is_used[path] = 1;
  }
  for (uint32_t path = 1; path < paths_.size(); ++path) {
    if (is_used[path] != 0)
      out.add(event::Frames{path, paths_[path].second},
              std::as_bytes(std::span(&paths_[path].first, 1)));
  }
}

}  // namespace weft::ledger
