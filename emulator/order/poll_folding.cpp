#include "emulator/order/poll_folding.hpp"

#include <absl/hash/hash.h>

#include <deque>

#include "emulator/text/text.hpp"
#include "tracer/events/mpi_functions.hpp"
#include "tracer/events/payloads.hpp"
#include "tracer/events/poll_gaps.hpp"

namespace weft {
namespace {

// For a trace without evidence: of weft 0.1.0, or of another tool.
constexpr int64_t default_poll_gap = 5000;
// Polls are judged this much time at once. A gap with a longer time on the CPU is work by itself.
constexpr int64_t block_length = 4'000'000, longest_idle_gap = 1'000'000;

// Polls in a row.
struct Run {
  std::vector<event::FailedPolls> polls;
  int64_t entry = 0, first_exit = 0, exit = 0;
  // The microseconds without a CPU in its last block, which may have held it up.
  int64_t ready = 0;

  bool empty() const { return polls.empty(); }
  void add(const event::FailedPolls& more, bool by_site) {
    const auto known = std::ranges::find_if(polls, [&](const event::FailedPolls& own) {
      return own.function == more.function && (own.site == more.site || !by_site);
    });
    if (known == polls.end()) return polls.push_back(more);
    known->count += more.count;
    known->nanoseconds += more.nanoseconds;
  }
};

class PollFolder : public StreamReader {
 public:
  PollFolder(std::unique_ptr<StreamReader> stream, const ReadOptions& options, const Trace& trace,
             ThreadId thread)
      : stream_(std::move(stream)),
        thread_(thread),
        clock_(trace.loom_of(thread).clock),
        ends_(options.period_ends),
        costs_(trace.process_of(thread).costs),
        has_evidence_(options.poll_gap == gaps_by_evidence && costs_.event > 0),
        by_site_(options.counts_polls_by_site),
        longest_gap_(has_evidence_          ? longest_idle_gap
                     : options.poll_gap > 0 ? options.poll_gap
                                            : default_poll_gap) {}

  std::span<Event> read() override {
    std::span<Event> events = take_plain();
    if (events.empty()) events = fold();
    left_out_ -= events.size();
    return events;
  }

  std::string locate(const Event& /*event*/) const override { return "a stream"; }
  uint64_t bytes_read() const override { return stream_->bytes_read(); }
  uint64_t events_left_out() const override { return left_out_ + stream_->events_left_out(); }

 private:
  static constexpr size_t max_events = 512;

  using Payloads = std::deque<std::array<std::byte, sizeof(event::FailedPolls)>>;

  // An event that is kept beyond its batch. None has a larger payload than a sample.
  struct Held {
    Event event;
    event::Sample payload;
  };
  // Since the last poll's exit.
  struct Gap {
    int64_t excused = 0;  // For flushes and samples.
    int64_t ready = 0, asleep = 0;
    bool yields = false;
  };

  bool refill() {
    in_ = beyond_end_.empty() ? stream_->read() : std::exchange(beyond_end_, {});
    if (ends_ != nullptr && !in_.empty()) stop_at_ends();
    left_out_ += in_.size();
    return !in_.empty();
  }

  // No batch reaches across an end, so all before one has been taken when the next begins there.
  void stop_at_ends() {
    for (; ends_passed_ < ends_->times.size(); ++ends_passed_) {
      const int64_t end = ends_->times[ends_passed_];
      const auto beyond = std::ranges::partition_point(
          in_, [&](const Event& event) { return clock_(event.time) < end; });
      if (beyond == in_.begin()) {
        ends_->polls[ends_passed_] += checksum();
        continue;
      }
      beyond_end_ = {beyond, in_.end()};
      in_ = {in_.begin(), beyond};
      ends_->events += ends_passed_ == 1 ? in_.size() : 0;
      return;
    }
  }

  // All else follows from the events since these times.
  size_t checksum() const {
    return absl::HashOf(thread_, waiting_.empty() ? 0 : waiting_.entry,
                        block_.empty() ? 0 : block_.entry, poll_ == nullptr ? 0 : poll_entry_,
                        sleepy_site_.value_or(0), is_in_python_);
  }

  const mpi::FunctionSpec* poll_begun_by(const Event& event) {
    if (model_of(event.code) != 'M') {
      is_in_python_ = is_in_python_ || event.code == event::PythonFunction::code;
      return nullptr;
    }
    const EventSpec& spec = catalog_.find(event.code);
    return spec.rule == Rule::begin && mpi::function_specs[spec.value].kind == mpi::Kind::poll
               ? &mpi::function_specs[spec.value]
               : nullptr;
  }

  bool has_polls() const { return !waiting_.empty() || !block_.empty(); }

  // Outside a run, what comes before the next poll needs no copy.
  std::span<Event> take_plain() {
    if (poll_ != nullptr || has_polls() || (in_.empty() && !refill())) return {};
    const std::span plain(in_.begin(), std::ranges::find_if(in_, [&](const Event& event) {
                            return poll_begun_by(event) != nullptr;
                          }));
    in_ = in_.subspan(plain.size());
    return plain;
  }

  std::span<Event> fold() {
    out_.clear();
    if (!payloads_) payloads_ = std::make_unique<Payloads>();
    payloads_->clear();
    // Output may point into the stream's batch, so the next one is read only while there is none.
    while (!in_.empty() || out_.empty()) {
      if (in_.empty() && !refill()) {
        end_run();
        break;
      }
      take(in_.front());
      in_ = in_.subspan(1);
      if (out_.size() >= max_events) break;
    }
    return out_;
  }

  void take(const Event& event) {
    if (poll_ != nullptr && event.code == poll_->exit) return absorb(event.time);
    const mpi::FunctionSpec* poll = poll_begun_by(event);
    if (poll == nullptr && (poll_ != nullptr || has_polls()) && take_aside(event)) return;
    if (poll == nullptr || poll_ != nullptr) end_run();
    if (poll == nullptr) return out_.push_back(event);
    if (has_polls()) end_gap(event.time);
    poll_ = poll;
    poll_entry_ = event.time;
    poll_site_ = load<uint64_t>(event.payload());
    hold(event);
  }

  // What may come in a loop of polls without ending it.
  bool take_aside(const Event& event) {
    const bool is_in_gap = poll_ == nullptr;
    if (event.code == format::flush_begin || event.code == format::flush_end) {
      if (is_in_gap) gap_.excused += event.code == format::flush_begin ? -event.time : event.time;
    } else if (event.code == event::OffCpu::code) {
      const auto off = load<event::OffCpu>(event.payload());
      gap_.ready += is_in_gap ? int64_t{off.ready} * 1000 : 0;
      gap_.asleep += is_in_gap ? int64_t{off.asleep} * 1000 : 0;
    } else if (event.code == event::Yields::code) {
      gap_.yields = true;
      return true;
    } else if (event.code == event::Sample::code) {
      constexpr int64_t time_of_a_sample = 100'000;
      if (is_spinning() && !has_evidence_) gap_.excused += time_of_a_sample;
      gap_.excused += std::llround(costs_.sample);
    } else if (event.code != event::Caller::code || is_in_gap) {
      return is_in_gap && pass_on_definition(event);
    }
    hold(event);
    return true;
  }

  // What names a sample's frames has no time that matters.
  bool pass_on_definition(const Event& event) {
    if (model_of(event.code) != model_of(event::Frames::code) &&
        event.code != event::Module::code && event.code != event::CpusAllowed::code)
      return false;
    out_.push_back(
        {(waiting_.empty() ? block_ : waiting_).entry, event.code, event.size, event.data});
    return true;
  }

  bool is_spinning() const { return !waiting_.empty() || gaps_.polls > 1; }

  // At the next poll's entry.
  void end_gap(int64_t time) {
    const Gap gap = std::exchange(gap_, {});
    int64_t length = std::max<int64_t>(time - last_exit_ - gap.excused, 0);
    const int64_t on_cpu = has_evidence_ ? length - gap.ready - gap.asleep : length;
    if (on_cpu > longest_gap_) return end_run();
    if (gap.yields && on_cpu < PollGaps::longest_yield) length = gap.ready + gap.asleep;
    ++gaps_.count;
    gaps_.time += length;
    gaps_.ready += gap.ready;
    gaps_.asleep += gap.asleep;
    is_in_loop_ = true;
    std::ranges::move(held_, std::back_inserter(of_block_));
    held_.clear();
    if (time - block_.entry >= block_length) judge_block();
  }

  void absorb(int64_t exit) {
    if (!has_polls()) {
      emit_held(held_.front(), poll_entry_);
      held_.erase(held_.begin());
    }
    if (block_.empty()) block_ = {std::move(block_.polls), poll_entry_, exit};
    block_.add(
        {static_cast<uint32_t>(poll_ - mpi::function_specs), 1, exit - poll_entry_, poll_site_},
        by_site_);
    ++gaps_.polls;
    gaps_.in_polls += exit - poll_entry_;
    last_exit_ = block_.exit = exit;
    for (const Held& held : held_) {
      if (held.event.code == event::OffCpu::code) of_block_.push_back(held);
    }
    held_.clear();
    poll_ = nullptr;
    is_in_loop_ = false;
  }

  void hold(const Event& event) { held_.push_back({event, load<event::Sample>(event.payload())}); }

  void emit(int64_t time, Code code, const auto& payload, size_t size) {
    std::memcpy(payloads_->emplace_back().data(), &payload, sizeof payload);
    out_.push_back({time, code, static_cast<uint32_t>(size), payloads_->back().data()});
  }

  void emit_held(const Held& held, int64_t earliest) {
    emit(std::max(held.event.time, earliest), held.event.code, held.payload,
         std::min<size_t>(held.event.size, sizeof held.payload));
  }

  // Polls that wait join the run before them. Others end it, and go out by themselves.
  void judge_block() {
    if (block_.empty()) return;
    const uint64_t site = block_.polls[0].site;
    gaps_.was_asleep_before = sleepy_site_ == site;
    gaps_.is_in_python = is_in_python_;
    if (gaps_.asleep > 0)
      sleepy_site_ = gaps_.is_mostly_asleep() ? std::optional(site) : std::nullopt;
    if (!has_evidence_ || gaps_.are_waiting(costs_.event)) {
      join_waiting();
    } else {
      emit_working();
    }
    block_.polls.clear();
    of_block_.clear();
    gaps_ = {};
  }

  void join_waiting() {
    if (waiting_.empty()) waiting_ = {std::move(waiting_.polls), block_.entry, block_.first_exit};
    for (const event::FailedPolls& polls : block_.polls) waiting_.add(polls, by_site_);
    waiting_.exit = block_.exit;
    waiting_.ready = 0;
    for (const Held& held : of_block_) {
      if (held.event.code == event::OffCpu::code)
        waiting_.ready += load<event::OffCpu>(std::as_bytes(std::span(&held.payload, 1))).ready;
    }
  }

  void emit_working() {
    if (!waiting_.empty()) {
      emit_calls(waiting_, mpi::Gap::work);
      emit_entry(block_.polls[0], block_.entry);
    }
    block_.exit = block_.entry + gaps_.in_polls;
    emit_calls(block_, mpi::Gap::work);
    for (const Held& held : of_block_) emit_held(held, block_.exit);
    is_in_loop_ = false;
  }

  void emit_entry(const event::FailedPolls& polls, int64_t time) {
    emit(time, mpi::function_specs[polls.function].entry, uint64_t{polls.site}, sizeof(uint64_t));
  }

  // Its first entry has gone out. A run of several functions becomes a call of each, with shares of
  // the run as of its polls' time.
  void emit_calls(Run& run, mpi::Gap next_gap) {
    std::vector<event::FailedPolls>& left = run.polls;
    int64_t in_all = 0, in_given = 0;
    for (const event::FailedPolls& polls : left) in_all += polls.nanoseconds;
    while (!left.empty()) {
      const uint32_t function = left[0].function;
      const std::span own(std::stable_partition(left.begin(), left.end(),
                                                [&](const event::FailedPolls& polls) {
                                                  return polls.function != function;
                                                }),
                          left.end());
      const bool is_last = own.size() == left.size();
      for (const event::FailedPolls& polls : own) in_given += polls.nanoseconds;
      const auto rest = static_cast<int64_t>(ratio(in_all - in_given, in_all) *
                                             static_cast<double>(run.exit - run.entry));
      const int64_t time = std::max(run.exit - rest, run.first_exit);
      for (event::FailedPolls& polls : own) {
        polls.next_gap = static_cast<uint32_t>(is_last ? next_gap : mpi::Gap::waiting);
        emit(time, polls.code, polls, sizeof polls);
      }
      if (is_last && run.ready > 0)
        emit(time, event::OffCpu::code, event::OffCpu{static_cast<uint32_t>(run.ready)},
             sizeof(event::OffCpu));
      out_.push_back({time, mpi::function_specs[function].exit, 0, nullptr});
      left.resize(left.size() - own.size());
      if (!is_last) emit_entry(left[0], time);
    }
  }

  void end_run() {
    judge_block();
    emit_calls(waiting_, is_in_loop_ ? mpi::Gap::waiting : mpi::Gap::unknown);
    for (const Held& held : held_) emit_held(held, INT64_MIN);
    held_.clear();
    gap_ = {};
    poll_ = nullptr;
    is_in_loop_ = false;
  }

  const Catalog& catalog_ = Catalog::get();
  std::unique_ptr<StreamReader> stream_;
  const ThreadId thread_;
  const ClockCorrection& clock_;
  PeriodEnds* const ends_;
  size_t ends_passed_ = 0;
  const TracerCosts costs_;
  const bool has_evidence_, by_site_;
  const int64_t longest_gap_;
  uint64_t left_out_ = 0;
  std::span<Event> in_, beyond_end_;
  std::vector<Event> out_;
  // Even an empty deque takes memory, and most threads never poll.
  std::unique_ptr<Payloads> payloads_;

  // Those that are known to wait, and those after them that are yet to be judged. The first entry
  // of all has gone out, and no exit.
  Run waiting_, block_;
  PollGaps gaps_;               // Of the block.
  std::vector<Held> of_block_;  // What else has come in it.
  // What has come since the last exit, while it may yet be part of the run.
  std::vector<Held> held_;
  Gap gap_;
  const mpi::FunctionSpec* poll_ = nullptr;
  uint64_t poll_site_ = 0;
  int64_t poll_entry_ = 0, last_exit_ = 0;
  bool is_in_loop_ = false;  // The gap before that poll counts with the others.
  bool is_in_python_ = false;
  std::optional<uint64_t> sleepy_site_;
};

}  // namespace

std::unique_ptr<StreamReader> fold_polls(std::unique_ptr<StreamReader> stream,
                                         const ReadOptions& options, const Trace& trace,
                                         ThreadId thread) {
  return std::make_unique<PollFolder>(std::move(stream), options, trace, thread);
}

}  // namespace weft
