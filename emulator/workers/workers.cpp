#include "emulator/workers/workers.hpp"

#include <numeric>

namespace weft {
namespace {

constexpr int64_t failure = -1;  // In place of a size.

}  // namespace

Workers& Workers::alone() {
  static Workers one(nullptr);
  return one;
}

Workers::Workers(std::unique_ptr<Transport> transport, bool are_threads)
    : transport_(std::move(transport)), are_threads_(are_threads) {
  if (!transport_) return;
  index_ = transport_->index();
  count_ = transport_->count();
}

std::vector<int64_t> Workers::exchange(std::span<const Bytes> parcels,
                                       const std::function<std::byte*(size_t)>& make_room) {
  std::vector<int64_t> out, in(count_);
  for (const Bytes parcel : parcels) out.push_back(std::ssize(parcel));
  if (is_alone()) {
    std::ranges::copy(parcels[0], make_room(parcels[0].size()));
    return out;
  }
  transport_->exchange(out, in);
  if (std::ranges::count(in, failure) > 0) throw Dismissed();
  // The others are sending by now, so a failure here cannot be told to them in order.
  [&]() noexcept {
    std::byte* room = make_room(std::reduce(in.begin(), in.end()));
    std::vector<std::span<std::byte>> places;
    for (const int64_t size : in) places.emplace_back(std::exchange(room, room + size), size);
    transport_->exchange(parcels, places);
  }();
  return in;
}

uint64_t Workers::sum(uint64_t own) {
  const std::vector<uint64_t> terms = all(own);
  return std::reduce(terms.begin(), terms.end());
}

std::vector<Bytes> Workers::addressed(Bytes parcel, To to) const {
  std::vector<Bytes> parcels(count_, to == To::all ? parcel : Bytes());
  parcels[0] = parcel;
  return parcels;
}

std::vector<std::string> Workers::tell(To to, std::string_view own) {
  std::vector<char> joined;
  std::vector<std::string> texts;
  for (int64_t begin = 0; const int64_t size : exchange(addressed(bytes_of(own), to), joined))
    texts.emplace_back(joined.data() + std::exchange(begin, begin + size), size);
  return texts;
}

bool Workers::fail() {
  if (is_alone()) return true;
  std::vector<int64_t> in(count_);
  transport_->exchange(std::vector(count_, failure), in);
  return std::ranges::find(in, failure) - in.begin() == index_;
}

}  // namespace weft
