#include "emulator/workers/threads.hpp"

#include <sched.h>

#include <atomic>
#include <condition_variable>
#include <thread>

namespace weft {
namespace {

// std::barrier yields before it sleeps, which on a busy machine gives a time slice away each time.
class TeamBarrier {
 public:
  explicit TeamBarrier(uint32_t count) : count_(count) {}

  void arrive_and_wait() {
    const uint64_t round = rounds_;
    if (++arrived_ == count_) {
      arrived_ = 0;
      const std::lock_guard lock(mutex_);
      ++rounds_;
      return passed_.notify_all();
    }
    // About as long as falling asleep and waking up would take.
    const auto until = std::chrono::steady_clock::now() + std::chrono::microseconds(50);
    while (std::chrono::steady_clock::now() < until) {
      if (rounds_ != round) return;
    }
    std::unique_lock lock(mutex_);
    passed_.wait(lock, [&] { return rounds_ != round; });
  }

 private:
  const uint32_t count_;
  std::atomic<uint32_t> arrived_ = 0;
  std::atomic<uint64_t> rounds_ = 0;
  std::mutex mutex_;
  std::condition_variable passed_;
};

struct Board {
  explicit Board(uint32_t count) : meeting(count), sizes(count), parcels(count) {}

  TeamBarrier meeting;
  // By sender, then receiver.
  std::vector<std::vector<int64_t>> sizes;
  std::vector<std::span<const Bytes>> parcels;
};

class ThreadTransport : public Transport {
 public:
  ThreadTransport(Board& board, uint32_t index) : board_(board), index_(index) {}

  uint32_t index() const override { return index_; }
  uint32_t count() const override { return board_.sizes.size(); }

  // The parcels follow, so all have read these before the next are shown.
  void exchange(std::span<const int64_t> out, std::span<int64_t> in) override {
    board_.sizes[index_].assign(out.begin(), out.end());
    board_.meeting.arrive_and_wait();
    for (uint32_t sender = 0; sender < count(); ++sender) in[sender] = board_.sizes[sender][index_];
  }

  void exchange(std::span<const Bytes> out, std::span<const std::span<std::byte>> in) override {
    board_.parcels[index_] = out;
    board_.meeting.arrive_and_wait();
    for (uint32_t sender = 0; sender < count(); ++sender)
      std::ranges::copy(board_.parcels[sender][index_], in[sender].begin());
    board_.meeting.arrive_and_wait();
  }

 private:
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

  // A thread keeps to its stages as far as it can, so that their state stays in its cache.
  void work(uint32_t thread) {
    std::unique_lock lock(mutex_);
    while (!is_done()) {
      const bool has_worked =
          thread == 0   ? deliver(lock) || prepare(lock) || follow_up(lock) || fill(lock)
          : thread == 1 ? fill(lock) || follow_up(lock) || prepare(lock) || deliver(lock)
                        : follow_up(lock) || prepare(lock) || fill(lock) || deliver(lock);
      if (has_worked) {
        changed_.notify_all();
      } else {
        changed_.wait(lock);
      }
    }
  }

  void rethrow() const {
    for (const Stage* stage : {&following_, &delivering_, &filling_}) {
      if (stage->failure) std::rethrow_exception(stage->failure);
      if (stage->is_over) return;
    }
  }

 private:
  using Lock = std::unique_lock<std::mutex>;
  // One that takes the batches in order.
  struct Stage {
    uint64_t batches = 0;
    bool is_busy = false, is_over = false;
    std::exception_ptr failure;
  };
  struct Slot {
    bool is_prepared = false;
    std::exception_ptr failure;
  };

  bool is_full() const { return filling_.batches == following_.batches + slots_.size(); }
  bool is_done() const {
    const bool has_delivered =
        delivering_.is_over || (filling_.is_over && delivering_.batches == filling_.batches);
    return following_.is_over || (has_delivered && following_.batches == delivering_.batches);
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

  static void advance(Stage& stage, Lock& lock, const auto& work) {
    bool goes_on = false;
    stage.is_busy = true;
    stage.failure = unlocked(lock, [&] { goes_on = work(); });
    stage.is_busy = false;
    stage.is_over = !goes_on;
  }
  uint32_t next_slot(const Stage& stage) const { return stage.batches % slots_.size(); }

  // These four return whether there was such work.
  bool fill(Lock& lock) {
    if (filling_.is_busy || filling_.is_over || delivering_.is_over || is_full()) return false;
    advance(filling_, lock, [&, slot = next_slot(filling_)] { return stages_.fill(slot); });
    filling_.batches += filling_.is_over ? 0 : 1;
    if (!stages_.prepare) {
      for (; prepared_ < filling_.batches; ++prepared_)
        slots_[prepared_ % slots_.size()].is_prepared = true;
    }
    return true;
  }

  bool prepare(Lock& lock) {
    if (prepared_ == filling_.batches || delivering_.is_over) return false;
    const uint32_t slot = prepared_++ % slots_.size();
    slots_[slot].failure = unlocked(lock, [&] { stages_.prepare(slot); });
    slots_[slot].is_prepared = true;
    return true;
  }

  bool deliver(Lock& lock) {
    const uint32_t slot = next_slot(delivering_);
    if (delivering_.is_busy || delivering_.is_over || !slots_[slot].is_prepared) return false;
    slots_[slot].is_prepared = false;
    advance(delivering_, lock, [&] {
      if (slots_[slot].failure) std::rethrow_exception(slots_[slot].failure);
      return stages_.deliver(slot);
    });
    delivering_.batches += delivering_.failure ? 0 : 1;
    if (!stages_.follow_up) following_.batches = delivering_.batches;
    return true;
  }

  bool follow_up(Lock& lock) {
    if (following_.is_busy || following_.batches == delivering_.batches) return false;
    advance(following_, lock, [&, slot = next_slot(following_)] {
      stages_.follow_up(slot);
      return true;
    });
    ++following_.batches;
    return true;
  }

  const Pipeline& stages_;
  std::vector<Slot> slots_;
  Stage filling_, delivering_, following_;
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
    Workers workers(std::make_unique<ThreadTransport>(board, index), true);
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

void run_side_by_side(uint32_t threads, std::span<const Job> jobs) {
  // Jobs that exchange with other workers must not go on after a failure.
  if (threads <= 1) {
    for (const Job& job : jobs) job();
    return;
  }
  std::vector<std::exception_ptr> failures(jobs.size());
  std::atomic<size_t> taken = 0;
  on_threads(std::min<size_t>(threads, jobs.size()), [&](uint32_t /*index*/) {
    for (size_t job = taken++; job < jobs.size(); job = taken++) {
      try {
        jobs[job]();
      } catch (...) {
        failures[job] = std::current_exception();
      }
    }
  });
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

#ifdef __x86_64__
[[gnu::target("prfchw")]]
#endif
void claim_for_writing(const void* memory, size_t size) {
  constexpr size_t cache_line = 64;
  for (size_t offset = 0; offset < size; offset += cache_line)
    __builtin_prefetch(static_cast<const char*>(memory) + offset, 1);
}

void Pipeline::run(uint32_t threads, uint32_t slots) const {
  Schedule schedule(*this, slots);
  on_threads(std::min(threads, slots), [&](uint32_t index) { schedule.work(index); });
  schedule.rethrow();
}

}  // namespace weft
