#include "pmpi_wrappers/roles/request_arrays.hpp"

#include <pthread.h>

#include <algorithm>
#include <vector>

#include "pmpi_wrappers/roles/facts.hpp"
#include "tracer/record/recorder.hpp"

namespace weft::pmpi::WEFT_ABI {
namespace {

using Handles = std::span<const MPI_Request>;

// How many handles agree, from the front. memcmp is several times as fast as a loop.
size_t common_length(Handles left, Handles right) {
  const size_t size = std::min(left.size(), right.size());
  size_t length = 0;
  for (const size_t block : {1024, 32}) {
    while (length + block <= size &&
           std::memcmp(&left[length], &right[length], block * sizeof(MPI_Request)) == 0)
      length += block;
  }
  while (length < size && left[length] == right[length]) ++length;
  return length;
}

// How many of `handles` come before `wanted`, if it is near; else 0.
size_t distance_to(MPI_Request wanted, Handles handles) {
  const Handles near = handles.first(std::min<size_t>(handles.size(), 64));
  const auto found = std::ranges::find(near, wanted);
  return wanted != MPI_REQUEST_NULL && found != near.end() ? found - near.begin() : 0;
}

// Where two arrays differ at their fronts: how many handles have gone, and how many have come. Any
// answer gives a true record; a good one brings the arrays back into step after a shift.
std::pair<size_t, size_t> next_change(Handles old, Handles now) {
  if (old.empty() || now.empty()) return {old.size(), now.size()};
  if (const size_t gone = distance_to(now[0], old)) return {gone, 0};
  if (const size_t come = distance_to(old[0], now)) return {0, come};
  return {1, 1};
}

// The handles that have gone from an array and come to it. One that has only moved is in neither.
class Changes {
 public:
  void add(Handles handles, int sign) {
    for (MPI_Request handle : handles) {
      if (handle != MPI_REQUEST_NULL) changes_.emplace_back(id_of(handle), sign);
    }
  }

  void record() {
    std::ranges::sort(changes_);
    int balance = 0;
    for (size_t i = 0; i < changes_.size(); ++i) {
      const auto [handle, sign] = changes_[i];
      balance += sign;
      if (i + 1 < changes_.size() && changes_[i + 1].first == handle) continue;
      for (; balance > 0; --balance) append_fact(event::AwaitAlso{handle});
      for (; balance < 0; ++balance) append_fact(event::AwaitNoMore{handle});
    }
  }

  void clear() { changes_.clear(); }

 private:
  std::vector<std::pair<uint64_t, int>> changes_;
};

// An array as the trace has it. A reader keeps it as a set.
struct AwaitedList {
  const MPI_Request* address = nullptr;
  std::vector<MPI_Request> handles;

  void change_to(Handles now, Changes& changes) {
    Handles old = handles, rest = now;
    size_t first_shifted = SIZE_MAX;
    while (true) {
      const size_t same = common_length(old, rest);
      old = old.subspan(same);
      rest = rest.subspan(same);
      if (old.empty() && rest.empty()) break;
      const auto [gone, come] = next_change(old, rest);
      changes.add(old.first(gone), -1);
      changes.add(rest.first(come), 1);
      const size_t position = now.size() - rest.size();
      if (gone != come) first_shifted = std::min(first_shifted, position);
      if (position < first_shifted) handles[position] = rest[0];
      old = old.subspan(gone);
      rest = rest.subspan(come);
    }
    if (first_shifted == SIZE_MAX) return;
    handles.resize(first_shifted);
    handles.insert(handles.end(), now.begin() + static_cast<ptrdiff_t>(first_shifted), now.end());
  }
};

// A call from a callback must not touch the room of the call that it is in, so each depth has one.
struct Room {
  std::vector<MPI_Request> copy;
  std::vector<MPI_Status> statuses;
  std::array<AwaitedList, 4> lists;
  Changes changes;
  size_t lists_started = 0;
  bool is_changing = false;  // Stays set if a signal handler jumps out of a change.
};

constinit thread_local std::vector<Room>* rooms = nullptr;

// The destructor of a thread_local would run before those of other keys, which may make calls.
Room& own_room() {
  static const pthread_key_t key = [] {
    pthread_key_t made{};
    pthread_key_create(&made, [](void*) { delete std::exchange(rooms, nullptr); });
    return made;
  }();
  if (rooms == nullptr) {
    rooms = new std::vector<Room>;
    pthread_setspecific(key, rooms);
  }
  if (rooms->size() <= open_calls.depth()) rooms->resize(open_calls.depth() + 1);
  return (*rooms)[open_calls.depth()];
}

auto in_own_room(auto work) noexcept -> decltype(work(own_room())) {
  try {
    return work(own_room());
  } catch (const std::bad_alloc&) {
    record::stop_for_lack_of_memory();
    return nullptr;
  }
}

}  // namespace

const MPI_Request* copy_array(const MPI_Request* requests, int count) noexcept {
  return in_own_room([&](Room& room) {
    room.copy.assign(requests, requests + count);
    return room.copy.data();
  });
}

const MPI_Request* await_array(const MPI_Request* requests, int count) noexcept {
  return in_own_room([&](Room& room) {
    if (std::exchange(room.is_changing, true)) room.lists = {};
    AwaitedList* list = std::ranges::find(room.lists, requests, &AwaitedList::address);
    if (list == room.lists.end()) list = &room.lists[room.lists_started++ % room.lists.size()];
    list->address = requests;
    const size_t number = open_calls.depth() * room.lists.size() + (list - room.lists.data());
    append_fact(event::AwaitList{static_cast<uint32_t>(number), list->handles.empty() ? 1U : 0U});
    room.changes.clear();
    list->change_to({requests, static_cast<size_t>(count)}, room.changes);
    room.changes.record();
    room.is_changing = false;
    return list->handles.data();
  });
}

MPI_Status* room_for_statuses(int count) noexcept {
  return in_own_room([&](Room& room) {
    if (std::ssize(room.statuses) < count) room.statuses.resize(count);
    return room.statuses.data();
  });
}

}  // namespace weft::pmpi::WEFT_ABI
