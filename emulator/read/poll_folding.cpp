#include "emulator/read/poll_folding.hpp"

#include <algorithm>
#include <deque>

#include "tracer/events/mpi_functions.hpp"
#include "tracer/events/payloads.hpp"

namespace weft {
namespace {

constexpr Code flush_begin = code_of("OF["), flush_end = code_of("OF]");

class PollFolder : public StreamReader {
 public:
  PollFolder(std::unique_ptr<StreamReader> stream, const ReadOptions& options)
      : stream_(std::move(stream)), options_(options) {}

  std::span<Event> read() override {
    out_.clear();
    payloads_.clear();
    // Output may point into the stream's batch, so the next one is read only while there is none.
    while (out_.size() < most_events && (!in_.empty() || out_.empty())) {
      if (in_.empty()) in_ = stream_->read();
      if (in_.empty()) {
        end_run();
        release_held();
        break;
      }
      take(in_.front());
      in_ = in_.subspan(1);
    }
    return out_;
  }

  std::string locate(const Event& /*event*/) const override { return "a stream"; }
  uint64_t bytes_read() const override { return stream_->bytes_read(); }

 private:
  static constexpr size_t most_events = 512;

  // An event that is kept beyond its batch. None has more than an address as its payload.
  struct Held {
    Event event;
    uint64_t payload;
  };

  void take(const Event& event) {
    const bool is_flush = event.code == flush_begin || event.code == flush_end;
    if (poll_ != nullptr && event.code == poll_->exit) return absorb(event.time);
    if ((is_flush && (poll_ != nullptr || !run_.empty())) ||
        (poll_ != nullptr && event.code == event::Caller::code)) {
      if (is_flush && poll_ == nullptr)
        flushing_ += event.code == flush_begin ? -event.time : event.time;
      return hold(event);
    }
    const EventSpec& spec = catalog_.find(event.code);
    const bool is_poll = spec.rule == Rule::begin && spec.model == ModelId::mpi &&
                         mpi::function_specs[spec.value].kind == mpi::Kind::poll;
    if (!is_poll || poll_ != nullptr) {
      end_run();
      release_held();
    }
    if (!is_poll) return out_.push_back(event);
    poll_ = &mpi::function_specs[spec.value];
    poll_entry_ = event.time;
    poll_site_ = options_.counts_polls_by_site ? load<uint64_t>(event.payload()) : 0;
    hold(event);
  }

  void absorb(int64_t exit) {
    const mpi::FunctionSpec* poll = poll_;
    if (run_.empty() || poll_entry_ - run_exit_ - flushing_ > options_.poll_gap) {
      end_run();
      release_held();
      run_exit_code_ = poll->exit;
    }
    const auto function = static_cast<uint32_t>(poll - mpi::function_specs);
    auto polls = std::ranges::find_if(run_, [&](const auto& known) {
      return known.function == function && known.site == poll_site_;
    });
    if (polls == run_.end()) polls = run_.insert(polls, {function, 0, 0, poll_site_});
    ++polls->count;
    polls->nanoseconds += exit - poll_entry_;
    run_exit_ = exit;
    held_.clear();
    poll_ = nullptr;
    flushing_ = 0;
  }

  void hold(const Event& event) { held_.push_back({event, load<uint64_t>(event.payload())}); }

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

  void end_run() {
    if (run_.empty()) return;
    const int64_t time = run_exit_;
    for (const event::FailedPolls& polls : run_) emit(time, polls.code, polls, sizeof polls);
    out_.push_back({time, run_exit_code_, 0, nullptr});
    run_.clear();
  }

  const Catalog& catalog_ = Catalog::get();
  std::unique_ptr<StreamReader> stream_;
  ReadOptions options_;
  std::span<Event> in_;
  std::vector<Event> out_;
  std::deque<std::array<std::byte, sizeof(event::FailedPolls)>> payloads_;

  std::vector<event::FailedPolls> run_;  // Its entry has gone out; its exit has not.
  int64_t run_exit_ = 0;
  Code run_exit_code_{};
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
