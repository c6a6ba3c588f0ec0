#include "emulator/workers/threads.hpp"

#include <sched.h>

#include <barrier>
#include <condition_variable>
#include <thread>

namespace weft {
namespace {

struct Board {
  explicit Board(uint32_t count) : meeting(count), sizes(count), parcels(count) {}

  std::barrier<> meeting;
  // By sender, then receiver.
  std::vector<std::span<const int64_t>> sizes;
  std::vector<std::span<const Bytes>> parcels;
};

class ThreadTransport : public Transport {
 public:
  ThreadTransport(Board& board, uint32_t index) : board_(board), index_(index) {}

  uint32_t index() const override { return index_; }
  uint32_t count() const override { return board_.sizes.size(); }

  void exchange(std::span<const int64_t> out, std::span<int64_t> in) override {
    show(board_.sizes, out, [&](uint32_t sender, int64_t size) { in[sender] = size; });
  }

  void exchange(std::span<const Bytes> out, std::span<const std::span<std::byte>> in) override {
    show(board_.parcels, out,
         [&](uint32_t sender, Bytes parcel) { std::ranges::copy(parcel, in[sender].begin()); });
  }

 private:
  void show(auto& shown, auto own, auto take) {
    shown[index_] = own;
    board_.meeting.arrive_and_wait();
    for (uint32_t sender = 0; sender < count(); ++sender) take(sender, shown[sender][index_]);
    board_.meeting.arrive_and_wait();
  }

  Board& board_;
  uint32_t index_;
};

// A team that lacks a member would wait for ever, so a thread that cannot start ends the process.
void on_threads(uint32_t count, const std::function<void(uint32_t index)>& work) noexcept {
  std::vector<std::jthread> others;
  for (uint32_t index = 1; index < count; ++index) others.emplace_back(work, index);
  work(0);
}

// One run of a pipeline. Batch n is in slot n % slots.
class Schedule {
 public:
  Schedule(const Pipeline& stages, uint32_t slots) : stages_(stages), slots_(slots) {}

  // A thread keeps to one end as far as it can, so that this end's state stays in its cache.
  void work(bool prefers_delivering) {
    std::unique_lock lock(mutex_);
    while (!is_done()) {
      const bool has_worked = prefers_delivering ? deliver(lock) || prepare(lock) || fill(lock)
                                                 : fill(lock) || prepare(lock) || deliver(lock);
      if (has_worked) {
        changed_.notify_all();
      } else {
        changed_.wait(lock);
      }
    }
  }

  void rethrow() const {
    for (const End* end : {&delivering_, &filling_}) {
      if (end->failure) std::rethrow_exception(end->failure);
    }
  }

 private:
  using Lock = std::unique_lock<std::mutex>;
  struct End {
    uint64_t batches = 0;
    bool is_busy = false, is_over = false;
    std::exception_ptr failure;
  };
  struct Slot {
    bool is_prepared = false;
    std::exception_ptr failure;
  };

  bool is_full() const { return filling_.batches == delivering_.batches + slots_.size(); }
  bool is_done() const {
    if (delivering_.is_over) return filling_.is_over || is_full();
    return filling_.is_over && delivering_.batches == filling_.batches;
  }

  static std::exception_ptr unlocked(Lock& lock, const auto& work) {
    std::exception_ptr failure;
    lock.unlock();
    try {
      work();
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    return failure;
  }

  void advance(End& end, Lock& lock, const std::function<bool(uint32_t)>& stage) {
    const uint32_t slot = end.batches % slots_.size();
    bool goes_on = false;
    end.is_busy = true;
    end.failure = unlocked(lock, [&] { goes_on = stage(slot); });
    end.is_busy = false;
    end.is_over = !goes_on;
    if (goes_on) ++end.batches;
  }

  // These three return whether there was such work.
  bool fill(Lock& lock) {
    if (filling_.is_busy || filling_.is_over || is_full()) return false;
    advance(filling_, lock, stages_.fill);
    return true;
  }

  bool prepare(Lock& lock) {
    if (prepared_ == filling_.batches || delivering_.is_over) return false;
    const uint32_t slot = prepared_++ % slots_.size();
    if (stages_.prepare) slots_[slot].failure = unlocked(lock, [&] { stages_.prepare(slot); });
    slots_[slot].is_prepared = true;
    return true;
  }

  bool deliver(Lock& lock) {
    Slot& next = slots_[delivering_.batches % slots_.size()];
    if (delivering_.is_busy || delivering_.is_over || !next.is_prepared) return false;
    next.is_prepared = false;
    advance(delivering_, lock, [&](uint32_t slot) {
      if (next.failure) std::rethrow_exception(next.failure);
      return stages_.deliver(slot);
    });
    return true;
  }

  const Pipeline& stages_;
  std::vector<Slot> slots_;
  End filling_, delivering_;
  uint64_t prepared_ = 0;  // Or being prepared.
  std::mutex mutex_;
  std::condition_variable changed_;
};

}  // namespace

uint32_t thread_count(int allowed, uint32_t useful) {
  cpu_set_t cpus;
  if (sched_getaffinity(0, sizeof cpus, &cpus) == 0)
    useful = std::min<uint32_t>(useful, CPU_COUNT(&cpus));
  return allowed > 0 ? std::min<uint32_t>(useful, allowed) : useful;
}

void work_as_team(uint32_t count, const std::function<void(Workers&)>& work) {
  Board board(count);
  std::exception_ptr failure;
  on_threads(count, [&](uint32_t index) {
    Workers workers(std::make_unique<ThreadTransport>(board, index));
    try {
      work(workers);
      workers.meet();
    } catch (const Dismissed&) {
    } catch (...) {
      if (workers.fail()) failure = std::current_exception();
    }
  });
  if (failure) std::rethrow_exception(failure);
}

void Pipeline::run(uint32_t threads, uint32_t slots) const {
  Schedule schedule(*this, slots);
  on_threads(std::min(threads, slots), [&](uint32_t index) { schedule.work(index == 0); });
  schedule.rethrow();
}

}  // namespace weft
