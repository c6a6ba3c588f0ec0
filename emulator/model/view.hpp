// A timeline view: named rows that each show a value of every channel.
#pragma once

#include <string>
#include <vector>

#include "tracer/events/catalog.hpp"

namespace weft {

struct Change {
  Change() = default;
  Change(int64_t time, int64_t value, uint32_t row, int32_t paraver_type)
      : time(time), value(value), row(row), paraver_type(paraver_type) {}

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
        shown_(rows_.size() * width_),
        looms_(rows_.size()) {
    for (const ChannelSpec& channel : channels_) types_.push_back(channel.paraver_type);
  }

  void show(uint32_t row, size_t channel, int64_t value, int64_t time) {
    int64_t& shown = shown_[row * width_ + channel];
    if (shown == value) return;
    shown = value;
    if (is_wanted) changes.emplace_back(time, value, row, types_[channel]);
  }

  int64_t shown(uint32_t row, size_t channel) const { return shown_[row * width_ + channel]; }
  // This value, which comes next, is written even if it is the one that shows.
  void expect(uint32_t row, size_t channel, int64_t value) {
    shown_[row * width_ + channel] = ~value;
  }
  void add_label(size_t channel, int64_t value, const std::string& label) {
    channels_[channel].labels[value] = label;
  }

  void set_loom(uint32_t row, uint32_t loom) { looms_[row] = loom; }
  uint32_t loom_of(uint32_t row) const { return looms_[row]; }

  const std::string& name() const { return name_; }
  const std::vector<std::string>& rows() const { return rows_; }
  const std::vector<ChannelSpec>& channels() const { return channels_; }

  bool is_wanted = true;
  std::vector<Change> changes;  // Each loom's in time order, since the writer last took them.

 private:
  std::string name_;
  std::vector<std::string> rows_;
  std::vector<ChannelSpec> channels_;
  size_t width_;
  std::vector<int64_t> shown_;
  std::vector<uint32_t> looms_;
  std::vector<int32_t> types_;
};

}  // namespace weft
