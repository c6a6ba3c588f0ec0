#include "emulator/workers/thread_team.hpp"

#include <barrier>
#include <thread>

namespace weft {
namespace {

struct Table {
  explicit Table(uint32_t count) : meeting(count), sizes(count), parcels(count) {}

  std::barrier<> meeting;
  // By sender, then receiver.
  std::vector<std::span<const int64_t>> sizes;
  std::vector<std::span<const Bytes>> parcels;
};

class ThreadTransport : public Transport {
 public:
  ThreadTransport(Table& table, uint32_t index) : table_(table), index_(index) {}

  uint32_t index() const override { return index_; }
  uint32_t count() const override { return table_.sizes.size(); }

  void exchange(std::span<const int64_t> out, std::span<int64_t> in) override {
    show(table_.sizes, out, [&](uint32_t sender, int64_t size) { in[sender] = size; });
  }

  void exchange(std::span<const Bytes> out, std::span<const std::span<std::byte>> in) override {
    show(table_.parcels, out,
         [&](uint32_t sender, Bytes parcel) { std::ranges::copy(parcel, in[sender].begin()); });
  }

 private:
  void show(auto& shown, auto own, auto take) {
    shown[index_] = own;
    table_.meeting.arrive_and_wait();
    for (uint32_t sender = 0; sender < count(); ++sender) take(sender, shown[sender][index_]);
    table_.meeting.arrive_and_wait();
  }

  Table& table_;
  uint32_t index_;
};

}  // namespace

void work_as_team(uint32_t count, const std::function<void(Workers&)>& work) {
  Table table(count);
  std::exception_ptr failure;
  const auto take_part = [&](uint32_t index) {
    Workers workers(std::make_unique<ThreadTransport>(table, index));
    try {
      work(workers);
      workers.meet();
    } catch (const Dismissed&) {
    } catch (...) {
      if (workers.fail()) failure = std::current_exception();
    }
  };
  {
    std::vector<std::jthread> others;
    // A team that lacks a member would wait for ever.
    [&]() noexcept {
      for (uint32_t index = 1; index < count; ++index) others.emplace_back(take_part, index);
    }();
    take_part(0);
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace weft
