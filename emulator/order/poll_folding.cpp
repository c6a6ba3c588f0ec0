#include "emulator/order/poll_folding.hpp"

#include <algorithm>
#include <deque>

#include "emulator/text/text.hpp"
#include "tracer/events/mpi_functions.hpp"
#include "tracer/events/payloads.hpp"

namespace weft {
namespace {

class PollFolder : public StreamReader {
 public:
  PollFolder(std::unique_ptr<StreamReader> stream, const ReadOptions& options)
      : stream_(std::move(stream)), options_(options) {}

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
  static constexpr size_t most_events = 512;

  // An event that is kept beyond its batch. None has a larger payload than a sample.
  struct Held {
    Event event;
    event::Sample payload;
  };

  bool refill() {
    in_ = stream_->read();
    left_out_ += in_.size();
    return !in_.empty();
  }

  const mpi::FunctionSpec* poll_begun_by(const Event& event) const {
    if (model_of(event.code) != 'M') return nullptr;
    const EventSpec& spec = catalog_.find(event.code);
    return spec.rule == Rule::begin && mpi::function_specs[spec.value].kind == mpi::Kind::poll
               ? &mpi::function_specs[spec.value]
               : nullptr;
  }

  // Outside a run, what comes before the next poll needs no copy.
  std::span<Event> take_plain() {
    if (poll_ != nullptr || !run_.empty() || (in_.empty() && !refill())) return {};
    const std::span plain(in_.begin(), std::ranges::find_if(in_, [&](const Event& event) {
                            return poll_begun_by(event) != nullptr;
                          }));
    in_ = in_.subspan(plain.size());
    return plain;
  }

  std::span<Event> fold() {
    out_.clear();
    payloads_.clear();
    // Output may point into the stream's batch, so the next one is read only while there is none.
    while (!in_.empty() || out_.empty()) {
      if (in_.empty() && !refill()) {
        end_run();
        release_held();
        break;
      }
      take(in_.front());
      in_ = in_.subspan(1);
      if (out_.size() >= most_events) break;
    }
    return out_;
  }

  void take(const Event& event) {
    const bool is_flush = event.code == format::flush_begin || event.code == format::flush_end;
    if (poll_ != nullptr && event.code == poll_->exit) return absorb(event.time);
    if ((is_flush && (poll_ != nullptr || !run_.empty())) ||
        (poll_ != nullptr && event.code == event::Caller::code)) {
      if (is_flush && poll_ == nullptr)
        flushing_ += event.code == format::flush_begin ? -event.time : event.time;
      return hold(event);
    }
    // A sample in a loop that only polls is no work, and neither is the time that it takes.
    if (poll_ == nullptr && !run_.empty() && event.code == event::Sample::code) {
      constexpr int64_t time_of_a_sample = 100'000;
      if (is_spinning()) flushing_ += time_of_a_sample;
      return hold(event);
    }
    // What names its frames does not end the run either.
    if (poll_ == nullptr && !run_.empty() &&
        (model_of(event.code) == model_of(event::Frames::code) ||
         event.code == event::Module::code))
      return out_.push_back({run_entry_, event.code, event.size, event.data});
    const mpi::FunctionSpec* poll = poll_begun_by(event);
    if (poll == nullptr || poll_ != nullptr) {
      end_run();
      release_held();
    }
    if (poll == nullptr) return out_.push_back(event);
    poll_ = poll;
    poll_entry_ = event.time;
    poll_site_ = load<uint64_t>(event.payload());
    hold(event);
  }

  bool is_spinning() const { return run_.size() > 1 || (!run_.empty() && run_[0].count > 1); }

  void absorb(int64_t exit) {
    const mpi::FunctionSpec* poll = poll_;
    if (run_.empty() || poll_entry_ - run_exit_ - flushing_ > options_.poll_gap) {
      end_run();
      release_held();
      run_entry_ = poll_entry_;
      first_exit_ = exit;
    }
    const auto function = static_cast<uint32_t>(poll - mpi::function_specs);
    auto polls = std::ranges::find_if(run_, [&](const auto& known) {
      return known.function == function &&
             (known.site == poll_site_ || !options_.counts_polls_by_site);
    });
    if (polls == run_.end()) polls = run_.insert(polls, {function, 0, 0, poll_site_});
    ++polls->count;
    polls->nanoseconds += exit - poll_entry_;
    run_exit_ = exit;
    held_.clear();
    poll_ = nullptr;
    flushing_ = 0;
  }

  void hold(const Event& event) { held_.push_back({event, load<event::Sample>(event.payload())}); }

  void emit(int64_t time, Code code, const auto& payload, size_t size) {
    std::memcpy(payloads_.emplace_back().data(), &payload, sizeof payload);
    out_.push_back({time, code, static_cast<uint32_t>(size), payloads_.back().data()});
  }

  void release_held() {
    for (const Held& held : held_)
      emit(held.event.time, held.event.code, held.payload,
           std::min<size_t>(held.event.size, sizeof held.payload));
    held_.clear();
    poll_ = nullptr;
    flushing_ = 0;
  }

  // A run of several functions becomes a call of each, with shares of the run as of its polls'
  // time.
  void end_run() {
    int64_t in_all = 0, in_given = 0;
    for (const event::FailedPolls& polls : run_) in_all += polls.nanoseconds;
    while (!run_.empty()) {
      const uint32_t function = run_[0].function;
      const std::span own(std::stable_partition(run_.begin(), run_.end(),
                                                [&](const event::FailedPolls& polls) {
                                                  return polls.function != function;
                                                }),
                          run_.end());
      for (const event::FailedPolls& polls : own) in_given += polls.nanoseconds;
      const auto rest = static_cast<int64_t>(ratio(in_all - in_given, in_all) *
                                             static_cast<double>(run_exit_ - run_entry_));
      const int64_t time = std::max(run_exit_ - rest, first_exit_);
      for (const event::FailedPolls& polls : own) emit(time, polls.code, polls, sizeof polls);
      out_.push_back({time, mpi::function_specs[function].exit, 0, nullptr});
      run_.resize(run_.size() - own.size());
      if (run_.empty()) return;
      emit(time, mpi::function_specs[run_[0].function].entry, uint64_t{run_[0].site},
           sizeof(uint64_t));
    }
  }

  const Catalog& catalog_ = Catalog::get();
  std::unique_ptr<StreamReader> stream_;
  ReadOptions options_;
  uint64_t left_out_ = 0;
  std::span<Event> in_;
  std::vector<Event> out_;
  std::deque<std::array<std::byte, sizeof(event::FailedPolls)>> payloads_;

  std::vector<event::FailedPolls> run_;  // Its entry has gone out; its exit has not.
  int64_t run_entry_ = 0, first_exit_ = 0, run_exit_ = 0;
  // What has come since the run's last exit, while it may yet be part of the run.
  std::vector<Held> held_;
  const mpi::FunctionSpec* poll_ = nullptr;
  uint64_t poll_site_ = 0;
  int64_t poll_entry_ = 0, flushing_ = 0;
};

}  // namespace

std::unique_ptr<StreamReader> fold_polls(std::unique_ptr<StreamReader> stream,
                                         const ReadOptions& options) {
  return std::make_unique<PollFolder>(std::move(stream), options);
}

}  // namespace weft
