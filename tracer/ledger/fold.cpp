#include "tracer/ledger/fold.hpp"

#include "tracer/events/poll_gaps.hpp"
#include "tracer/ledger/calls.hpp"
#include "tracer/ledger/laps.hpp"

namespace weft::ledger {

std::optional<Fold> Fold::of(const format::BufferContent& content, const Machine& machine,
                             bool was_asleep) {
  const auto nanoseconds = [&](uint64_t ticks) {
    return std::llround(static_cast<double>(static_cast<int64_t>(ticks)) *
                        machine.nanoseconds_a_tick);
  };
  Fold fold;
  PollGaps gaps{.was_asleep_before = was_asleep, .is_in_python = machine.is_in_python};
  const uint32_t* clock = content.clocks.data() + content.clocks.size();
  uint64_t high_clock = 0, entry = 0, in_polls = 0;
  int64_t excused = 0, off_cpu_in_gap = 0;
  bool yields = false;
  Polls* open = nullptr;
  const std::byte *call = nullptr, *after_entry = nullptr;
  format::Record record{};
  for (Bytes rest = content.records, before = rest; format::take_record(rest, record);
       before = rest) {
    if (record.code == format::high_clock_code) {
      high_clock = uint64_t{load<uint32_t>(record.payload)} << 32;
      continue;
    }
    if (!format::has_clock(record.code)) return std::nullopt;
    const uint64_t time = high_clock | *--clock;
    const mpi::Function function = entered_by(record.code);
    if (fold.begin_ == 0) {
      if (record.code != format::flush_end) return std::nullopt;
      fold.begin_ = time;
    } else if (record.code == event::OffCpu::code) {
      if (open != nullptr) continue;
      const auto off = load<event::OffCpu>(record.payload);
      fold.ready_ += off.ready;
      fold.asleep_ += off.asleep;
      off_cpu_in_gap += (int64_t{off.ready} + off.asleep) * 1000;
    } else if (open != nullptr) {
      if (model_of(record.code) != format::call_model || function != mpi::Function::none)
        return std::nullopt;
      const Lap same_poll{static_cast<size_t>(rest.data() - call), 1};
      Position at{rest, clock};
      const size_t more = before.data() == after_entry ? same_poll.count(at, UINT64_MAX) : 0;
      const int64_t ticks = static_cast<int64_t>(time - entry) + same_poll.ticks_of(0, more, at);
      same_poll.pass(more, at);
      rest = at.rest;
      clock = at.clock;
      open->count += 1 + more;
      open->ticks += ticks;
      in_polls += ticks;
      gaps.polls += 1 + more;
      fold.last_exit_ = high_clock | *clock;
      open = nullptr;
    } else if (mpi::spec_of(function).kind == mpi::Kind::poll) {
      if (yields && fold.last_exit_ != 0) {
        const int64_t on_cpu = nanoseconds(time - fold.last_exit_) - off_cpu_in_gap;
        excused += on_cpu < PollGaps::longest_yield ? on_cpu : 0;
      }
      yields = false;
      off_cpu_in_gap = 0;
      if (fold.first_entry_ == 0) fold.first_entry_ = time;
      open = &fold.polls_[{load<uint64_t>(record.payload), function}];
      call = before.data();
      after_entry = rest.data();
      entry = time;
    } else if (record.code == event::Sample::code) {
      const auto sample = load<event::Sample>(record.payload);
      fold.last_sample_ = {uint32_t{sample.caller}, uint64_t{sample.address}};
      fold.samples_[fold.last_sample_] += sample.microseconds;
      excused += std::llround(machine.sample_cost);
    } else if (record.code == event::Yields::code) {
      yields = true;
    } else if (record.code == format::flush_begin && rest.empty()) {
      fold.end_ = time;
    } else {
      return std::nullopt;
    }
  }
  if (fold.end_ == 0) return std::nullopt;
  gaps.count = gaps.polls;
  gaps.in_polls = nanoseconds(in_polls);
  gaps.time = nanoseconds(fold.end_ - fold.begin_) - gaps.in_polls - excused;
  gaps.ready = static_cast<int64_t>(fold.ready_) * 1000;
  gaps.asleep = static_cast<int64_t>(fold.asleep_) * 1000;
  fold.waits_ = gaps.polls > 0 && gaps.are_waiting(machine.event_cost);
  return fold;
}

// A stall of a virtual machine looks like work, and must not end the fold of a long wait.
bool Fold::add(const Fold& next, size_t max_samples) {
  constexpr uint64_t tolerated_share = 20;
  const uint64_t odd = odd_ticks_ + (next.waits_ != waits_ ? next.end_ - next.begin_ : 0);
  if (polls_.empty() != next.polls_.empty() || odd * tolerated_share > end_ - begin_) return false;
  odd_ticks_ = odd;
  end_ = next.end_;
  last_exit_ = next.last_exit_;
  for (const auto& [site, more] : next.polls_) {
    polls_[site].count += more.count;
    polls_[site].ticks += more.ticks;
  }
  // Beyond the limit, a sample goes to its neighbour.
  for (const auto& [place, microseconds] : next.samples_) {
    auto found = samples_.lower_bound(place);
    if (samples_.size() < max_samples) found = samples_.try_emplace(found, place);
    (found != samples_.end() ? found : std::prev(found))->second += microseconds;
  }
  if (!next.samples_.empty()) last_sample_ = next.last_sample_;
  ready_ += next.ready_;
  asleep_ += next.asleep_;
  return true;
}

void Fold::write(Content& out, double nanoseconds_a_tick) const {
  out.add(begin_, {format::flush_end, {}});
  if (!polls_.empty()) {
    const auto& [site, function] = polls_.begin()->first;
    Records call;
    call.add(mpi::spec_of(function).entry, std::as_bytes(std::span(&site, 1)));
    uint64_t in_polls = 0;
    for (const auto& [place, polls] : polls_) {
      in_polls += polls.ticks;
      call.add(event::FailedPolls{
          static_cast<uint32_t>(place.second), polls.count,
          std::llround(static_cast<double>(polls.ticks) * nanoseconds_a_tick), place.first,
          static_cast<uint32_t>(waits_ ? mpi::Gap::waiting : mpi::Gap::work)});
    }
    out.add(first_entry_, call);
    out.add(waits_ ? last_exit_ : first_entry_ + in_polls, {mpi::spec_of(function).exit, {}});
  }
  Records rest;
  const auto in_pieces = [](uint64_t microseconds, auto add) {
    for (; microseconds > UINT32_MAX; microseconds -= UINT32_MAX) add(UINT32_MAX);
    if (microseconds > 0) add(static_cast<uint32_t>(microseconds));
  };
  const auto add_samples = [&](Place place, uint64_t microseconds) {
    in_pieces(microseconds, [&](uint32_t piece) {
      rest.add(event::Sample{piece, place.first, place.second});
    });
  };
  if (!waits_) {
    in_pieces(ready_, [&](uint32_t piece) { rest.add(event::OffCpu{piece, 0}); });
    for (const auto& [place, microseconds] : samples_) {
      if (place != last_sample_) add_samples(place, microseconds);
    }
    if (const auto last = samples_.find(last_sample_); last != samples_.end())
      add_samples(last_sample_, last->second);
  }
  out.add(end_, rest.add(format::flush_begin, {}));
}

}  // namespace weft::ledger
