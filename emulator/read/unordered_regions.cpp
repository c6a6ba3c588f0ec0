#include "emulator/read/unordered_regions.hpp"

#include <algorithm>
#include <deque>

#include "tracer/events/payloads.hpp"

namespace weft {
namespace {

// Walks a stream, and knows which region each event is in.
class Walk {
 public:
  explicit Walk(std::unique_ptr<StreamReader> reader) : reader(std::move(reader)) {}

  bool needs_batch() const { return batch_.empty(); }

  // Null at the end. It stays valid until a call that needs a new batch.
  const Event* next() {
    if (batch_.empty()) batch_ = reader->read();
    if (batch_.empty()) return nullptr;
    const Event* event = batch_.data();
    batch_ = batch_.subspan(1);
    regions_opened += opens_ ? 1 : 0;
    is_inside = (is_inside || opens_) && event->code != event::UnorderedEnd::code;
    opens_ = !is_inside && event->code == event::UnorderedBegin::code;
    return event;
  }

  std::unique_ptr<StreamReader> reader;
  size_t regions_opened = 0;  // Before the event.
  bool is_inside = false;

 private:
  std::span<Event> batch_;
  bool opens_ = false;
};

class RegionSorter : public StreamReader {
 public:
  RegionSorter(const std::function<std::unique_ptr<StreamReader>(Anomalies&)>& open, fs::path path,
               Anomalies& anomalies)
      : path_(std::move(path)), main_(open(anomalies)), ahead_(open(reported_by_main_)) {
    Walk survey(open(reported_by_main_));
    while (const Event* event = survey.next()) {
      reach_.resize(survey.regions_opened, INT64_MAX);
      if (survey.is_inside) reach_.back() = std::min(reach_.back(), event->time);
    }
    for (size_t region = reach_.size(); region-- > 1;)
      reach_[region - 1] = std::min(reach_[region - 1], reach_[region]);
  }

  std::span<Event> read() override {
    out_.clear();
    origins_.clear();
    given_.clear();
    while (!ended_ && (out_.empty() || !main_.needs_batch())) {
      const Event* event = main_.next();
      ended_ = event == nullptr;
      if (!ended_ && main_.is_inside) continue;
      give_moved_before(ended_ ? INT64_MAX : event->time);
      if (!ended_) give(*event, event);
    }
    return out_;
  }

  std::string locate(const Event& event) const override {
    const Event* origin = origins_[&event - out_.data()];
    return origin != nullptr ? main_.reader->locate(*origin)
                             : path_.string() + ", in an unordered region";
  }

  uint64_t bytes_read() const override { return main_.reader->bytes_read(); }
  uint64_t events_left_out() const override { return main_.reader->events_left_out(); }

 private:
  struct Moved {
    Code code;
    std::string payload;
  };

  void give(const Event& event, const Event* origin) {
    out_.push_back(event);
    origins_.push_back(origin);
  }

  // Events of one time keep the order that they have in the file.
  void give_moved_before(int64_t time) {
    while (loaded_ < reach_.size() && reach_[loaded_] <= time) load_region();
    const std::pair limit{time, main_.regions_opened + 1};
    while (!due_.empty() && due_.begin()->first < limit) {
      auto first = due_.extract(due_.begin());
      const Moved& moved = given_.emplace_back(std::move(first.mapped()));
      give({first.key().first, moved.code, static_cast<uint32_t>(moved.payload.size()),
            bytes_of(moved.payload).data()},
           nullptr);
    }
  }

  void load_region() {
    ++loaded_;
    while (const Event* event = ahead_.next()) {
      if (ahead_.is_inside) {
        due_.emplace(std::pair{event->time, loaded_},
                     Moved{event->code, std::string(text_of(event->payload()))});
      } else if (ahead_.regions_opened == loaded_) {
        return;
      }
    }
  }

  fs::path path_;
  Anomalies reported_by_main_;
  Walk main_, ahead_;
  std::vector<int64_t> reach_;  // The earliest time in each region or any later one.
  size_t loaded_ = 0;
  std::multimap<std::pair<int64_t, size_t>, Moved> due_;  // By time and region.
  std::deque<Moved> given_;
  std::vector<Event> out_;
  std::vector<const Event*> origins_;
  bool ended_ = false;
};

}  // namespace

std::unique_ptr<StreamReader> sort_regions(
    const std::function<std::unique_ptr<StreamReader>(Anomalies&)>& open, const fs::path& path,
    Anomalies& anomalies) {
  return std::make_unique<RegionSorter>(open, path, anomalies);
}

}  // namespace weft
