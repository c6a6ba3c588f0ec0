// Brings the records that rounds yield into the order of time, then unit, then making.
#pragma once

#include <algorithm>
#include <bit>
#include <numeric>

#include "emulator/order/rounds.hpp"

namespace weft {

// Some units run beyond a round's frontier. Their records from there on wait for a later round.
template <class Record>
class Overhang {
 public:
  // The result only has to rise with the unit.
  using UnitOf = std::function<uint32_t(const Record&)>;
  explicit Overhang(UnitOf unit_of) : unit_of_(std::move(unit_of)) {}

  // Leaves, by unit, all that lies before the frontier and has not been given yet.
  void cut(std::vector<Record>& records, const Frontier& frontier) {
    if (held_.empty() && frontier.latest < frontier.time) return;
    // From the back, so that the records move once, and stay in their room.
    records.resize(records.size() + held_.size());
    for (auto out = records.end(), own = out - std::ssize(held_); !held_.empty();) {
      const uint32_t unit = unit_of_(held_.back());
      const auto first_of = [&](auto begin, auto end) {
        return std::ranges::lower_bound(begin, end, unit, {}, std::ref(unit_of_));
      };
      const auto later = first_of(records.begin(), own),
                 earlier = first_of(held_.begin(), held_.end());
      out = std::move_backward(earlier, held_.end(), std::move_backward(later, own, out));
      own = later;
      held_.erase(earlier, held_.end());
    }
    std::erase_if(records, [&](const Record& record) {
      if (record.time >= frontier.time) held_.push_back(record);
      return record.time >= frontier.time;
    });
  }

 private:
  UnitOf unit_of_;
  std::vector<Record> held_;
};

// A stable sort by time that leaves the records where they are.
class TimeOrder {
 public:
  template <class Record>
  void visit(const std::vector<Record>& records, auto take) {
    if (std::ranges::is_sorted(records, {}, &Record::time)) {
      for (const Record& record : records) take(record);
      return;
    }
    keys_.resize(records.size());
    std::ranges::transform(records, keys_.begin(), &Record::time);
    const uint64_t index_mask = sort();
    constexpr size_t ahead = 12;
    for (size_t i = 0; i < keys_.size(); ++i) {
      const auto* next = reinterpret_cast<const char*>(
          &records[keys_[std::min(i + ahead, keys_.size() - 1)] & index_mask]);
      __builtin_prefetch(next);
      __builtin_prefetch(next + sizeof(Record) - 1);
      take(records[keys_[i] & index_mask]);
    }
  }

 private:
  // Replaces the times with their indices in order, which are the bits of the mask.
  uint64_t sort();

  std::vector<uint64_t> keys_, other_;
};

// Each worker gets the records of one stretch of time, about equal in number and in
// the order of their units. Records of one time stay together.
template <class Record>
void deal_by_time(std::vector<Record>& records, Workers& workers) {
  if (workers.is_alone()) return;
  const size_t stride = workers.sum(records.size()) / (size_t{32} * workers.count()) + 1;
  std::vector<int64_t> samples, borders;
  for (size_t i = stride / 2; i < records.size(); i += stride) samples.push_back(records[i].time);
  samples = workers.join<int64_t>(samples);
  std::ranges::sort(samples);
  for (size_t worker = 1; worker < workers.count() && !samples.empty(); ++worker)
    borders.push_back(samples[samples.size() * worker / workers.count()]);
  thread_local std::vector<std::vector<Record>> piles;
  piles.resize(workers.count());
  for (const Record& record : records)
    piles[std::ranges::upper_bound(borders, record.time) - borders.begin()].push_back(record);
  std::vector<Bytes> parcels;
  parcels.reserve(piles.size());
  for (const auto& pile : piles) parcels.push_back(std::as_bytes(std::span(pile)));
  workers.exchange(parcels, records);
  for (auto& pile : piles) pile.clear();
}

}  // namespace weft
