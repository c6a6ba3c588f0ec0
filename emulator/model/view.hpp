// A timeline view: named rows that each show a value of every channel.
#pragma once

#include <string>
#include <vector>

#include "tracer/events/catalog.hpp"

namespace weft {

struct Change {
  int64_t time;
  int64_t value;
  uint32_t row;
  int32_t paraver_type;
};

class View {
 public:
  View(std::string name, std::vector<std::string> rows, std::vector<ChannelSpec> channels)
      : name_(std::move(name)),
        rows_(std::move(rows)),
        channels_(std::move(channels)),
        width_(channels_.size()),
        shown_(rows_.size() * width_) {}

  void show(uint32_t row, size_t channel, int64_t value, int64_t time) {
    int64_t& shown = shown_[row * width_ + channel];
    if (shown == value) return;
    shown = value;
    if (is_wanted) changes.push_back({time, value, row, channels_[channel].paraver_type});
  }

  int64_t shown(uint32_t row, size_t channel) const { return shown_[row * width_ + channel]; }
  // The next value is written even if it is the one that shows.
  void forget(uint32_t row, size_t channel) { shown_[row * width_ + channel] = INT64_MIN; }
  void add_label(size_t channel, int64_t value, const std::string& label) {
    channels_[channel].labels[value] = label;
  }

  const std::string& name() const { return name_; }
  const std::vector<std::string>& rows() const { return rows_; }
  const std::vector<ChannelSpec>& channels() const { return channels_; }

  bool is_wanted = true;
  std::vector<Change> changes;  // In time order, since the writer last took them.

 private:
  std::string name_;
  std::vector<std::string> rows_;
  std::vector<ChannelSpec> channels_;
  size_t width_;
  std::vector<int64_t> shown_;
};

}  // namespace weft
