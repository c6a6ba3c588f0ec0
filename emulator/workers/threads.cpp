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

void Pipeline::run(uint32_t threads) const {
  // Batch n is in slot n % threads, and passes a stage once the one before it has.
  struct Stage {
    uint64_t turn = 0;
    bool is_over = false;
    std::exception_ptr failure;
  } filling, delivering;
  std::mutex mutex;
  std::condition_variable turned;
  const auto pass = [&](Stage& stage, uint64_t batch, const std::function<bool()>& work) {
    std::unique_lock lock(mutex);
    turned.wait(lock, [&] { return stage.turn == batch || stage.is_over; });
    if (stage.is_over) return false;
    lock.unlock();
    bool goes_on = false;
    try {
      goes_on = work();
    } catch (...) {
      stage.failure = std::current_exception();
    }
    lock.lock();
    stage.is_over = !goes_on;
    ++stage.turn;
    lock.unlock();
    turned.notify_all();
    return goes_on;
  };
  on_threads(threads, [&](uint32_t slot) {
    for (uint64_t batch = slot; pass(filling, batch, [&] { return fill(slot); });
         batch += threads) {
      std::exception_ptr failure;
      try {
        if (prepare) prepare(slot);
      } catch (...) {
        failure = std::current_exception();
      }
      const auto hand_over = [&] {
        if (failure) std::rethrow_exception(failure);
        return deliver(slot);
      };
      if (pass(delivering, batch, hand_over)) continue;
      pass(filling, batch + threads, [] { return false; });
      return;
    }
  });
  for (const Stage* stage : {&delivering, &filling}) {
    if (stage->failure) std::rethrow_exception(stage->failure);
  }
}

}  // namespace weft
