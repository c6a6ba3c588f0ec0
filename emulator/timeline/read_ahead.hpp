// Makes batches on a thread of its own while earlier ones are in use.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <thread>
#include <utility>

namespace weft {

template <class Batch>
class ReadAhead {
 public:
  // `fill` reuses a batch, and returns false at the end. With a depth of 0 it runs on demand.
  ReadAhead(std::function<bool(Batch&)> fill, size_t depth)
      : fill_(std::move(fill)), spare_(depth), has_thread_(depth > 0) {}

  // Swaps the next one for this one. False at the end; throws what `fill` has thrown.
  bool next(Batch& batch) {
    if (!has_thread_) return fill_(batch);
    if (!thread_.joinable())
      thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
    std::unique_lock lock(mutex_);
    is_paused_ = false;
    changed_.notify_all();
    changed_.wait(lock, [&] { return !ready_.empty() || has_ended_; });
    if (ready_.empty() && failure_) std::rethrow_exception(failure_);
    if (ready_.empty()) return false;
    spare_.push_back(std::exchange(batch, std::move(ready_.front())));
    ready_.pop_front();
    changed_.notify_all();
    return true;
  }

  // `fill` does not run from now until the next batch is asked for.
  void pause() {
    if (is_paused_) return;
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return !ready_.empty() || has_ended_; });
    is_paused_ = true;
    changed_.wait(lock, [&] { return !is_filling_; });
  }

 private:
  void run(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (!has_ended_ && changed_.wait(lock, stop, [&] {
      return !spare_.empty() && !is_paused_;
    }) && !stop.stop_requested()) {
      Batch batch = std::move(spare_.back());
      spare_.pop_back();
      is_filling_ = true;
      lock.unlock();
      bool is_filled = false;
      try {
        is_filled = fill_(batch);
      } catch (...) {
        failure_ = std::current_exception();
      }
      lock.lock();
      is_filling_ = false;
      has_ended_ = !is_filled;
      if (is_filled) ready_.push_back(std::move(batch));
      changed_.notify_all();
    }
  }

  std::function<bool(Batch&)> fill_;
  std::deque<Batch> ready_, spare_;
  bool has_thread_, is_paused_ = true, is_filling_ = false, has_ended_ = false;
  std::exception_ptr failure_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::jthread thread_;  // Last, so that it ends first.
};

}  // namespace weft
